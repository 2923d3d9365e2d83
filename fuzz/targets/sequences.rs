//! Sequences that share steps, in any order of actions. Each row of logits has the bits that its tokens get alone.
#![no_main]

use std::ops::Range;

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use quernel::{CacheType, ContextOptions, Error, Model, Sequence, TensorType, Workspace};
use quernel_fuzz::{Parts, Shape, Tensor, bits, load, or_good_error, pick, saved, tokens};

const MOST_SEQUENCES: usize = 6;
/// The tokens of one case, times the bytes of its weights.
const WORK: u64 = 4_000_000;
/// The token whose embedding is NaN, so that a sequence that has it fails.
const POISON: u32 = 8;

#[derive(Arbitrary, Debug)]
struct Case {
    shape: Shape,
    batch: u8,
    first: [Sizes; 2],
    /// Each with the sequence that it is for.
    actions: Vec<(u8, Action)>,
}

#[derive(Arbitrary, Debug)]
struct Sizes {
    size: u8,
    batch: u8,
    cache_type: u8,
}

#[derive(Arbitrary, Debug)]
enum Action {
    Step,
    StepUntilDone,
    Push(u8),
    PushEach(u8),
    Poison { between: [u8; 2] },
    SetPrompt { back: u8, more: u8 },
    SetTokens { back: u8, more: u8, wanted: u8 },
    Rewind(u8),
    Withdraw,
    Join(Sizes),
    Leave,
    Fork,
    ForkAt { back: u8 },
    SaveAndLoad { batch: u8 },
    NewWorkspace { batch: u8 },
}

/// Mostly a few, and at times enough to go round a ring or cross a piece of the cache.
fn amount(choice: u8) -> usize {
    usize::from(if choice < 128 { choice % 10 } else { choice - 118 })
}

struct Member {
    sequence: Sequence,
    /// The tokens that it should have, and the positions whose logits it has yet to get.
    tokens: Vec<u32>,
    wanted: Range<usize>,
    /// A sequence that never shares a step, goes back, or is copied.
    alone: Option<Sequence>,
}

impl AsMut<Sequence> for Member {
    fn as_mut(&mut self) -> &mut Sequence {
        &mut self.sequence
    }
}

impl Member {
    fn new(sequence: Sequence, tokens: &[u32], wanted: Range<usize>) -> Self {
        Self { sequence, tokens: tokens.into(), wanted, alone: None }
    }

    fn options(&self) -> ContextOptions {
        ContextOptions::default().size(self.sequence.capacity()).cache_type(self.sequence.cache_type())
    }

    /// Notes the `outcome` of asking for the logits of the last `wanted` of `tokens`.
    fn asked(&mut self, outcome: Result<(), Error>, tokens: Vec<u32>, wanted: usize) {
        let is_valid = (1..=tokens.len()).contains(&wanted) && tokens.len() <= self.sequence.capacity();
        assert_eq!(or_good_error(outcome).is_some(), is_valid);
        if is_valid {
            (self.wanted, self.tokens) = (tokens.len() - wanted..tokens.len(), tokens);
        }
    }

    /// Notes that it took back at least the tokens that were still to get logits.
    fn withdrew(&mut self) {
        let len = self.sequence.tokens().len();
        assert!(if self.wanted.is_empty() { len == self.tokens.len() } else { len <= self.wanted.start });
        self.tokens.truncate(len);
        self.wanted = 0..0;
    }
}

struct Run {
    model: Model,
    shared: Workspace,
    /// For the sequences that run alone.
    private: Workspace,
    members: Vec<Member>,
    tokens_left: usize,
}

impl Run {
    fn workspace(model: &Model, batch: u8) -> Workspace {
        model.workspace(&ContextOptions::default().batch(1 + amount(batch))).unwrap()
    }

    fn join(&mut self, sizes: &Sizes) {
        let options = ContextOptions::default().size(290 - usize::from(sizes.size));
        let options =
            options.batch(1 + amount(sizes.batch)).cache_type(*pick(CacheType::ALL, sizes.cache_type));
        self.members.push(Member::new(self.model.sequence(&options).unwrap(), &[], 0..0));
    }

