//! The pool, and the life of the workers that JavaScript lends it.
//!
//! There is no clock here, so a helper counts its looks for work. Parking is an atomic wait.

use std::alloc::{Layout, alloc};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use quernel_session::api::{Helper, Pool};

/// So many looks take about a millisecond, which is longer than the gaps within a step and between two.
const PATIENCE: u32 = 300_000;
/// How long a helper sleeps at a time during a call that has no work for it, such as that of a chat template.
const NAP: Duration = Duration::from_micros(100);

static POOL: OnceLock<Pool> = OnceLock::new();
static VACANCIES: Mutex<Vec<Helper>> = Mutex::new(Vec::new());
static HELPING: Mutex<Vec<Thread>> = Mutex::new(Vec::new());
static IS_IN_CALL: AtomicBool = AtomicBool::new(false);

pub fn make_pool(helpers: usize) {
    POOL.get_or_init(|| {
        let (pool, helpers) = Pool::lent(helpers);
        *VACANCIES.lock().unwrap() = helpers;
        pool
    });
}

/// Keeps the helpers awake during `call`.
pub fn with_pool<R>(call: impl FnOnce(&Pool) -> R) -> R {
    // Unparking publishes this, even to a helper that is only about to park.
    IS_IN_CALL.store(true, Relaxed);
    HELPING.lock().unwrap().iter().for_each(Thread::unpark);
    let result = call(POOL.get().expect("the host calls `start` first"));
    IS_IN_CALL.store(false, Relaxed);
    result
}

/// Memory for a helper's stack or its thread-local variables, which is never freed. Null if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn allocate(len: usize, align: usize) -> *mut u8 {
    // SAFETY: the layout's size is not zero.
    Layout::from_size_align(len.max(1), align).map_or(std::ptr::null_mut(), |layout| unsafe { alloc(layout) })
}

/// Takes part in the pool's jobs until the host ends the worker.
#[unsafe(no_mangle)]
pub extern "C" fn help() -> ! {
    let mut helper = VACANCIES.lock().unwrap().pop().expect("the host starts a worker for each helper");
    HELPING.lock().unwrap().push(thread::current());
    let mut looks = 0;
    loop {
        if helper.help() {
            looks = 0;
        } else if looks < PATIENCE {
            looks += 1;
        } else if IS_IN_CALL.load(Relaxed) {
            thread::park_timeout(NAP);
        } else {
            thread::park();
            looks = 0;
        }
    }
}
