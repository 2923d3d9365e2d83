//! When a speculator guesses, on a simulated machine: a bare decoder, a scripted model and a clock of our own.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use quernel::{Decoder, Draft, Drafter, Guess, Speculator};
use quernel_tests::tokens;

use crate::support::{greedy, model};

/// What steps of 1 to 8 tokens cost where memory is the limit, and where arithmetic is.
const MEMORY_BOUND: [f64; 8] = [1.0, 1.1, 1.25, 1.4, 1.6, 1.75, 1.9, 2.1];
const COMPUTE_BOUND: [f64; 8] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0];

/// Counts plain steps.
#[derive(Clone, Default)]
struct Clock(Arc<AtomicU64>);

impl Clock {
    fn pass(&self, steps: f64) {
        self.0.fetch_add((steps * 1e6) as u64, Relaxed);
    }

    fn now(&self) -> f64 {
        self.0.load(Relaxed) as f64 / 1e6
    }
}

#[derive(Clone)]
struct Scene {
    steps: [f64; 8],
    guess_cost: f64,
    prompt: usize,
    reply: usize,
    /// The tokens that each later turn adds before its reply.
    turns: &'static [usize],
    /// The positions at which other programs leave it so few cores that no guess pays.
    contended: Range<usize>,
    /// The text repeats after so many tokens.
    period: usize,
    /// The positions at which the drafter is right, but for one in six. It is always confident.
    good: Range<usize>,
    /// The drafter's first work takes so much longer.
    stall: f64,
}

const USUAL: Scene = Scene {
    steps: MEMORY_BOUND,
    guess_cost: 0.1,
    prompt: 30,
    reply: 200,
    turns: &[],
    contended: 0..0,
    period: 40_000,
    good: 0..usize::MAX,
    stall: 0.0,
};

struct Scripted {
    scene: Scene,
    clock: Clock,
    luck: Vec<u32>,
    read: usize,
}

impl Drafter for Scripted {
    fn guess(&mut self, draft: &mut Draft<'_>) -> Option<Guess> {
        self.read(draft.tokens(), usize::MAX);
        let position = draft.tokens().len();
        let is_right = self.scene.good.contains(&position) && self.luck[position] >= 256 / 6;
        // Some wrong guesses are not even tokens.
        let wrong = if position.is_multiple_of(5) { u32::MAX } else { 999 };
        Some(Guess::new(if is_right { self.scene.token(position) } else { wrong }, 0.8))
    }

    fn unread(&mut self, tokens: &[u32]) -> usize {
        self.read = self.read.min(tokens.len() - 1);
        // As a draft model does, it skips to the end of a long text.
        if tokens.len() - self.read > 384 {
            self.read = tokens.len() - 256;
        }
        tokens.len() - self.read
    }

    fn read(&mut self, tokens: &[u32], count: usize) {
        let count = count.min(self.unread(tokens));
        assert!(count <= 64, "it could not be cancelled for {count} tokens");
        self.read += count;
        self.clock
            .pass(self.scene.guess_cost * (0.8 + 0.2 * count as f64) + std::mem::take(&mut self.scene.stall));
    }

    fn skip(&mut self, tokens: &[u32], keep: usize) {
        self.read = self.read.max(tokens.len().saturating_sub(keep));
    }
}

impl Scene {
    fn token(&self, position: usize) -> u32 {
        1000 + (position % self.period) as u32
    }

    /// For each reply, how long after its first token each one came. It is not told when they will end.
    fn play(&self) -> Vec<Vec<f64>> {
        let (model, clock) = (model("llama"), Clock::default());
        let (tokenizer, shared) = (model.tokenizer().unwrap(), clock.clone());
        let drafter = Scripted { scene: self.clone(), clock: clock.clone(), luck: tokens(1, 9999), read: 0 };
        let mut speculator =
            Speculator::with_clock(drafter, move || Duration::from_secs_f64(shared.now() / 25.0));
        let mut len = 0;
        let reply = |added: &usize| {
            let (prompt, start, mut times) = (len + added, clock.now(), Vec::new());
            len = prompt + self.reply;
            let text: Vec<u32> = (0..len).map(|position| self.token(position)).collect();
            let mut decoder = Decoder::continuation(text[..prompt].to_vec(), 9999, &greedy(9999)).unwrap();
            let mut logits = vec![0.0; 1016 + len];
            while times.len() < self.reply {
                let (tokens, wanted) = decoder.propose_with(tokenizer, &mut speculator).unwrap();
                let end = tokens.len();
                if times.is_empty() {
                    assert_eq!(clock.now(), start, "the first token waited for the drafter");
                } else if self.contended.contains(&end) {
                    clock.pass(COMPUTE_BOUND[wanted - 1].powf(1.2));
                } else {
                    clock.pass(self.steps[wanted - 1]);
                }
                for token in (end + 1 - wanted..=end).map(|position| self.token(position) as usize) {
                    logits[token] = 1.0;
                    decoder.accept(&logits).unwrap();
                    logits[token] = 0.0;
                }
                speculator.end_step();
                while decoder.next_text(tokenizer).is_some() {}
                times.resize(decoder.tokens().len().min(self.reply), clock.now() - start);
            }
            assert_eq!(decoder.tokens()[..self.reply], text[prompt..]);
            times
        };
        [self.prompt].iter().chain(self.turns).map(reply).collect()
    }

