//! The most that a file may declare. Each limit is far above what real models need.

/// Keys in a file.
pub const KEYS: usize = 1 << 16;
/// Tensors in a file.
pub const TENSORS: usize = 1 << 18;
/// Bytes in a key or in the name of a tensor.
pub const NAME_BYTES: usize = (1 << 16) - 1;
/// Bytes in a string.
pub const STRING_BYTES: usize = 1 << 30;
/// Items in an array.
pub const ARRAY_ITEMS: usize = 1 << 28;
/// Arrays within one another.
pub const NESTING: usize = 8;
/// Dimensions of a tensor.
pub const DIMS: usize = 4;
/// The alignment of tensor data, in bytes.
pub const ALIGNMENT: usize = 1 << 21;
