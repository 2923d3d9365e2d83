//! What a pool costs when it has nothing to do, as Linux accounts for it.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, thread};

use crate::{assert_works, on_every_thread, pool};

/// User and system time in ticks of 10 ms.
fn ticks(thread: &Path) -> u64 {
    let stat = fs::read_to_string(thread.join("stat")).unwrap();
    stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2).map(|n| n.parse::<u64>().unwrap()).sum()
}

#[test]
fn an_idle_pool_uses_no_cpu_after_finishing_or_failing() {
    let [finished, failed] = [pool(2), pool(2)];
    let helpers = [&finished, &failed]
        .map(|pool| on_every_thread(pool, |_| fs::canonicalize("/proc/thread-self").unwrap()).remove(1));
    assert_works(&finished);
    catch_unwind(AssertUnwindSafe(|| on_every_thread(&failed, |worker| assert_eq!(worker, 0)))).unwrap_err();

    let before = helpers.each_ref().map(|helper| ticks(helper));
    thread::sleep(Duration::from_secs(2));
    for (helper, before) in helpers.iter().zip(before) {
        assert!(ticks(helper) - before < 2);
    }
    for pool in [finished, failed] {
        assert_eq!(on_every_thread(&pool, |worker| worker), [0, 1], "a parked thread wakes for work");
    }
}

#[test]
fn the_last_drop_joins_the_threads() {
    thread_local!(static HELD: RefCell<Option<Arc<()>>> = const { RefCell::new(None) });
    let token = Arc::new(());
    let pool = pool(4);
    on_every_thread(&pool, |worker| HELD.set((worker > 0).then(|| Arc::clone(&token))));
    drop(pool.clone());
    assert_eq!(Arc::strong_count(&token), 4);
    drop(pool);
    assert_eq!(Arc::strong_count(&token), 1);
}
