//! What a layer keeps of earlier tokens.

use quernel_core::ops::DELTA_VALUES;
use quernel_core::{Attention as Kernel, CacheType, PIECE};

#[derive(Clone, Copy)]
pub(crate) enum CacheShape {
    /// A KV cache: for each piece of [`PIECE`] positions, one KV head after another.
    KeysAndValues { kernel: Kernel, kv_heads: usize, window: Option<usize> },
    /// A row of floats for each position.
    ConvolutionInputs { width: usize, taps: usize },
    /// A state that sums up all positions, and the steps that the latest of them made it take.
    Recurrence(Recurrence),
}

/// The value heads of a delta-net.
#[derive(Clone, Copy)]
pub(crate) struct Recurrence {
    pub heads: usize,
    /// The length of a key, and of a value.
    pub size: usize,
}

impl Recurrence {
    /// The floats of one head's state: for each strip of [`DELTA_VALUES`] values, a row for each key element.
    pub fn state_len(self) -> usize {
        self.size * self.size.next_multiple_of(DELTA_VALUES)
    }

    /// The floats of one head's step: a key, a value, the decay and the rate.
    pub fn step_len(self) -> usize {
        2 * self.size + 2
    }

    /// The bytes of all heads' states.
    pub fn state_bytes(self) -> u64 {
        self.heads as u64 * (self.state_len() * size_of::<f32>()) as u64
    }
}

impl CacheShape {
    /// With keys and values of this type. Other caches stay as they are.
    pub fn of_type(mut self, cache_type: CacheType) -> Self {
        if let Self::KeysAndValues { kernel, .. } = &mut self {
            *kernel = kernel.with_cache_type(cache_type);
        }
        self
    }

    pub fn bytes_per_position(self) -> usize {
        match self {
            Self::KeysAndValues { kernel, kv_heads, .. } => kv_heads * (kernel.piece_bytes() / PIECE),
            Self::ConvolutionInputs { width, .. } => width * size_of::<f32>(),
            Self::Recurrence(shape) => shape.heads * shape.step_len() * size_of::<f32>(),
        }
    }

    /// Positions are stored in multiples of this.
    pub fn granule(self) -> usize {
        if let Self::KeysAndValues { .. } = self { PIECE } else { 1 }
    }

    /// How many positions a token reads, its own included, unless that is all of them.
    pub fn reach(self) -> Option<usize> {
        match self {
            Self::KeysAndValues { window, .. } => window,
            Self::ConvolutionInputs { taps, .. } => Some(taps),
            Self::Recurrence(_) => Some(1),
        }
    }
}
