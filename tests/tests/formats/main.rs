//! The block formats: decoding against gguf-py, and encoding against decoding.

mod decode;
mod encode;
