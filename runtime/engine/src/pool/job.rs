//! Two typed phases, as tickets to execute.
#![allow(unsafe_code)]

use core::ops::Range;

use quernel_core::work::Phase;

pub(super) struct Job<A, F, B, G> {
    pub first: A,
    pub prepare: F,
    pub second: B,
    pub work: G,
}

impl<A: Phase, F, B: Phase, G> Job<A, F, B, G> {
    pub fn run_alone<S>(self, scratch: &mut S)
    where
        F: Fn(&mut S, Range<usize>, A::Piece<'_>),
        G: Fn(&mut S, A::Whole<'_>, Range<usize>, B::Piece<'_>),
    {
        for (phase, tickets) in [self.first.tickets(), self.second.tickets()].into_iter().enumerate() {
            // SAFETY: this thread owns the job, and takes its phases in order.
            unsafe { self.execute(scratch, phase, 0..tickets) };
        }
    }

    /// # Safety
    /// No other thread has these tickets, and the two phases do not run at the same time.
    #[inline]
    pub unsafe fn execute<S>(&self, scratch: &mut S, phase: usize, tickets: Range<usize>)
    where
        F: Fn(&mut S, Range<usize>, A::Piece<'_>),
        G: Fn(&mut S, A::Whole<'_>, Range<usize>, B::Piece<'_>),
    {
        // SAFETY: the caller's promise is what `visit` and `whole` ask for, and `work` cannot keep
        // `prepared`, since it accepts any lifetime.
        unsafe {
            if phase == 0 {
                self.first.visit(tickets, |units, piece| (self.prepare)(scratch, units, piece));
            } else {
                let prepared = self.first.whole();
                self.second.visit(tickets, |units, piece| (self.work)(scratch, prepared, units, piece));
            }
        }
    }
}
