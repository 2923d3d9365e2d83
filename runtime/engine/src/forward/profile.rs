//! Where the time of a forward pass goes.

#[derive(Clone, Copy)]
pub(crate) enum Step {
    Embedding,
    MixerInput,
    Mixer,
    DeltaNet,
    MixerOutput,
    Router,
    GateAndUp,
    Down,
    LayerInput,
    Head,
}

#[cfg(feature = "std")]
pub(crate) use clocked::Profile;

#[cfg(feature = "std")]
mod clocked {
    use std::time::{Duration, Instant};

    use super::Step;

    const NAMES: [&str; 10] = [
        "embedding",
        "q, k, v",
        "attention",
        "delta-net",
        "attention output",
        "router",
        "gate and up",
        "down",
        "per-layer input",
        "head",
    ];

    #[derive(Default)]
    pub(crate) struct Profile {
        /// When the last step ended. Absent while profiling is off, since some targets have no clock.
        mark: Option<Instant>,
        totals: [Duration; NAMES.len()],
    }

    impl Profile {
        pub fn new(enabled: bool) -> Self {
            Self { mark: enabled.then(Instant::now), ..Self::default() }
        }

        /// Leaves out the time since the last step.
        pub fn resume(&mut self) {
            self.mark = self.mark.map(|_| Instant::now());
        }

        /// Counts the time since the last step as this one's.
        #[inline]
        pub fn ended(&mut self, step: Step) {
            if let Some(mark) = &mut self.mark {
                let start = std::mem::replace(mark, Instant::now());
                self.totals[step as usize] += *mark - start;
            }
        }

        pub fn totals(&self) -> impl Iterator<Item = (&'static str, Duration)> + use<> {
            NAMES.into_iter().zip(self.totals).filter(|(_, time)| !time.is_zero())
        }
    }
}

/// Without std there is no clock.
#[cfg(not(feature = "std"))]
#[derive(Default)]
pub(crate) struct Profile {}

#[cfg(not(feature = "std"))]
impl Profile {
    pub fn resume(&mut self) {}

    pub fn ended(&mut self, _: Step) {}
}
