//! Sequences that share steps each get what they would get alone.

use std::collections::VecDeque;

use quernel::{CacheType, ContextOptions, Error, LoadOptions, Model, ModelFile, Recipe, Sequence, Workspace};
use quernel_tests::{KINDS, Parts, bits, context, logit_bits, on_threads, saved, tokens};

/// Past two pieces of the cache, and several turns of the smaller rings.
const SIZE: usize = 300;

fn sizes(size: usize, batch: usize) -> ContextOptions {
    ContextOptions::default().size(size).batch(batch)
}

/// Seeded choices.
struct Dice(std::vec::IntoIter<u32>);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0.by_ref().take(2).fold(0, |number, byte| number << 8 | byte as usize) % limit
    }

    /// From 1 to `most`, and mostly small.
    fn count(&mut self, most: usize) -> usize {
        let scale = [1, 1, 8, 40, 150][self.below(5)];
        1 + self.below(most.min(scale))
    }
}

/// A sequence, with what the test expects of it.
struct Member {
    sequence: Sequence,
    tokens: Vec<u32>,
    /// The logits that it is waiting for.
    owed: VecDeque<Vec<u32>>,
    /// Where its last prompt ended, and so about where it has a snapshot.
    prompt_end: usize,
}

impl AsMut<Sequence> for Member {
    fn as_mut(&mut self) -> &mut Sequence {
        &mut self.sequence
    }
}

/// What the crowd has been through, so that the test cannot pass by doing little.
#[derive(Debug, Default)]
struct Seen {
    shared_steps: usize,
    mixed_steps: usize,
    forks: usize,
    loads: usize,
    deepest: usize,
}

fn run_a_crowd(parts: &Parts, seed: u32, threads: usize, seen: &mut Seen) {
    let model = parts.load(&on_threads(threads)).unwrap();
    let lone = parts.load(&on_threads(1)).unwrap();
    let mut dice = Dice(tokens(seed, 50_000).into_iter());
    let new_sequence = |dice: &mut Dice| model.sequence(&sizes(SIZE, [3, 16, 200][dice.below(3)])).unwrap();
    // Sized for shorter sequences than it gets.
    let mut workspace = model.workspace(&sizes(128, [5, 48, 256][seed as usize % 3])).unwrap();
    let mut crowd: Vec<Member> = Vec::new();

    for round in 0..120 {
        if crowd.len() < 2 || (crowd.len() < 6 && dice.below(6) == 0) {
            crowd.push(Member {
                sequence: new_sequence(&mut dice),
                tokens: Vec::new(),
                owed: VecDeque::new(),
                prompt_end: 0,
            });
        }
        let chosen = dice.below(crowd.len());
        let member = &mut crowd[chosen];
        match dice.below(8) {
            0 => drop(crowd.swap_remove(chosen)),
            1 => {
                let (tokens, owed) = (member.tokens.clone(), member.owed.clone());
                let fork = Member {
                    sequence: member.sequence.fork().unwrap(),
                    tokens,
                    owed,
                    prompt_end: member.prompt_end,
                };
                crowd.push(fork);
                seen.forks += 1;
            }
            2 | 3 if !member.tokens.is_empty() => {
                let len = member.tokens.len() - dice.count(member.tokens.len());
                let (reusable, fork) =
                    (member.sequence.reusable(&member.tokens[..len]), member.sequence.fork_at(len).unwrap());
                member.sequence.rewind(len);
                assert_eq!([member.sequence.cached(), fork.cached()], [reusable; 2]);
                assert!(saved(&fork, "") == saved(&member.sequence, ""));
                assert!(fork.bytes_used() <= member.sequence.bytes_used());
                if round % 2 == 0 {
                    member.sequence = fork;
                }
                member.tokens.truncate(len);
                member.owed.clear();
            }
            4 => {
                let state = saved(&member.sequence, "");
                member.sequence = new_sequence(&mut dice);
                member.sequence.load(&state).unwrap();
                member.owed.clear();
                seen.loads += 1;
            }
            _ => {}
        }

        for Member { sequence, tokens: all, owed, prompt_end } in
            crowd.iter_mut().filter(|it| it.owed.is_empty())
        {
            let how = dice.below(5);
            if how == 4 || all.len() == SIZE {
                continue;
            } else if all.len() > *prompt_end + 40 && *prompt_end > 0 && dice.below(2) == 0 {
                all.truncate(*prompt_end - 1);
                sequence.rewind(all.len());
            } else if how >= 2 && !all.is_empty() {
                all.truncate(all.len() + 1 - dice.count(all.len()));
            }
            let new = tokens(dice.below(1 << 16) as u32, dice.count(SIZE - all.len()));
            all.extend(&new);
            *prompt_end = if how == 2 { all.len() } else { *prompt_end };
            let wanted = [1, new.len(), 1, dice.count(all.len().min(9))][how];
            match how {
                0 => sequence.push(&new),
                1 => sequence.push_each(&new),
                2 => sequence.set_prompt(all),
                _ => sequence.set_tokens(all, wanted),
            }
            .unwrap();
            let (mut alone, (before, last)) = (context(&lone, SIZE, 64), all.split_at(all.len() - wanted));
            if !before.is_empty() {
                alone.evaluate(before).unwrap();
            }
            owed.extend(logit_bits(&mut alone, last));
        }

        let evaluated: Vec<_> = crowd.iter().map(|member| member.sequence.evaluated()).collect();
        let mut given = Vec::new();
        let count = workspace.step(&mut crowd, |index, logits| given.push((index, bits(logits.unwrap()))));
        for (index, logits) in given {
            assert!(crowd[index].owed.pop_front() == Some(logits), "{model:?}, seed {seed}, round {round}");
        }
        for Member { sequence, tokens, owed, .. } in &crowd {
            assert_eq!((sequence.tokens(), sequence.is_waiting()), (&tokens[..], !owed.is_empty()));
            seen.deepest = seen.deepest.max(if owed.is_empty() { tokens.len() } else { 0 });
        }
        let shares: Vec<_> =
            crowd.iter().zip(evaluated).map(|(it, old)| it.sequence.evaluated() - old).collect();
        assert_eq!(shares.iter().sum::<u64>(), count as u64);
        seen.shared_steps += usize::from(shares.iter().filter(|&&share| share > 0).count() > 1);
        seen.mixed_steps += usize::from(shares.contains(&1) && shares.iter().any(|&share| share > 8));
    }
}

