//! What a family's files leave unsaid, and what a context's size decides.

use quernel::{ContextOptions, LoadOptions, Recipe};
use quernel_tests::{Parts, SEEDED_FAMILIES, bits, context, logit_bits, on_threads, saved, tokens};

use crate::loading::logits;

#[test]
fn every_family_has_the_same_bits_on_any_threads_in_any_batches_and_after_a_rewind() {
    for name in SEEDED_FAMILIES {
        let (parts, path) = (Parts::of(name, Recipe::Q8_0), tokens(1, 140));
        let expected = logit_bits(&mut context(&parts.load(&on_threads(1)).unwrap(), 140, 1), &path);
        for (threads, batch, prepack) in [(2, 140, true), (5, 7, false)] {
            let mut context =
                context(&parts.load(&on_threads(threads).prepack(prepack)).unwrap(), 140, batch);
            assert!(logit_bits(&mut context, &path) == expected, "{name} in batches of {batch}");
            assert!(bits(context.evaluate_prompt(&path[..120]).unwrap()) == expected[119], "{name}");
        }
    }
}

#[test]
fn a_period_equals_its_list() {
    let mut parts = Parts::of("gemma3", Recipe::F16);
    let layers = parts.load(&LoadOptions::default()).unwrap().layers();
    let mut with = |pattern: quernel::OwnedValue| {
        parts.metadata.set("gemma3.attention.sliding_window_pattern", pattern);
        logits(&parts)
    };
    let alternating = with((0..layers).map(|layer| layer % 2 == 0).collect::<Vec<_>>().into());
    assert!(with(2u32.into()) == alternating && with(1u32.into()) != alternating);
}

#[test]
fn ollamas_names_for_the_bases_of_rope_are_obeyed() {
    let names = [("freq_base", "global.freq_base", 5e5f32), ("freq_base_swa", "local.freq_base", 300.0)];
    let mut usual = Parts::of("gemma3", Recipe::F16);
    let mut ollamas = usual.clone();
    for (ours, theirs, base) in names {
        usual.metadata.set(format!("gemma3.rope.{ours}"), base);
        ollamas.metadata.set(format!("gemma3.rope.{theirs}"), base).remove(&format!("gemma3.rope.{ours}"));
    }
    assert_eq!(logits(&ollamas), logits(&usual));
}

/// The fixture's original context is 16 tokens.
#[test]
fn a_sequence_picks_its_long_rope_table_once_by_its_size() {
    let (model, path) =
        (Parts::of("phi3", Recipe::F16).load(&LoadOptions::default()).unwrap(), tokens(1, 12));
    let [short, also_short, long, also_long] =
        [12, 16, 17, 900].map(|size| bits(context(&model, size, 4).evaluate(&path).unwrap()));
    assert!(short == also_short && long == also_long && short != long);
    assert_eq!(model.default_context_size(), 16);

    let mut sequences = [16, 17].map(|size| model.sequence(&ContextOptions::default().size(size)).unwrap());
    sequences.iter_mut().for_each(|sequence| sequence.push(&path).unwrap());
    let mut shared = Vec::new();
    let mut workspace = model.workspace(&ContextOptions::default()).unwrap();
    workspace.step(&mut sequences, |_, logits| shared.push(bits(logits.unwrap())));
    assert_eq!(shared, [short, long]);

    let states = sequences.each_ref().map(|sequence| saved(sequence, ""));
    for (index, words) in [(0, "over 16 tokens"), (1, "at most 16 tokens")] {
        let message = sequences[index].load(&states[1 - index]).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
        sequences[index].load(&states[index]).unwrap();
    }
}
