//! The file layer.
