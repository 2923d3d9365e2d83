//! Encoding values into blocks.
