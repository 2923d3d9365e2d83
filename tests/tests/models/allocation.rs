//! Evaluating tokens allocates nothing, on any thread.

use std::hint::black_box;

use quernel::{ContextOptions, Pool, Recipe};
use quernel_tests::allocations::{Counter, Counting, on_every_thread};
use quernel_tests::{KINDS, Parts, context, on_threads, tokens};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn prefill_and_decode_do_not_allocate() {
    for architecture in KINDS {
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

#[test]
fn a_shared_step_does_not_allocate() {
    for architecture in KINDS {
        let model = Parts::of(architecture, Recipe::Q8_0).load(&on_threads(2)).unwrap();
        let (sizes, tokens) = (ContextOptions::default().size(200).batch(32), tokens(1, 200));
        let mut workspace = model.workspace(&sizes).unwrap();
        let mut sequences = [(); 3].map(|()| model.sequence(&sizes).unwrap());
        let allocations = Counter::of(model.pool());
        let (before, mut evaluated) = (allocations.count(), 0);
        sequences[0].set_prompt(&tokens).unwrap();
        for token in tokens.chunks(1).take(20) {
            sequences[1..].iter_mut().for_each(|sequence| sequence.push(token).unwrap());
            evaluated += workspace.step(&mut sequences, |_, logits| assert!(logits.is_ok()));
        }
        assert_eq!((evaluated, allocations.count()), (240, before), "{architecture}");
    }
}
