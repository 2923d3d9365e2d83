//! Turns a job into the one function that threads call with their claims.
#![allow(unsafe_code)]

use core::ops::Range;

use quernel_core::work::Phase;

use self::panics::Panics;
use super::crew::Lead;
use super::job::Job;

/// The start of a slice in which each thread uses its own element.
struct Scratch<S>(*mut S);

// SAFETY: no element is used by two threads, so sharing this only sends each element to one.
unsafe impl<S: Send> Sync for Scratch<S> {}

impl<S> Scratch<S> {
    fn of(&self, worker: usize) -> *mut S {
        self.0.wrapping_add(worker)
    }
}

impl<A: Phase, F: Sync, B: Phase, G: Sync> Job<A, F, B, G> {
    /// The most tickets that are ever open at once.
    pub fn widest_phase(&self) -> usize {
        self.first.tickets().max(self.second.tickets())
    }

    pub fn share<S: Send>(self, lead: Lead<'_>, workers: &mut [S], threads: usize, long: bool)
    where
        F: Fn(&mut S, Range<usize>, A::Piece<'_>),
        G: Fn(&mut S, A::Whole<'_>, Range<usize>, B::Piece<'_>),
    {
        let mut tickets = [self.first.tickets(), self.second.tickets()];
        if tickets[0] == 1 {
            // Nobody could help with a single ticket, and this saves crossing the barrier.
            // SAFETY: no other thread knows of the job yet.
            unsafe { self.execute(&mut workers[0], 0, 0..1) };
            tickets[0] = 0;
        }

        let (count, scratch) = (workers.len(), Scratch(workers.as_mut_ptr()));
        let panics = &Panics::default();
        // The job moves into the closure, so that other threads reach it with one pointer, not two.
        lead.run(tickets, threads, long, &move |worker, claim| {
            panics.catch(|| {
                assert!(worker < count);
                // SAFETY: the element is in `workers`, which stays borrowed, and no other thread has
                // this number. The cursor gives out a ticket once, and the second phase after the first.
                unsafe { self.execute(&mut *scratch.of(worker), claim.phase, claim.tickets) }
            });
        });
        panics.resume();
    }
}

#[cfg(feature = "std")]
mod panics {
    use std::any::Any;
    use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
    use std::sync::{Mutex, PoisonError};

    use quernel_base::prelude::*;

    /// Carries a panic from any thread of a job to its caller.
    #[derive(Default)]
    pub struct Panics {
        failed: AtomicBool,
        /// All are kept: dropping one could panic again, with tickets still held.
        payloads: Mutex<Vec<Box<dyn Any + Send>>>,
    }

    impl Panics {
        /// Calls `work`, unless the job has failed already.
        #[inline]
        pub fn catch(&self, work: impl FnOnce()) {
            if !self.failed.load(Relaxed)
                && let Err(payload) = catch_unwind(AssertUnwindSafe(work))
            {
                self.failed.store(true, Relaxed);
                self.payloads.lock().unwrap_or_else(PoisonError::into_inner).push(payload);
            }
        }

        #[inline]
        pub fn resume(&self) {
            if self.failed.load(Relaxed) {
                let first = self.payloads.lock().unwrap_or_else(PoisonError::into_inner).swap_remove(0);
                resume_unwind(first);
            }
        }
    }
}

/// Without std a panic cannot be caught, so one in a shared job aborts.
#[cfg(not(feature = "std"))]
mod panics {
    #[derive(Default)]
    pub struct Panics {}

    impl Panics {
        pub fn catch(&self, work: impl FnOnce()) {
            work();
        }

        pub fn resume(&self) {}
    }
}
