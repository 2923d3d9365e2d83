//! Hashes of logits and of weights.

use quernel::{ContextOptions, Error, Model, ModelFile};

const START: u64 = 0xcbf2_9ce4_8422_2325;

/// FNV-1a, but a word at a time.
fn mix(hash: u64, word: u32) -> u64 {
    (hash ^ u64::from(word)).wrapping_mul(0x100_0000_01b3)
}

/// Which tokens are evaluated, and how.
#[derive(Clone, Copy)]
pub struct Run {
    /// The first position whose logits are hashed. It is within the prompt.
    pub first: usize,
    /// Tokens that are read in batches.
    pub prompt: usize,
    /// Tokens that follow one at a time.
    pub steps: usize,
}

impl Run {
    /// The hash of the logits, and the time by `clock` that the quickest step took.
    pub fn hash(self, model: &Model, clock: fn() -> f64) -> Result<(u64, f64), Error> {
        let Self { first, prompt, steps } = self;
        let tokens: Vec<u32> =
            (0..prompt + steps).map(|at| (at * 7919 % model.vocab_size()) as u32).collect();
        let mut options = ContextOptions::default();
        options.size = Some(tokens.len());
        let mut context = model.context(&options)?;
        let (mut hash, mut quickest) = (START, f64::INFINITY);
        let mut add = |logits: &[f32]| hash = logits.iter().map(|logit| logit.to_bits()).fold(hash, mix);
        if first > 0 {
            context.evaluate(&tokens[..first])?;
        }
        context.evaluate_each(&tokens[first..prompt], |_, logits| add(logits))?;
        for token in tokens[prompt..].chunks(1) {
            let start = clock();
            let logits = context.evaluate(token)?;
            quickest = quickest.min(clock() - start);
            add(logits);
        }
        Ok((hash, quickest))
    }
}

/// The hash of the tensors' data, a byte to a word, in the order of their names.
pub fn weights(file: &ModelFile) -> u64 {
    let mut tensors: Vec<_> = file.tensors().iter().collect();
    tensors.sort_by_key(|tensor| tensor.name());
    tensors.iter().flat_map(|tensor| tensor.data()).fold(START, |hash, &byte| mix(hash, byte.into()))
}
