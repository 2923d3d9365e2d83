//! Saving and loading.

use std::fs;
use std::path::Path;

use quernel::{
    Context, ContextOptions, Error, GenerateOptions, LoadOptions, Model, Recipe, Residency, Sampling,
    StateError,
};
use quernel_tests::{KINDS, Parts, bits, context, logit_bits, on_threads, saved, tokens};
use twox_hash::XxHash64;

fn state_of(context: &Context, note: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    context.save(folder.path().join("state"), note).unwrap();
    fs::read(folder.path().join("state")).unwrap()
}

fn load(context: &mut Context, state: &[u8]) -> Result<String, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, state).unwrap();
    context.load(&file)
}

#[test]
fn a_loaded_context_of_any_size_continues_and_rewinds_with_the_same_bits() {
    for architecture in KINDS {
        let (model, path) =
            (Parts::of(architecture, Recipe::Q8_0).load(&on_threads(2)).unwrap(), tokens(1, 420));
        let expected = logit_bits(&mut context(&model, 420, 64), &path);
        let mut original = context(&model, 500, 16);
        original.evaluate_prompt(&path[..140]).unwrap();
        original.evaluate(&path[140..400]).unwrap();
        let state = state_of(&original, "a nöte");

        // The last has no ring, since a batch could fill it.
        for (size, batch) in [(500, 16), (2000, 1), (420, 200), (420, 420)] {
            let mut loaded = context(&model, size, batch);
            loaded.evaluate_prompt(&tokens(2, 50)).unwrap();
            assert_eq!(load(&mut loaded, &state).unwrap(), "a nöte");
            assert_eq!(loaded.tokens(), &path[..400]);
            assert!(state_of(&loaded, "a nöte") == state, "{architecture} in {size}");
            let mut check = |len: usize, most_evaluated| {
                let before = loaded.evaluated();
                assert!(
                    bits(loaded.evaluate_prompt(&path[..len]).unwrap()) == expected[len - 1],
                    "{architecture}"
                );
                assert!(loaded.evaluated() - before <= most_evaluated, "{architecture} to {len} in {size}");
                load(&mut loaded, &state).unwrap();
            };
            [(420, 20), (385, 1), (300, 160), (125, 1), (60, 60)]
                .into_iter()
                .for_each(|(len, most)| check(len, most));
        }
    }
}

#[test]
fn the_bytes_depend_on_no_option() {
    for architecture in KINDS {
        let parts = Parts::of(architecture, Recipe::Q8_0);
        let state = |options: LoadOptions, size, batch, draft| {
            let mut context = context(&parts.load(&options).unwrap(), size, batch);
            let greedy = GenerateOptions::default().sampling(Sampling::greedy()).max_tokens(60).draft(draft);
            context.generate(&tokens(1, 10).repeat(20), &greedy).unwrap().remaining_text().unwrap();
            state_of(&context, "")
        };
        let expected = state(on_threads(1), 260, 260, false);
        for level in quernel::available_levels() {
            assert!(
                state(on_threads(3).level(level).prepack(true), 999, 8, true) == expected,
                "{architecture}"
            );
        }
        assert!(
            state(on_threads(2).residency(Residency::Heap), 4096, 64, true) == expected,
            "{architecture}"
        );
    }
}

#[test]
fn any_other_weight_or_hyperparameter_is_another_model_and_a_name_or_a_template_is_not() {
    let parts = Parts::of("gemma4", Recipe::Q8_0);
    let sequence =
        |parts: &Parts| parts.load(&on_threads(1)).unwrap().sequence(&ContextOptions::default()).unwrap();
    let state = saved(&sequence(&parts), "");
    let load_edited = |edit: &dyn Fn(&mut Parts)| {
        let mut parts = parts.clone();
        edit(&mut parts);
        sequence(&parts).load(&state)
    };
    let is_refused =
        |outcome| matches!(outcome, Err(Error::State(StateError::WrongModel { name })) if name == "gemma4");
    for index in 0..parts.tensors.len() {
        assert!(
            is_refused(load_edited(&|parts| *parts.tensors[index].3.last_mut().unwrap() ^= 1)),
            "{index}"
        );
    }
    assert!(is_refused(load_edited(&|parts| _ = parts.metadata.set("gemma4.rope.freq_base", 5f32))));
    assert!(is_refused(load_edited(&|parts| *parts = Parts::of("gemma4", Recipe::Q4_0))));
    assert!(is_refused(load_edited(&|parts| *parts = Parts::of("lfm2", Recipe::Q8_0))));
    load_edited(&|parts| {
        parts.metadata.set("general.name", "renamed").set("tokenizer.chat_template", "other");
        parts.tensors.reverse();
    })
    .unwrap();
}

