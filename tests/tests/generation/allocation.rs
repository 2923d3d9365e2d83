//! Generating allocates nothing once it has started, on any thread.

use quernel::Recipe;
use quernel_tests::allocations::{Counter, Counting};
use quernel_tests::{Parts, on_threads};

use crate::support::{ARCHITECTURES, context, greedy, looping_prompt, model};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn tokens_are_generated_without_allocating() {
    let on_two_threads = |architecture| Parts::of(architecture, Recipe::F16).load(&on_threads(2)).unwrap();
    for model in [ARCHITECTURES.map(model), ARCHITECTURES.map(on_two_threads)].concat() {
        let allocations = Counter::of(model.pool());
        let (prompt, mut context) = (looping_prompt(&model), context(&model, 512));
        for temperature in [0.0, 0.1] {
            let mut options = greedy(300);
            (options.sampling.temperature, options.sampling.seed) = (temperature, Some(1));
            options.sampling.repeat_penalty = 1.0 + temperature;
            options.stop = vec!["not in the text".into()];
            let before_start = allocations.count();
            let mut generation = context.generate(&prompt, &options).unwrap();
            let started = allocations.count();
            while generation.next_text().unwrap().is_some() {}
            assert_eq!(allocations.count(), started, "{}", model.architecture());
            assert!(started > before_start && generation.counts().generated > 1);
        }
    }
}
