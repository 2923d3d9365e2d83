//! Continuous batching: a thread that runs steps, and the queue in front of it. It knows nothing of HTTP.

mod cache;
mod job;
mod scheduler;
mod slot;
mod task;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use quernel_api::{ContextOptions, Error, Model, Speculator};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use self::job::Order;
pub(crate) use self::job::{Failure, Job, Stats, Update};
use self::scheduler::Scheduler;

pub(crate) struct BatchOptions {
    pub context: ContextOptions,
    /// The most jobs that share a step, and the most that run or wait.
    pub parallel: usize,
    pub places: usize,
    /// The memory budget of the prompt cache.
    pub cache_bytes: u64,
}

pub(crate) struct QueueFull;

/// Runs jobs. Dropping it ends them all, within a step.
pub(crate) struct Batcher {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
    capacity: usize,
    places: usize,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Order>,
    /// As of the last step.
    stats: Stats,
    is_closing: bool,
}

impl Batcher {
    pub fn start(
        model: &Model,
        speculator: Option<Speculator>,
        options: &BatchOptions,
    ) -> Result<Self, Error> {
        let capacity = model.sequence(&options.context)?.capacity();
        let (scheduler, shared) = (Scheduler::new(model, speculator, options)?, Arc::<Shared>::default());
        let (theirs, parallel) = (shared.clone(), options.parallel);
        let thread = Some(thread::spawn(move || theirs.run(scheduler, parallel)));
        Ok(Self { shared, thread, capacity, places: options.places })
    }

    /// The most tokens in a prompt and its reply.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Queues all of the jobs or none. Dropping a receiver cancels its job.
    pub fn submit(&self, jobs: Vec<Job>) -> Result<Vec<UnboundedReceiver<Update>>, QueueFull> {
        let mut state = self.shared.lock();
        self.check_room_in(&state, jobs.len())?;
        self.shared.changed.notify_one();
        let enqueue = |job| {
            let (client, receiver) = unbounded_channel();
            state.queue.push_back(Order { job, client });
            receiver
        };
        Ok(jobs.into_iter().map(enqueue).collect())
    }

    /// Spares the work of preparing a job that would be refused.
    pub fn check_room(&self) -> Result<(), QueueFull> {
        self.check_room_in(&self.shared.lock(), 1)
    }

    fn check_room_in(&self, state: &State, jobs: usize) -> Result<(), QueueFull> {
        // An idle server takes any number, or a large request would be told to try again for ever.
        let held = state.stats.running as usize + state.queue.len();
        if held > 0 && held + jobs > self.places { Err(QueueFull) } else { Ok(()) }
    }

    pub fn stats(&self) -> Stats {
        let state = self.shared.lock();
        Stats { queued: state.queue.len() as u64, ..state.stats }
    }
}

impl Drop for Batcher {
    fn drop(&mut self) {
        self.shared.lock().is_closing = true;
        self.shared.changed.notify_one();
        _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Shared {
    /// The state, without the queued jobs whose clients have gone.
    fn lock(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.queue.retain(|order| !order.client.is_closed());
        state
    }

    fn run(&self, mut scheduler: Scheduler, parallel: usize) {
        loop {
            let mut state = self.lock();
            state.stats = scheduler.stats();
            // Only now, so that a client who hears that its reply is done finds its place free.
            scheduler.send_outcomes();
            let is_idle = |state: &mut State| !state.is_closing && state.queue.len() + scheduler.jobs() == 0;
            state = self.changed.wait_while(state, is_idle).unwrap_or_else(PoisonError::into_inner);
            if state.is_closing {
                return;
            }
            let count = state.queue.len().min(parallel - scheduler.jobs());
            scheduler.admit(state.queue.drain(..count));
            state.stats.running = scheduler.jobs() as u64;
            drop(state);
            scheduler.step();
        }
    }
}