    /// How many times as fast as without drafting the last reply is, after its first token.
    fn speedup(&self) -> f64 {
        (self.reply - 1) as f64 / self.play().last().unwrap()[self.reply - 1]
    }

    /// Wherever a reply had ended, it would have lost no more than so many steps and 4%.
    #[track_caller]
    fn assert_loses_at_most(&self, steps: f64) {
        for (turn, times) in self.play().iter().enumerate() {
            for (plain, &time) in times.iter().enumerate() {
                let most = steps + 1.04 * plain as f64;
                assert!(time <= most, "prompt {}, turn {turn}: {time} steps for {plain}", self.prompt);
            }
        }
    }

    #[track_caller]
    fn assert_speedup(&self, least: f64) {
        let speedup = self.speedup();
        assert!(speedup >= least, "{speedup}");
    }
}

#[test]
fn a_good_drafter_pays_even_after_a_long_prompt_or_a_stall() {
    USUAL.assert_speedup(1.6);
    Scene { prompt: 1000, ..USUAL }.assert_speedup(1.6);
    Scene { stall: 0.4, ..USUAL }.assert_speedup(1.6);
    Scene { stall: 3.0, reply: 1000, ..USUAL }.assert_speedup(1.3);
}

#[test]
fn a_drafter_that_cannot_pay_costs_almost_nothing() {
    for (reply, least) in [(128, 0.95), (1500, 0.98)] {
        Scene { reply, good: 0..0, ..USUAL }.assert_speedup(least);
        Scene { reply, guess_cost: 1.0, ..USUAL }.assert_speedup(least);
        Scene { reply, steps: COMPUTE_BOUND, ..USUAL }.assert_speedup(least);
    }
}

#[test]
fn a_short_reply_does_not_wait_for_a_long_prompt_to_be_read() {
    for prompt in [10, 60, 100, 250, 380, 1000] {
        let scene = Scene { prompt, reply: 60, ..USUAL };
        scene.assert_loses_at_most(2.5);
        Scene { reply: 11, ..scene.clone() }.assert_speedup(1.0);
        // It also takes some wrong guesses to find this one out.
        Scene { good: 0..0, ..scene }.assert_loses_at_most(5.0);
    }
}

#[test]
fn a_trial_ends_with_its_reply() {
    for reply in 3..=60 {
        let replies = Scene { reply, turns: &[300], good: 0..0, ..USUAL }.play();
        let lost: f64 = replies.iter().map(|times| times[reply - 1] - (reply - 1) as f64).sum();
        assert!(lost < 8.0, "replies of {reply} lost {lost} steps");
    }
}

#[test]
fn a_drafter_that_becomes_good_is_found_again_within_a_chat() {
    for (guess_cost, least) in [(0.1, 1.6), (0.2, 1.3)] {
        let scene = Scene { guess_cost, good: 200..usize::MAX, reply: 150, ..USUAL };
        Scene { turns: &[30; 3], ..scene.clone() }.assert_speedup(least);
        Scene { turns: &[500; 3], ..scene }.assert_speedup(least - 0.1);
    }
}

#[test]
fn steps_that_were_slow_for_a_while_are_timed_again() {
    for contended in [0..180, 100..330] {
        let scene = Scene { contended, reply: 150, turns: &[30; 3], ..USUAL };
        scene.assert_speedup(1.6);
        Scene { period: 20, ..scene.clone() }.assert_speedup(3.0);
        Scene { period: 20, guess_cost: 1.0, ..scene }.assert_speedup(3.0);
    }
}

#[test]
fn prompt_lookup_guesses_for_free_beside_any_drafter() {
    // Eight tokens for 2.1 steps is the most that there is to gain.
    Scene { period: 20, ..USUAL }.assert_speedup(3.2);
    Scene { period: 20, guess_cost: 1.0, ..USUAL }.assert_speedup(3.0);
}
