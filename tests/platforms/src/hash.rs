//! Hashes of logits and of weights.

use quernel_engine::{CacheType, ContextOptions, EmbedOptions, Error};

const START: u64 = 0xcbf2_9ce4_8422_2325;

/// FNV-1a, but a word at a time.
fn mix(hash: u64, word: u32) -> u64 {
    (hash ^ u64::from(word)).wrapping_mul(0x100_0000_01b3)
}

fn mix_logits(hash: u64, logits: &[f32]) -> u64 {
    logits.iter().map(|logit| logit.to_bits()).fold(hash, mix)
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
    /// The type of the KV caches.
    pub cache_type: CacheType,
}

impl Run {
    fn tokens(self, vocab_size: usize) -> Vec<u32> {
        (0..self.prompt + self.steps).map(|at| (at * 7919 % vocab_size) as u32).collect()
    }

    /// The hash of the logits, and the time by `clock` that the quickest step took.
    #[cfg(feature = "runtime")]
    pub fn hash(self, model: &quernel::Model, clock: fn() -> f64) -> Result<(u64, f64), Error> {
        let (Self { first, prompt, .. }, tokens) = (self, self.tokens(model.vocab_size()));
        let mut context =
            model.context(&ContextOptions::default().size(tokens.len()).cache_type(self.cache_type))?;
        let (mut hash, mut quickest) = (START, f64::INFINITY);
        let mut add = |logits: &[f32]| hash = mix_logits(hash, logits);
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

    /// That hash for a decoder. An encoder is loaded again from `bytes`, since only the engine scores token ids.
    #[cfg(feature = "runtime")]
    pub fn hash_any(
        self,
        model: &quernel::Model,
        bytes: impl FnOnce() -> crate::Result<Vec<u8>>,
        options: &quernel::LoadOptions,
        clock: fn() -> f64,
    ) -> crate::Result<(u64, f64)> {
        if model.check_is_decoder().is_ok() {
            return Ok(self.hash(model, clock)?);
        }
        let file = quernel_engine::ModelFile::from_bytes(bytes()?)?;
        let model = quernel_engine::Model::load_on(file, options, model.pool())?;
        Ok((self.hash_in_steps(&model)?, f64::INFINITY))
    }

    /// The same hash, from the engine's own sequence and workspace. An encoder has only this one.
    pub fn hash_in_steps(self, model: &quernel_engine::Model) -> Result<u64, Error> {
        if model.check_is_decoder().is_err() {
            return self.hash_encoded(model);
        }
        let (Self { first, prompt, .. }, tokens) = (self, self.tokens(model.vocab_size()));
        let options = ContextOptions::default().size(tokens.len()).cache_type(self.cache_type);
        let (mut sequence, mut workspace) = (model.sequence(&options)?, model.workspace(&options)?);
        let mut hash = START;
        for len in prompt..=tokens.len() {
            sequence.set_tokens(&tokens[..len], if len == prompt { prompt - first } else { 1 })?;
            workspace.evaluate(&mut sequence, |logits| {
                hash = mix_logits(hash, logits);
                Ok(())
            })?;
        }
        Ok(hash)
    }

    /// The prompt is one text and the steps are another. A cross-encoder gets each as a pair, parted at `first`.
    fn hash_encoded(self, model: &quernel_engine::Model) -> Result<u64, Error> {
        let (mut embedder, tokens) =
            (model.embedder(&EmbedOptions::default())?, self.tokens(model.vocab_size()));
        let texts: [_; 2] = tokens.split_at(self.prompt).into();
        let results = match model.file().tensor("cls.output.weight") {
            Some(_) => embedder.score(&texts.map(|text| text.split_at(self.first.min(text.len())).into()))?,
            None => embedder.embed(&texts)?.concat(),
        };
        Ok(mix_logits(START, &results))
    }
}

/// The hash of the tensors' data, a byte to a word, in the order of their names.
#[cfg(feature = "runtime")]
pub fn weights(file: &quernel::ModelFile) -> u64 {
    let mut tensors: Vec<_> = file.tensors().iter().collect();
    tensors.sort_by_key(|tensor| tensor.name());
    tensors.iter().flat_map(|tensor| tensor.data()).fold(START, |hash, &byte| mix(hash, byte.into()))
}

/// The hash of a saved state of each cache type, which has a snapshot, and more than one piece of each KV cache.
pub fn state(model: &quernel_engine::Model) -> Result<u64, Error> {
    let mut hash = START;
    for &cache_type in CacheType::ALL {
        let tokens = Run { first: 0, prompt: 131, steps: 0, cache_type }.tokens(model.vocab_size());
        let options = ContextOptions::default().size(1024).batch(64).cache_type(cache_type);
        let (mut sequence, mut workspace) = (model.sequence(&options)?, model.workspace(&options)?);
        sequence.set_prompt(&tokens[..100])?;
        workspace.evaluate(&mut sequence, |_| Ok(()))?;
        sequence.push(&tokens[100..])?;
        workspace.evaluate(&mut sequence, |_| Ok(()))?;
        sequence.save("", |bytes| {
            hash = bytes.iter().fold(hash, |hash, &byte| mix(hash, byte.into()));
            Ok::<_, Error>(())
        })?;
    }
    Ok(hash)
}
