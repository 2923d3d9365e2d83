//! The hub layer.
