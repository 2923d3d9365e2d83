//! The types in which keys and values can be kept.

use core::fmt;

/// How a KV cache keeps its keys and values. Each type has bits of its own, which are the same everywhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CacheType {
    /// Half-precision floats.
    #[default]
    F16,
    /// A byte for each value, and a scale for each head at each position: a little over half the memory.
    Q8,
}

impl CacheType {
    /// Every type.
    pub const ALL: &[Self] = &[Self::F16, Self::Q8];

    /// The name in lower case, such as `q8`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::F16 => "f16",
            Self::Q8 => "q8",
        }
    }

    /// The type with this name, in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|ty| ty.name().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for CacheType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
