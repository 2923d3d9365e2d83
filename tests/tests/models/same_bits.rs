//! Logits do not depend on how they are computed.

use quernel::{Model, Recipe, Residency};
use quernel_tests::{KINDS, Parts, bits, context, logit_bits, on_threads, tokens};

/// Past two pieces of the cache, and so many turns of every ring.
const DEPTH: usize = 270;

/// Calls `check` with each architecture's parts, some tokens, and their logits one at a time on one thread.
fn for_each_model(recipe: Recipe, depth: usize, check: impl Fn(&str, &Parts, &[u32], &[Vec<u32>])) {
    for architecture in KINDS {
        let (parts, tokens) = (Parts::of(architecture, recipe), tokens(1, depth));
        let expected = logit_bits(&mut context(&parts.load(&on_threads(1)).unwrap(), depth, 1), &tokens);
        check(architecture, &parts, &tokens, &expected);
    }
}

#[test]
fn threads_and_batches() {
    for_each_model(Recipe::Q8_0, DEPTH, |name, parts, tokens, expected| {
        for (threads, batch) in [(1, 512), (2, 1), (2, 3), (3, 4), (7, 5), (2, 9), (16, 32), (3, 512)] {
            let mut context = context(&parts.load(&on_threads(threads)).unwrap(), 600, batch);
            assert!(logit_bits(&mut context, tokens) == expected, "{name}, {threads} threads, batch {batch}");
        }
    });
}

#[test]
fn depths_past_a_thousand() {
    for_each_model(Recipe::Q5_0, 1100, |name, parts, tokens, expected| {
        for level in quernel::available_levels() {
            let mut options = on_threads(2);
            options.level = Some(level);
            let mut context = context(&parts.load(&options).unwrap(), 1100, 200);
            assert!(bits(context.evaluate(&tokens[..1099]).unwrap()) == expected[1098], "{name} at {level}");
            assert!(bits(context.evaluate(&tokens[1099..]).unwrap()) == expected[1099], "{name} at {level}");
        }
    });
}

#[test]
fn levels_residencies_and_layouts() {
    for recipe in [Recipe::F16, Recipe::Q4_0] {
        for_each_model(recipe, 20, |name, parts, tokens, expected| {
            let up = if name == "qwen35moe" { "blk.0.ffn_up_exps.weight" } else { "blk.0.ffn_up.weight" };
            for level in quernel::available_levels() {
                for (residency, prepack) in
                    [Residency::Mapped, Residency::Heap].into_iter().flat_map(|r| [(r, false), (r, true)])
                {
                    let mut options = on_threads(2);
                    (options.level, options.residency, options.prepack) = (Some(level), residency, prepack);
                    let model = parts.load(&options).unwrap();
                    let layout = if prepack && recipe != Recipe::F16 { "prepacked" } else { "file-order" };
                    let kernel = match level {
                        quernel::Level::Sme2 if recipe == Recipe::F16 => format!("i8mm {recipe} {layout}"),
                        quernel::Level::Sme2 => format!("sme2 {recipe} from-16-tokens {layout}"),
                        _ => format!("{level} {recipe} {layout}"),
                    };
                    assert_eq!(model.kernel(up).unwrap(), kernel);
                    assert!(
                        logit_bits(&mut context(&model, 20, 19), tokens) == expected,
                        "{name} with {options:?}"
                    );
                }
            }
        });
    }
}

#[test]
fn a_prompt_split_at_any_point() {
    for_each_model(Recipe::Q8_0, 140, |name, parts, tokens, expected| {
        let mut context = context(&parts.load(&on_threads(1)).unwrap(), 140, 48);
        for split in (1..20).chain(120..140) {
            context.rewind(0);
            assert!(
                bits(context.evaluate(&tokens[..split]).unwrap()) == expected[split - 1],
                "{name} to {split}"
            );
            assert!(
                bits(context.evaluate(&tokens[split..]).unwrap()) == expected[139],
                "{name} from {split}"
            );
        }
    });
}

#[test]
fn any_history_of_detours_and_rewinds() {
    for_each_model(Recipe::Q8_0, DEPTH, |name, parts, path, expected| {
        let mut context = context(&parts.load(&on_threads(1)).unwrap(), 2 * DEPTH, 16);
        let mut on_path = 0;
        for (step, choice) in tokens(2, 4 * 40).chunks(4).enumerate() {
            let [back, forth, detour, how] = [0, 1, 2, 3].map(|k| choice[k] as usize);
            on_path -= (back >> (how % 4)).min(on_path).max(usize::from(on_path == DEPTH));
            let end = DEPTH.min(on_path + 1 + forth);
            let logits = if how & 4 == 0 {
                context.evaluate_prompt(&path[..end])
            } else {
                context.rewind(on_path);
                context.evaluate(&path[on_path..end])
            };
            assert!(bits(logits.unwrap()) == expected[end - 1], "{name}, step {step}");
            on_path = end;
            context.evaluate(&tokens(step as u32 + 9, 1 + (detour >> (how / 8 % 4)))).unwrap();
        }
    });
}

#[test]
fn one_model_serves_contexts_on_several_threads() {
    fn shared<T: Send + Sync>(value: T) -> T {
        value
    }
    for_each_model(Recipe::Q8_0, 60, |name, parts, tokens, expected| {
        let model: &Model = &shared(parts.load(&on_threads(2)).unwrap());
        std::thread::scope(|scope| {
            for batch in [1, 2, 7, 60] {
                let mut context = context(model, 60, batch);
                scope.spawn(move || assert!(logit_bits(&mut context, tokens) == expected, "{name}"));
            }
        });
    });
}
