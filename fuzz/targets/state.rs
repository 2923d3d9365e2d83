//! A saved sequence, then changed and given a right checksum. What loads has to decode, and save as it was.
#![no_main]

use std::sync::LazyLock;

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use quernel::{CacheType, ContextOptions, Error, Model, Sequence, Workspace};
use quernel_engine::internal::FAMILIES;
use quernel_fuzz::{Shape, bits, load, noise, or_good_error, pick, saved, tokens};
use twox_hash::XxHash64;

/// A few small models of each family.
static MODELS: LazyLock<Vec<Model>> = LazyLock::new(|| {
    let of_family = |index| {
        let shapes =
            (0..).map(move |seed| Shape::of([index].into_iter().chain(noise(seed + 99 * index as u64))));
        let models = shapes.filter(|shape| shape.width() <= 32).map(|shape| load(&shape.build()));
        models.filter(|model| model.weight_bytes() < 20_000).take(3)
    };
    let decoders = (0..).zip(FAMILIES).filter(|(_, family)| !family.is_encoder);
    decoders.flat_map(|(index, _)| of_family(index)).collect()
});

/// Where the file's length stands, and the model's name.
const LENGTH_AT: usize = 12;
const NAME_AT: usize = 28;

#[derive(Arbitrary, Debug)]
struct Case {
    model: u8,
    cache_type: u8,
    /// Of the sequence that saves, and of two that load.
    sizes: [Sizes; 3],
    /// The tokens before the snapshot, those after it, and those that are taken back.
    history: [u8; 3],
    /// How far to go back after loading.
    rewind: u8,
    keeps_checksum: bool,
    edits: Vec<Edit>,
}

#[derive(Arbitrary, Debug)]
struct Sizes {
    size: u8,
    batch: u8,
}

#[derive(Arbitrary, Debug)]
enum Edit {
    /// Moves the ends of the live range and of the snapshot's.
    Ranges([i8; 4]),
    /// Moves a range whole, which mostly keeps the size of its caches.
    Shift {
        is_snapshot: bool,
        by: i8,
    },
    Tokens(u8),
    Overwrite {
        at: u16,
        bytes: [u8; 4],
    },
    FillCaches(u8),
    Resize(i16),
}

fn number(state: &[u8], at: usize) -> Option<u64> {
    state.get(at..)?.first_chunk().copied().map(u64::from_le_bytes)
}

/// Where the list that starts at `at` ends.
fn skip(state: &[u8], at: usize, item_bytes: usize) -> Option<usize> {
    let end = (number(state, at)? as usize).checked_mul(item_bytes)?.checked_add(at + 8)?;
    (end <= state.len()).then_some(end)
}

/// Where the tokens start, and the ranges.
fn places(state: &[u8]) -> Option<(usize, usize)> {
    let tokens_at = skip(state, skip(state, NAME_AT, 1)?, 1)?;
    Some((tokens_at, skip(state, tokens_at, 4)?))
}

impl Edit {
    /// Changes a `state` that has no checksum, unless it is too damaged to find the place.
    fn apply(&self, state: &mut Vec<u8>) -> Option<()> {
        let (tokens_at, ranges_at) = places(state)?;
        let mut add = |index: usize, step: i8| {
            let at = ranges_at + 8 * index;
            let sum = number(state, at)?.wrapping_add_signed(step.into());
            state[at..at + 8].copy_from_slice(&sum.to_le_bytes());
            Some(())
        };
        match *self {
            Self::Ranges(steps) => (0..4).try_for_each(|index| add(index, steps[index] % 17))?,
            Self::Shift { is_snapshot, by } => {
                (0..2).try_for_each(|end| add(2 * usize::from(is_snapshot) + end, by))?;
            }
            Self::Tokens(count) => {
                let list = u64::from(count).to_le_bytes().into_iter().chain(vec![0; 4 * usize::from(count)]);
                state.splice(tokens_at..ranges_at, list);
            }
            Self::Overwrite { at, bytes } => {
                let at = usize::from(at) % state.len();
                state[at..].iter_mut().zip(bytes).for_each(|(old, new)| *old = new);
            }
            Self::FillCaches(byte) => state.get_mut(ranges_at + 32..)?.fill(byte),
            Self::Resize(by) => state.resize(state.len().saturating_add_signed(by.into()), 0),
        }
        Some(())
    }
}

