//! What any request may hold. `docs/server.md` states each of these.

/// Of lists and objects.
pub const NESTING: usize = 64;
/// A parsed value takes about 100 bytes, however short its text.
pub const VALUES: usize = 1 << 20;
/// Of a schema, a pattern, a grammar, a list of choices or one tool's definition.
pub const SCHEMA_BYTES: usize = 128 << 10;
/// In one chat.
pub const TOOLS: usize = 128;
/// In one chat.
pub const MESSAGES: usize = 4096;
/// For one reply.
pub const STOP_STRINGS: usize = 32;
/// Of one stop string.
pub const STOP_BYTES: usize = 1024;
