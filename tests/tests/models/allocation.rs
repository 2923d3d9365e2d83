//! Evaluating tokens allocates nothing.

use quernel::{LoadOptions, PoolOptions, Recipe};
use quernel_tests::allocations::{self, Counting};
use quernel_tests::{ARCHITECTURES, Parts, context, tokens};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn prefill_and_decode_do_not_allocate() {
    for architecture in ARCHITECTURES {
        let mut options = LoadOptions::default();
        options.pool = PoolOptions::default().threads(2).oversubscribe(true).work_per_thread(0);
        let (model, tokens) = (Parts::of(architecture, Recipe::Q8_0).load(&options).unwrap(), tokens(1, 300));
        let mut context = context(&model, 300, 32);
        let before = allocations::count();
        context.evaluate_prompt(&tokens[..100]).unwrap();
        for token in tokens[100..].chunks(1) {
            context.evaluate(token).unwrap();
        }
        assert!(before > 0 && allocations::count() == before, "{architecture}");
    }
}
