//! Evaluating tokens allocates nothing, on any thread.

use std::hint::black_box;

use quernel::{Pool, Recipe};
use quernel_tests::allocations::{Counter, Counting, on_every_thread};
use quernel_tests::{ARCHITECTURES, Parts, context, on_threads, tokens};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn prefill_and_decode_do_not_allocate() {
    for architecture in ARCHITECTURES {
        let model = Parts::of(architecture, Recipe::Q8_0).load(&on_threads(2)).unwrap();
        let (allocations, tokens) = (Counter::of(model.pool()), tokens(1, 300));
        let mut context = context(&model, 300, 32);
        let before = allocations.count();
        context.evaluate_prompt(&tokens[..100]).unwrap();
        for token in tokens[100..].chunks(1) {
            context.evaluate(token).unwrap();
        }
        assert!(before > 0 && allocations.count() == before, "{architecture}");
    }
}

#[test]
fn an_allocation_counts_on_each_thread_of_the_pool_and_on_no_other() {
    let [pool, other] = [(); 2].map(|()| Pool::new(&on_threads(3).pool));
    let allocations = Counter::of(&pool);
    let count_after_one_on = |pool, thread| {
        on_every_thread(pool, |number| {
            if number == thread {
                black_box(Box::new(number));
            }
        });
        allocations.count()
    };
    assert_eq!([1, 2, 0].map(|thread| count_after_one_on(&pool, thread)), [1, 2, 3]);
    assert_eq!(count_after_one_on(&other, 1), 3);
}
