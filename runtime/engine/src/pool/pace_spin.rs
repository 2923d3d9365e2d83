//! Waiting without std: there is no clock and nobody to yield to, so a caller spins.

#[derive(Default)]
pub(super) struct CallerPace {}

impl CallerPace {
    pub fn step(&mut self, _worked: bool) {
        core::hint::spin_loop();
    }
}
