//! Guessing the next tokens from what followed the same tokens earlier.

use super::drafter::{Draft, Drafter, Guess};

/// A repetition this long is as good as any, which keeps the search linear.
const LONG_ENOUGH: usize = 24;

/// How often a repetition of 1, 2, 3... tokens goes on for one more, until the text shows otherwise.
const FIRST_RATES: [f32; 8] = [0.15, 0.25, 0.4, 0.55, 0.65, 0.75, 0.8, 0.9];

/// The weight of the latest outcome in a rate.
const LEARNING: f32 = 0.125;

/// One more token in a batch costs from a fifth to a half of a step, so a less likely guess would not pay.
const LEAST_CHANCE: f32 = 0.35;

/// Guesses only as far as guesses have lately come true.
///
/// Every token scores the guess that would have been made for it, whether or not that was verified in a
/// batch. So backing off costs nothing, and neither does noticing that the text has begun to repeat.
#[derive(Debug)]
pub struct PromptLookup {
    rates: [f32; FIRST_RATES.len()],
    repetition: Option<Repetition>,
}

/// An earlier occurrence of the last tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Repetition {
    len: usize,
    /// The position of the token that followed it.
    next: usize,
}

impl PromptLookup {
    pub fn new() -> Self {
        Self { rates: FIRST_RATES, repetition: None }
    }

    /// Learns from the last of `tokens`. The others are those of the previous call, if there was one.
    pub fn observe(&mut self, tokens: &[u32]) {
        if let Some(Repetition { len, next }) = self.repetition {
            let outcome = f32::from(tokens.get(next) == tokens.last());
            let rate = &mut self.rates[rate_index(len)];
            *rate += LEARNING * (outcome - *rate);
        }
        self.repetition = longest_repetition(tokens);
    }

    /// Adds the guesses that are likely enough, where nothing is known of what a step costs.
    pub fn extend(&mut self, draft: &mut Draft<'_>) {
        let mut chance = 1.0;
        while draft.room() > 0
            && let Some(guess) = draft.forced().or_else(|| self.guess(draft))
        {
            chance *= guess.confidence;
            if chance < LEAST_CHANCE || !draft.push(guess.token) {
                break;
            }
        }
    }
}

impl Drafter for PromptLookup {
    fn guess(&mut self, draft: &mut Draft<'_>) -> Option<Guess> {
        let (tokens, guesses) = (draft.tokens(), draft.guesses());
        // A copy that reaches the end of the text goes on to copy itself.
        let continued = self.repetition.filter(|it| tokens[it.next..].starts_with(guesses));
        let Repetition { len, next } = match continued {
            Some(it) => Repetition { len: it.len + guesses.len(), next: it.next + guesses.len() },
            None if guesses.is_empty() => return None,
            None => longest_repetition(tokens)?,
        };
        Some(Guess::new(tokens[next], self.rates[rate_index(len)]))
    }
}

fn rate_index(len: usize) -> usize {
    len.min(FIRST_RATES.len()) - 1
}

/// Of equally long ones, the latest.
fn longest_repetition(tokens: &[u32]) -> Option<Repetition> {
    let (last, mut earlier) = tokens.split_last()?;
    let mut best: Option<Repetition> = None;
    while let Some(end) = earlier.iter().rposition(|token| token == last) {
        let pairs = tokens[..=end].iter().rev().zip(tokens.iter().rev());
        let len = pairs.take(LONG_ENOUGH).take_while(|(a, b)| a == b).count();
        if best.is_none_or(|best| len > best.len) {
            best = Some(Repetition { len, next: end + 1 });
        }
        if len == LONG_ENOUGH {
            break;
        }
        earlier = &earlier[..end];
    }
    best
}

#[cfg(test)]
mod tests {
    use quernel_engine::ModelFile;

    use super::super::drafter::{Limits, MOST_GUESSES};
    use super::*;
    use crate::generate::chooser::Chooser;
    use crate::{GenerateOptions, Tokenizer};

    fn guesses_after(tokens: &[u32]) -> Vec<u32> {
        let mut lookup = PromptLookup::new();
        (1..=tokens.len()).for_each(|len| lookup.observe(&tokens[..len]));
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/lfm2.gguf");
        let tokenizer = &Tokenizer::from_file(&ModelFile::open(path).unwrap()).unwrap();
        let limits =
            Limits { tokenizer, vocab_size: 9999, most_guesses: MOST_GUESSES, generated: 1, remaining: 99 };
        let mut chooser = Chooser::new(&GenerateOptions::default(), 0, false).unwrap();
        let mut tokens = tokens.to_vec();
        let mut draft = Draft::new(&mut tokens, &mut chooser, limits);
        lookup.extend(&mut draft);
        draft.guesses().to_vec()
    }

    #[test]
    fn the_longest_repetition_wins_and_then_the_latest() {
        assert_eq!(longest_repetition(&[1, 2, 3, 9, 2, 4, 1, 2]), Some(Repetition { len: 2, next: 2 }));
        assert_eq!(longest_repetition(&[2, 3, 2, 4, 2]), Some(Repetition { len: 1, next: 3 }));
        assert_eq!(longest_repetition(&[1, 2, 3]), None);
    }

    #[test]
    fn a_copy_is_guessed_in_full_and_a_coincidence_not_at_all() {
        let copy: Vec<u32> = (0..40).chain(0..12).collect();
        assert_eq!(guesses_after(&copy), [12, 13, 14, 15, 16, 17, 18]);
        assert_eq!(guesses_after(&[5, 6, 7, 8, 5]), [0; 0]);
    }

    #[test]
    fn a_short_period_is_continued_past_the_end() {
        assert_eq!(guesses_after(&[1, 2, 3].repeat(6)), [1, 2, 3, 1, 2, 3, 1]);
    }

    #[test]
    fn guessing_backs_off_while_it_fails_and_returns_when_it_would_not() {
        let phrase = [1, 2, 3, 4];
        let endings = |count: u32| (100..100 + count).flat_map(|ending| phrase.into_iter().chain([ending]));
        let text = |failures, successes: u32| -> Vec<u32> {
            let copies = (1..=successes).flat_map(|n| (1000 * n..1000 * n + 5).cycle().take(10));
            endings(failures).chain(copies).chain(phrase).collect()
        };
        assert_ne!(guesses_after(&text(1, 0)), [0; 0]);
        assert_eq!(guesses_after(&text(8, 0)), [0; 0]);
        assert_ne!(guesses_after(&text(8, 4)), [0; 0]);
    }
}
