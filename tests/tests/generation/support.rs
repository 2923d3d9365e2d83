//! The tiny models, and what a generation leaves behind.

use quernel::{
    Context, GenerateOptions, LoadOptions, Model, PoolOptions, Recipe, Sampling, StopReason, TokenCounts,
};
pub use quernel_tests::ARCHITECTURES;
use quernel_tests::Parts;

pub fn model(architecture: &str) -> Model {
    edited_model(architecture, |_| {})
}

/// A model that runs on the caller's thread alone.
pub fn edited_model(architecture: &str, edit: impl FnOnce(&mut Parts)) -> Model {
    let mut parts = Parts::of(architecture, Recipe::F16);
    edit(&mut parts);
    let mut options = LoadOptions::default();
    options.pool = PoolOptions::default().threads(1);
    parts.load(&options).unwrap()
}

pub fn context(model: &Model, size: usize) -> Context {
    quernel_tests::context(model, size, 64)
}

pub fn greedy(max_tokens: usize) -> GenerateOptions {
    let mut options = GenerateOptions::default();
    options.sampling = Sampling::greedy();
    options.max_tokens = Some(max_tokens);
    options
}

/// All that a caller can see of a generation, except for its counts.
#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub pieces: Vec<String>,
    pub tokens: Vec<u32>,
    pub stop_reason: Option<StopReason>,
    pub held: Vec<u32>,
}

/// Takes at most so many pieces.
pub fn generate_some(
    context: &mut Context,
    prompt: &[u32],
    options: &GenerateOptions,
    most_pieces: usize,
) -> (Outcome, TokenCounts) {
    let mut generation = context.generate(prompt, options).unwrap();
    let pieces = std::iter::from_fn(|| generation.next_text().unwrap().map(String::from));
    let pieces = pieces.take(most_pieces).collect();
    let (tokens, stop_reason, counts) =
        (generation.tokens().to_vec(), generation.stop_reason(), generation.counts());
    drop(generation);
    (Outcome { pieces, tokens, stop_reason, held: context.tokens().to_vec() }, counts)
}

pub fn generate(context: &mut Context, prompt: &[u32], options: &GenerateOptions) -> Outcome {
    generate_some(context, prompt, options, usize::MAX).0
}

/// A prompt after which greedy generation soon repeats itself, so that long drafts are accepted.
pub fn looping_prompt(model: &Model) -> Vec<u32> {
    let mut context = context(model, 256);
    let loops = |prompt: &Vec<u32>| {
        let (outcome, counts) = generate_some(&mut context, prompt, &greedy(48), usize::MAX);
        outcome.stop_reason == Some(StopReason::Length) && counts.accepted >= 12 && outcome.pieces.len() > 24
    };
    (1..250).map(|token| vec![token; 6]).find(loops).expect("some prompt leads into a loop")
}