#[test]
fn sequences_that_join_leave_fork_rewind_and_reload_get_the_bits_that_they_get_alone() {
    for (index, architecture) in (0..).zip(KINDS) {
        let (parts, mut seen) = (Parts::of(architecture, Recipe::Q8_0), Seen::default());
        for threads in 1..=3 {
            run_a_crowd(&parts, 3 * index + threads, threads as usize, &mut seen);
        }
        let counts = [seen.shared_steps / 10, seen.mixed_steps, seen.forks, seen.loads];
        assert!(counts.iter().all(|&count| count >= 4) && seen.deepest > 256, "{architecture}: {seen:?}");
    }
}

fn waiting_with(model: &Model, prompts: &[&[u32]]) -> Vec<Sequence> {
    let start = |prompt: &&[u32]| {
        let mut sequence = model.sequence(&sizes(SIZE, SIZE)).unwrap();
        sequence.push(prompt).unwrap();
        sequence
    };
    prompts.iter().map(start).collect()
}

/// The sequences that are given logits in one step.
fn served(workspace: &mut Workspace, sequences: &mut [Sequence]) -> Vec<usize> {
    let mut served = Vec::new();
    workspace.step(sequences, |index, logits| served.push(logits.map(|_| index).unwrap()));
    served
}

#[test]
fn a_long_prompt_holds_nobody_up_and_nobody_starves() {
    let model = Parts::of("llama", Recipe::Q8_0).load(&LoadOptions::default()).unwrap();
    let mut workspace = model.workspace(&sizes(SIZE, 32)).unwrap();
    let mut sequences = waiting_with(&model, &[&tokens(1, 200), &[1], &[2]]);
    assert_eq!(served(&mut workspace, &mut sequences), [1, 2]);
    assert_eq!(sequences[0].evaluated(), 30);

    let mut workspace = model.workspace(&sizes(SIZE, 2)).unwrap();
    let mut sequences = waiting_with(&model, &[&[1], &[2], &[3]]);
    for expected in [[0, 1], [2, 0], [1, 2]] {
        assert_eq!(served(&mut workspace, &mut sequences), expected);
        expected.iter().for_each(|&index| sequences[index].push(&[4]).unwrap());
    }
}

const POISONED: u32 = 77;

/// With a NaN in the embedding of [`POISONED`].
fn poisoned(architecture: &str) -> Parts {
    let mut parts = Parts::of(architecture, Recipe::F16);
    let embedding = parts.tensors.iter().position(|(name, ..)| name == "token_embd.weight").unwrap();
    if parts.tensors.iter().all(|(name, ..)| name != "output.weight") {
        let (_, ty, dims, bytes) = parts.tensors[embedding].clone();
        parts.tensors.push(("output.weight".into(), ty, dims, bytes));
    }
    let (.., dims, bytes) = &mut parts.tensors[embedding];
    bytes[2 * dims[0] * POISONED as usize..][..2].fill(0xff);
    parts
}

#[test]
fn a_fault_spoils_no_earlier_position_of_its_step() {
    for architecture in KINDS {
        let model = poisoned(architecture).load(&LoadOptions::default()).unwrap();
        for &cache_type in CacheType::ALL {
            let options = sizes(SIZE, 16).cache_type(cache_type);
            let (mut context, mut rows) = (model.context(&options).unwrap(), Vec::new());
            let outcome = context.evaluate_each(&[1, 2, 3, POISONED, 5], |_, logits| rows.push(bits(logits)));
            assert!(matches!(outcome, Err(Error::NotFinite)), "{architecture}");
            assert!(rows == logit_bits(&mut context, &[1, 2, 3]), "{architecture} with {cache_type:?}");
            // The token after it sees the fault too.
            assert!(matches!(context.evaluate(&[POISONED, 5]), Err(Error::NotFinite)), "{architecture}");
        }
    }
}

