//! The quantize layer.
