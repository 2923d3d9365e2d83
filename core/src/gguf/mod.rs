//! A borrowing GGUF parser.
