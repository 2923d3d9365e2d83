//! What one request may ask for. `docs/server.md` states each of these.

pub const HEADER_BYTES: usize = 64 << 10;
pub const BODY_BYTES: usize = 8 << 20;
/// Of all the bodies that are arriving, or waiting to be parsed.
pub const ALL_BODY_BYTES: usize = 32 * BODY_BYTES;
pub const NESTING: usize = 64;
/// A parsed value takes about 100 bytes, however short its text.
pub const VALUES: usize = 1 << 20;

/// Of a schema, a pattern, a grammar, a list of choices or one tool's definition.
pub const SCHEMA_BYTES: usize = 128 << 10;
pub const TOOLS: usize = 128;
pub const MESSAGES: usize = 4096;
/// `n` times the number of prompts.
pub const CHOICES: usize = 128;
pub const STOP_STRINGS: usize = 32;
pub const STOP_BYTES: usize = 1024;
pub const TOP_LOGPROBS: usize = 20;
/// Of all the choices of a request that has several, alternatives included.
pub const LOGPROBS: usize = 1 << 22;
/// To embed or to rerank.
pub const TEXTS: usize = 2048;
