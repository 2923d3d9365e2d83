//! What one request may ask for, beside the limits of any chat. `docs/server.md` states each of these.

pub const HEADER_BYTES: usize = 64 << 10;
pub const BODY_BYTES: usize = 8 << 20;
/// Of all the bodies that are arriving, or waiting to be parsed.
pub const ALL_BODY_BYTES: usize = 32 * BODY_BYTES;

/// `n` times the number of prompts.
pub const CHOICES: usize = 128;
pub const TOP_LOGPROBS: usize = 20;
/// Of all the choices of a request that has several, alternatives included.
pub const LOGPROBS: usize = 1 << 22;
/// To embed or to rerank.
pub const TEXTS: usize = 2048;