#[test]
fn a_sequence_that_fails_is_withdrawn_and_the_others_go_on() {
    for architecture in KINDS {
        let parts = poisoned(architecture);
        let [model, other] = [(); 2].map(|()| parts.load(&LoadOptions::default()).unwrap());

        let mut sequences = waiting_with(&model, &[&[1, 2], &[1], &[1, 2]]);
        sequences[1].push_each(&[POISONED, 5]).unwrap();
        sequences.extend(waiting_with(&other, &[&[1, 2]]));
        let mut workspace = model.workspace(&sizes(SIZE, 16)).unwrap();
        let mut step = |sequences: &mut [Sequence]| {
            let mut given: Vec<_> = sequences.iter().map(|_| Vec::new()).collect();
            workspace.step(sequences, |index, logits| given[index].push(logits.map(bits)));
            given
        };
        let expected = bits(context(&model, 2, 2).evaluate(&[1, 2]).unwrap());
        let is_right = |given: &[Result<_, _>]| matches!(given, [Ok(logits)] if *logits == expected);
        let given = step(&mut sequences);
        assert!(is_right(&given[0]) && is_right(&given[2]), "{architecture}");
        assert!(matches!(
            (&given[1][..], &given[3][..]),
            ([Err(Error::NotFinite)], [Err(Error::OtherModel)])
        ));
        assert!(sequences.iter().all(|sequence| !sequence.is_waiting()) && sequences[1].tokens().is_empty());

        sequences[1].push(&[1, 2]).unwrap();
        assert!(is_right(&step(&mut sequences)[1]), "{architecture}");
    }
}

#[test]
fn wrong_tokens_are_refused_at_once_and_change_nothing() {
    let model = Parts::of("llama", Recipe::Q8_0).load(&LoadOptions::default()).unwrap();
    let sequence = &mut waiting_with(&model, &[&[1, 2, 3]])[0];
    assert!(matches!(sequence.push(&[0; SIZE]), Err(Error::ContextFull { needed: 303, capacity: SIZE })));
    assert!(matches!(sequence.set_prompt(&[1, 9999]), Err(Error::UnknownToken { token: 9999, .. })));
    assert!(matches!(sequence.set_tokens(&[], 1), Err(Error::EmptyInput)));
    for wanted in [0, 3] {
        assert!(matches!(sequence.set_tokens(&[1, 2], wanted), Err(Error::InvalidOption { most: 2, .. })));
    }
    assert!(sequence.is_waiting() && sequence.tokens() == [1, 2, 3]);
    sequence.withdraw();
    assert!(!sequence.is_waiting() && sequence.tokens().is_empty());
}

#[test]
fn a_caller_s_error_takes_the_tokens_back_whatever_the_batch() {
    let model = Parts::of("llama", Recipe::Q8_0).load(&LoadOptions::default()).unwrap();
    for batch in [4, 64] {
        let (mut workspace, sequence) =
            (model.workspace(&sizes(SIZE, batch)).unwrap(), &mut waiting_with(&model, &[&[1]])[0]);
        workspace.evaluate(sequence, |_| Ok(())).unwrap();
        sequence.push_each(&tokens(1, 40)).unwrap();
        assert!(matches!(workspace.evaluate(sequence, |_| Err(Error::Cancelled)), Err(Error::Cancelled)));
        assert!(sequence.tokens() == [1] && !sequence.is_waiting());
    }
}

#[test]
fn a_forked_context_goes_its_own_way_without_evaluating_again() {
    for architecture in KINDS {
        let model = Parts::of(architecture, Recipe::Q8_0).load(&LoadOptions::default()).unwrap();
        let (mut original, path) = (context(&model, 2 * SIZE, 16), tokens(1, SIZE));
        let expected = logit_bits(&mut context(&model, SIZE, 64), &path);
        original.evaluate_prompt(&path[..100]).unwrap();
        original.evaluate(&path[100..SIZE - 1]).unwrap();
        let mut fork = original.fork().unwrap();
        original.evaluate_prompt(&tokens(2, SIZE)).unwrap();
        assert!(bits(fork.evaluate(&path[SIZE - 1..]).unwrap()) == expected[SIZE - 1], "{architecture}");
        assert!(bits(fork.evaluate_prompt(&path[..100]).unwrap()) == expected[99], "{architecture}");
        assert_eq!(fork.evaluated(), 2, "{architecture}");
    }
}

#[test]
fn models_in_static_memory_share_one_pool() {
    let parts = Parts::of("qwen3", Recipe::Q8_0);
    let first = parts.load(&on_threads(3)).unwrap();
    let file = ModelFile::from_static(parts.bytes().leak()).unwrap();
    let second = Model::load_on(file, &on_threads(1), first.pool()).unwrap();
    assert_eq!(second.pool().threads(), 3);
    let [first, second] = [first, second].map(|model| logit_bits(&mut context(&model, 9, 4), &tokens(1, 9)));
    assert!(first == second);
}
