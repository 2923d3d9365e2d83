//! Waiting as loom sees it: it has no clock, so a helper parks as soon as it finds no work.

use std::time::Duration;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sleep {
    UntilWoken,
}

pub(super) struct HelperPace;

impl HelperPace {
    pub fn new(_spin: Duration) -> Self {
        Self
    }

    pub fn step(&mut self, worked: bool) -> Option<Sleep> {
        (!worked).then_some(Sleep::UntilWoken)
    }

    pub fn sleep(&mut self, _: Sleep) {
        loom::thread::park();
    }
}

#[derive(Default)]
pub(super) struct CallerPace {}

impl CallerPace {
    pub fn step(&mut self, _worked: bool) {
        loom::thread::yield_now();
    }
}

pub(super) struct CallerCpu;

impl CallerCpu {
    pub fn here() -> Self {
        Self
    }

    pub fn update(&self) {}

    pub fn avoid(&self) {}
}
