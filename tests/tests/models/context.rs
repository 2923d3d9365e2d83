//! What a context evaluates, and what it refuses.

use quernel::{ContextOptions, Error, LoadOptions, Model, Recipe};
use quernel_tests::{KINDS, Parts, bits, context, tokens};

fn model(architecture: &str) -> Model {
    Parts::of(architecture, Recipe::Q8_0).load(&LoadOptions::default()).unwrap()
}

#[test]
fn a_prompt_is_evaluated_from_its_first_difference() {
    for architecture in KINDS {
        let (mut context, first) = (context(&model(architecture), 900, 16), tokens(1, 300));
        context.evaluate_prompt(&first).unwrap();
        // An answer long enough to overwrite every ring, and then a template that drops it and a little more.
        context.evaluate(&tokens(2, 400)).unwrap();
        context.evaluate_prompt(&[&first[..295], &[256; 10]].concat()).unwrap();
        assert_eq!(context.evaluated(), 710, "{architecture}");
        context.evaluate(&tokens(3, 200)).unwrap();
        context.rewind(505 - 32);
        context.evaluate(&[1]).unwrap();
        assert_eq!(context.evaluated(), 911, "{architecture}");

        context.evaluate_prompt(&first[..101]).unwrap();
        let forgets = !matches!(architecture, "llama" | "qwen2" | "qwen3");
        assert_eq!(context.evaluated(), if forgets { 911 + 101 } else { 912 }, "{architecture}");
    }
}

#[test]
fn refusals_leave_the_context_as_it_was() {
    let (model, prompt) = (model("lfm2"), tokens(1, 10));
    let expected = bits(context(&model, 10, 4).evaluate(&prompt).unwrap());
    let mut context = context(&model, 10, 4);
    context.evaluate(&prompt[..6]).unwrap();

    let error = context.evaluate(&[0; 5]).unwrap_err();
    assert!(error.to_string().starts_with("11 tokens do not fit in a context of 10"), "{error}");
    assert!(matches!(
        context.evaluate_prompt(&[0; 11]),
        Err(Error::ContextFull { needed: 11, capacity: 10 })
    ));
    assert!(matches!(context.evaluate(&[1, 9999]), Err(Error::UnknownToken { token: 9999, .. })));
    assert!(matches!(context.evaluate(&[]), Err(Error::EmptyInput)));
    assert_eq!(bits(context.evaluate(&prompt[6..]).unwrap()), expected);
}

#[test]
fn cancelling_takes_effect_within_a_batch() {
    let (model, prompt) = (model("gemma4"), tokens(1, 100));
    let expected = bits(context(&model, 100, 8).evaluate(&prompt).unwrap());
    let mut context = context(&model, 100, 8);
    let canceller = context.canceller();
    let cancel_at_20 = |index, _: &[f32]| {
        if index == 20 {
            canceller.cancel()
        }
    };
    assert!(matches!(context.evaluate_each(&prompt, cancel_at_20), Err(Error::Cancelled)));
    assert_eq!((context.evaluated(), context.tokens().len()), (24, 0));
    assert_eq!(bits(context.evaluate(&prompt).unwrap()), expected);
}

#[test]
fn a_nan_scale_anywhere_in_the_weights_is_an_error() {
    for architecture in KINDS {
        let whole = Parts::of(architecture, Recipe::Q8_0);
        for index in (0..whole.tensors.len()).filter(|&index| whole.tensors[index].1.block_values() > 1) {
            let mut parts = whole.clone();
            let (.., dims, data) = &mut parts.tensors[index];
            let expert_bytes = data.len() / dims.get(2).unwrap_or(&1);
            data.chunks_mut(expert_bytes).for_each(|rows| rows[..2].copy_from_slice(&[0xff, 0x7f]));
            let mut context = context(&parts.load(&LoadOptions::default()).unwrap(), 4, 4);
            let outcome = context.evaluate(&[0, 1, 2]).map(|_| ());
            assert!(matches!(outcome, Err(Error::NotFinite)), "{architecture}: {}", parts.tensors[index].0);
        }
    }
}

#[test]
fn a_declared_context_of_a_million_opens_with_a_modest_one() {
    let mut parts = Parts::of("llama", Recipe::Q8_0);
    parts.metadata.set("llama.context_length", 1_000_000u64);
    let (model, mut options) = (parts.load(&LoadOptions::default()).unwrap(), ContextOptions::default());
    assert_eq!((model.trained_context(), model.context(&options).unwrap().capacity()), (1_000_000, 8192));
    for size in [0, usize::MAX] {
        options.size = Some(size);
        assert!(matches!(model.context(&options), Err(Error::InvalidOption { .. })));
    }
}

#[test]
fn the_cache_is_measured_with_its_rings_and_read_by_every_layer_that_shares_it() {
    // Three layers share two caches with a window of 8, and two share one that is twice as wide.
    let (model, mut options) = (model("gemma4"), ContextOptions::default());
    assert_eq!(model.cache_bytes_read(100), 3 * 8 * 64 + 2 * 100 * 128);
    (options.size, options.batch) = (Some(1024), Some(256));
    assert_eq!(model.cache_bytes(&options).unwrap(), 2 * 2 * 384 * 64 + 1024 * 128);
}
