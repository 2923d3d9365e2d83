//! Turns two typed phases into the one function that threads call with their claims.
#![allow(unsafe_code)]

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use quernel_core::work::Phase;

use super::crew::Lead;

pub(super) struct Job<A, F, B, G> {
    pub first: A,
    pub prepare: F,
    pub second: B,
    pub work: G,
}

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
        let (failed, panic) = (AtomicBool::new(false), Mutex::new(Vec::new()));
        let (failed, panics) = (&failed, &panic);
        // The job moves into the closure, so that other threads reach it with one pointer, not two.
        lead.run(tickets, threads, long, &move |worker, claim| {
            if failed.load(Relaxed) {
                return;
            }
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                assert!(worker < count);
                // SAFETY: the element is in `workers`, which stays borrowed, and no other thread has
                // this number. The cursor gives out a ticket once, and the second phase after the first.
                unsafe { self.execute(&mut *scratch.of(worker), claim.phase, claim.tickets) }
            }));
            if let Err(payload) = outcome {
                failed.store(true, Relaxed);
                // All are kept: dropping one here could panic again, with tickets still held.
                panics.lock().unwrap_or_else(PoisonError::into_inner).push(payload);
            }
        });
        if let Some(payload) = panic.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter().next() {
            resume_unwind(payload);
        }
    }

    /// # Safety
    /// No other thread has these tickets, and the two phases do not run at the same time.
    #[inline]
    unsafe fn execute<S>(&self, scratch: &mut S, phase: usize, tickets: Range<usize>)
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