impl Case {
    fn edited(&self, original: &[u8]) -> Vec<u8> {
        let (contents, checksum) = original.split_last_chunk::<8>().unwrap();
        let mut state = contents.to_vec();
        self.edits.iter().for_each(|edit| _ = edit.apply(&mut state));
        let len = state.len() as u64 + 8;
        if let Some(field) = state.get_mut(LENGTH_AT..LENGTH_AT + 8) {
            field.copy_from_slice(&len.to_le_bytes());
        }
        state.extend(if self.keeps_checksum {
            *checksum
        } else {
            XxHash64::oneshot(0, &state).to_le_bytes()
        });
        state
    }
}

/// The logits after one more token, if there is room for it and they are finite.
fn next_logits(workspace: &mut Workspace, sequence: &mut Sequence) -> Option<Vec<u32>> {
    let mut logits = None;
    or_good_error(sequence.push(&[0]))?;
    or_good_error(workspace.evaluate(sequence, |row| {
        logits = Some(bits(row));
        Ok(())
    }))?;
    logits
}

fuzz_target!(|case: Case| {
    let model = pick(&MODELS, case.model);
    let mut workspace = model.workspace(&ContextOptions::default().size(256).batch(64)).unwrap();
    let new = |sizes: &Sizes| {
        let options = ContextOptions::default().size(256 - usize::from(sizes.size));
        let options = options.batch(1 + usize::from(sizes.batch));
        model.sequence(&options.cache_type(*pick(CacheType::ALL, case.cache_type))).unwrap()
    };
    let mut saver = new(&case.sizes[0]);
    let [prompt, more, back] = case.history.map(usize::from);
    for (seed, count) in [(0, prompt.saturating_sub(100)), (1, more % 140)] {
        let tokens = tokens(model, seed, count);
        if (if seed == 0 { saver.set_prompt(&tokens) } else { saver.push(&tokens) }).is_ok() {
            or_good_error(workspace.evaluate(&mut saver, |_| Ok(())));
        }
    }
    saver.rewind(saver.tokens().len().saturating_sub(back % 64));
    let original = saved(&saver, "a note");
    let state = case.edited(&original);

    let [mut used, mut unused] = [&case.sizes[1], &case.sizes[2]].map(new);
    if used.set_prompt(&tokens(model, 2, 5)).is_ok() {
        or_good_error(workspace.evaluate(&mut used, |_| Ok(())));
    }
    let before = saved(&used, "");
    let outcome = used.load(&state);
    let is_other_size = matches!(outcome, Err(Error::ContextFull { .. }))
        || matches!(outcome, Err(Error::State(quernel::StateError::WrongContextSize { .. })));
    let Some(note) = or_good_error(outcome) else {
        assert!(state != original || is_other_size, "a sound state was refused");
        return assert!(saved(&used, "") == before, "a refused state changed the sequence");
    };
    assert!(state == original || !case.keeps_checksum, "a wrong checksum passed");
    // The name is only for messages.
    let after_name = |state: &[u8]| state[skip(state, NAME_AT, 1).unwrap()..state.len() - 8].to_vec();
    let [again, given] = [after_name(&saved(&used, &note)), after_name(&state)];
    // A forged snapshot may disagree with the live caches, and a cache that is no ring has one place for both.
    let is_consistent = state == original || number(&state, places(&state).unwrap().1 + 24) == Some(0);
    assert!(again == given || !is_consistent && again.len() == given.len(), "it saves as another state");

    // Whatever the caches hold, they alone decide: not the sizes, and not what the sequence held before.
    let len = used.tokens().len();
    let logits = next_logits(&mut workspace, &mut used);
    if is_consistent && unused.load(&state).is_ok() && len < used.capacity().min(unused.capacity()) {
        assert!(next_logits(&mut workspace, &mut unused) == logits);
    }
    // A sound state can go back anywhere, and a forged one leaves no trace once its tokens are gone.
    used.rewind(if state == original { len.saturating_sub(case.rewind.into()) } else { 0 });
    let mut fresh = new(&case.sizes[1]);
    _ = fresh.push(used.tokens());
    assert!(next_logits(&mut workspace, &mut used) == next_logits(&mut workspace, &mut fresh));
});