/// A short state, and a context that has other tokens.
fn state_and_context(architecture: &str) -> (Vec<u8>, Context) {
    let mut context = context(&Parts::of(architecture, Recipe::Q8_0).load(&on_threads(1)).unwrap(), 64, 8);
    context.evaluate_prompt(&[1, 2, 3]).unwrap();
    let state = state_of(&context, "note");
    context.evaluate_prompt(&[7]).unwrap();
    (state, context)
}

#[test]
fn every_cut_and_every_changed_byte_is_a_named_error_that_changes_nothing() {
    let (state, context) = state_and_context("lfm2");
    let mut sequence = context.model().sequence(&ContextOptions::default().size(3)).unwrap();
    let mut refusal = |bytes: &[u8]| match sequence.load(bytes) {
        Err(Error::State(error)) if sequence.tokens().is_empty() => error,
        other => panic!("{other:?}"),
    };
    for at in 0..state.len() {
        let mut changed = state.clone();
        changed[at] ^= 0x10;
        match (at, refusal(&state[..at]), refusal(&changed)) {
            (..8, StateError::NotState, StateError::NotState)
            | (8..12, StateError::Truncated { .. }, StateError::Version { .. })
            | (12..20, StateError::Truncated { .. }, StateError::Truncated { .. })
            | (12.., StateError::Truncated { .. }, StateError::Damaged { .. }) => {}
            other => panic!("{other:?}"),
        }
    }
    assert!(matches!(refusal(&[&state[..], b"\n"].concat()), StateError::Damaged { .. }));
    let mut small = context.model().sequence(&ContextOptions::default().size(2)).unwrap();
    assert!(matches!(small.load(&state), Err(Error::ContextFull { needed: 3, capacity: 2 })));
}

#[test]
fn a_forged_header_with_a_right_checksum_is_refused_or_usable() {
    for architecture in ["llama", "lfm2", "gemma4", "qwen35"] {
        let (state, mut context) = state_and_context(architecture);
        let (mut refused, mut usable) = (0, 0);
        for (at, value) in (20..130).flat_map(|at| [0, 1, 2, 40, 255].map(|value| (at, value))) {
            let mut forged = state[..state.len() - 8].to_vec();
            forged[at] = value;
            forged.extend(XxHash64::oneshot(0, &forged).to_le_bytes());
            let before = context.tokens().to_vec();
            if load(&mut context, &forged).is_ok() {
                assert!(matches!(context.evaluate(&[5]), Ok(_) | Err(Error::NotFinite)));
                usable += 1;
            } else {
                assert_eq!(context.tokens(), before);
                refused += 1;
            }
        }
        assert!(refused > 200 && usable > 50, "{architecture}: {refused}, {usable}");
    }
}

#[test]
fn a_failed_write_ends_the_saving() {
    let model = Parts::of("llama", Recipe::Q8_0).load(&on_threads(1)).unwrap();
    let (mut context, mut sequence) =
        (context(&model, 300, 64), model.sequence(&Default::default()).unwrap());
    context.evaluate(&tokens(1, 300)).unwrap();
    sequence.load(&state_of(&context, "")).unwrap();
    let mut calls = 0;
    let outcome = sequence.save("", |_| {
        calls += 1;
        if calls == 1 { Err("the disk is full") } else { Ok(()) }
    });
    assert_eq!((outcome, calls), (Err("the disk is full"), 1));
}

#[test]
fn the_model_is_not_replaced_by_its_state() {
    let (file, bytes) = (tempfile::NamedTempFile::new().unwrap(), Parts::of("llama", Recipe::Q8_0).bytes());
    fs::write(&file, &bytes).unwrap();
    let error = context(&Model::open(&file).unwrap(), 4, 4).save(&file, "").unwrap_err();
    assert!(error.to_string().contains("is also an input") && fs::read(&file).unwrap() == bytes, "{error}");
}

/// `tests/scripts/state_fixtures.sh` wrote them.
#[test]
fn files_of_version_1_load_and_are_written_again_byte_for_byte() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/state");
    for architecture in ["lfm2", "gemma4"] {
        let model = Model::open(fixtures.join(format!("{architecture}.gguf"))).unwrap();
        let state = fs::read(fixtures.join(format!("{architecture}-version-1.state"))).unwrap();
        let (mut loaded, mut fresh) = (context(&model, 256, 8), context(&model, 256, 8));
        let note = load(&mut loaded, &state).unwrap();
        assert!(state_of(&loaded, &note) == state && loaded.tokens().len() > 128, "{architecture}");
        fresh.evaluate(loaded.tokens()).unwrap();
        assert!(
            bits(loaded.evaluate(&[1]).unwrap()) == bits(fresh.evaluate(&[1]).unwrap()),
            "{architecture}"
        );
        assert_eq!(loaded.evaluated(), 1);
    }
}