    fn act(&mut self, choice: u8, action: &Action) {
        let (index, has_room) =
            (usize::from(choice) % self.members.len(), self.members.len() < MOST_SEQUENCES);
        let (model, member) = (&self.model, &mut self.members[index]);
        let new = |count| tokens(model, choice.into(), amount(count)).into_iter().map(|token| token % POISON);
        let len = member.tokens.len();
        let before = |back| len.saturating_sub(amount(back));
        let changed = |back, more| member.tokens[..before(back)].iter().copied().chain(new(more)).collect();
        match *action {
            Action::Step => _ = self.step(),
            Action::StepUntilDone => while self.step() {},
            Action::Push(more) | Action::PushEach(more) => {
                let (all, sequence): (Vec<_>, _) = (changed(0, more), &mut member.sequence);
                let (outcome, wanted) = match action {
                    Action::Push(_) => (sequence.push(&all[len..]), amount(more).min(1)),
                    _ => (sequence.push_each(&all[len..]), amount(more)),
                };
                member.asked(outcome, all, wanted);
            }
            Action::Poison { between: [first, last] } => {
                let mut all: Vec<_> = changed(0, first);
                all.extend([POISON].into_iter().chain(new(last)));
                let (outcome, wanted) = (member.sequence.push_each(&all[len..]), all.len() - len);
                member.asked(outcome, all, wanted);
            }
            Action::SetPrompt { back, more } => {
                let all: Vec<_> = changed(back, more);
                let outcome = member.sequence.set_prompt(&all);
                member.asked(outcome, all, 1);
            }
            Action::SetTokens { back, more, wanted } => {
                let all: Vec<_> = changed(back, more);
                let outcome = member.sequence.set_tokens(&all, amount(wanted));
                member.asked(outcome, all, amount(wanted));
            }
            Action::Rewind(back) => {
                member.sequence.rewind(before(back));
                member.tokens.truncate(before(back));
                member.wanted = if before(back) < len { 0..0 } else { member.wanted.clone() };
            }
            Action::Withdraw => {
                member.sequence.withdraw();
                member.withdrew();
            }
            Action::SaveAndLoad { batch } => {
                let state = saved(&member.sequence, "");
                member.sequence = model.sequence(&member.options().batch(1 + amount(batch))).unwrap();
                member.sequence.load(&state).unwrap();
                member.wanted = 0..0;
            }
            Action::NewWorkspace { batch } => self.shared = Self::workspace(model, batch),
            Action::Join(ref sizes) if has_room => self.join(sizes),
            Action::Fork if has_room => {
                let fork =
                    Member::new(member.sequence.fork().unwrap(), &member.tokens, member.wanted.clone());
                self.members.insert(0, fork);
            }
            Action::ForkAt { back } if has_room => {
                let fork = member.sequence.fork_at(before(back)).unwrap();
                let fork = Member::new(fork, &member.tokens[..before(back)], 0..0);
                self.members.push(fork);
            }
            Action::Leave if index > 0 => _ = self.members.remove(index),
            _ => {}
        }
        for member in &self.members {
            assert_eq!(member.sequence.tokens(), member.tokens);
            assert_eq!(member.sequence.is_waiting(), !member.wanted.is_empty());
        }
    }

    /// Whether it evaluated anything.
    fn step(&mut self) -> bool {
        if self.tokens_left == 0 {
            return false;
        }
        let (mut rows, is_due) = (Vec::new(), self.members.iter().any(|member| !member.wanted.is_empty()));
        let taken = self
            .shared
            .step(&mut self.members, |index, row| rows.push((index, or_good_error(row).map(bits))));
        assert!(taken <= self.shared.batch() && (taken > 0) == is_due);
        self.tokens_left = self.tokens_left.saturating_sub(taken);
        for (index, row) in rows {
            assert!(!self.members[index].wanted.is_empty(), "a row that was not asked for");
            let (alone, member) = (self.next_row_alone(index), &mut self.members[index]);
            assert_eq!(
                row,
                alone,
                "{:?} at {} of {:?}",
                member.options(),
                member.wanted.start,
                member.tokens
            );
            if row.is_some() { member.wanted.start += 1 } else { member.withdrew() }
        }
        is_due
    }

    fn next_row_alone(&mut self, index: usize) -> Option<Vec<u32>> {
        let member = &mut self.members[index];
        let (options, (&last, before)) =
            (member.options(), member.tokens[..=member.wanted.start].split_last().unwrap());
        member.alone.take_if(|alone| !before.starts_with(alone.tokens()));
        let alone = member.alone.get_or_insert_with(|| self.model.sequence(&options).unwrap());
        let missing = [&before[alone.tokens().len()..], &[last]].concat();
        self.tokens_left = self.tokens_left.saturating_sub(missing.len());
        alone.push(&missing).unwrap();
        let mut logits = None;
        let outcome = self.private.evaluate(alone, |row| {
            logits = Some(bits(row));
            Ok(())
        });
        member.alone.take_if(|_| outcome.is_err());
        logits
    }
}

/// It needs a head of its own, or the poison would reach every token's logits.
fn with_poison(shape: &Shape) -> Parts {
    let (mut parts, rows) = (shape.build(), POISON as usize + 1);
    parts.set_vocab_size(rows);
    let mut embedding = Tensor::new("token_embd.weight".into(), TensorType::F32, [shape.width(), rows]);
    embedding.data[4 * shape.width() * POISON as usize..].fill(0xff);
    parts.tensors.retain(|tensor| tensor.name != embedding.name);
    parts.tensors.push(embedding);
    parts
}

fuzz_target!(|case: Case| {
    let shape = case.shape.without_cq().with_head();
    if shape.is_encoder() || shape.width() > 64 {
        return;
    }
    let model = load(&with_poison(&shape));
    let [shared, private] = [case.batch, 150].map(|batch| Run::workspace(&model, batch));
    let tokens_left = (WORK / model.weight_bytes()).min(600) as usize;
    let mut run = Run { model, shared, private, members: Vec::new(), tokens_left };
    case.first.iter().for_each(|sizes| run.join(sizes));
    case.actions.iter().for_each(|(choice, action)| run.act(*choice, action));
    run.act(0, &Action::StepUntilDone);
});
