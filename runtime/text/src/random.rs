//! The sampler's random numbers.

/// Steele, Lea and Flood's generator, with the constants of Vigna's version.
#[derive(Clone, Debug)]
pub(crate) struct SplitMix64(pub(crate) u64);

impl SplitMix64 {
    const STEP: u64 = 0x9e37_79b9_7f4a_7c15;

    /// The generator as it will be after `count` more numbers.
    pub(crate) fn skipping(&self, count: usize) -> Self {
        Self(self.0.wrapping_add(Self::STEP.wrapping_mul(count as u64)))
    }

    /// Uniform in [0, 1).
    pub(crate) fn fraction(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(Self::STEP);
        let mut bits = self.0;
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((bits ^ (bits >> 31)) >> 11) as f64 / (1u64 << 53) as f64
    }
}

/// Another at each call.
#[cfg(feature = "std")]
pub(crate) fn fresh_seed() -> u64 {
    // Forked processes inherit the keys of the hasher.
    let process = if cfg!(unix) { std::process::id() } else { 0 };
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), process)
}
