//! From a model's bytes and a prompt to text. It knows nothing of the board, and the build script runs it too.

use alloc::vec::Vec;

use quernel_engine::{ContextOptions, Error, LoadOptions, Model, ModelFile, Sequence, Workspace};
use quernel_text::{Decoder, GenerateOptions, Sampling, Tokenizer};

/// What to generate.
pub struct Request<'a> {
    /// A GGUF file. The weights are read where they lie.
    pub model: &'static [u8],
    /// A chat as its template writes it, or else plain text to continue.
    pub prompt: &'a str,
    pub is_chat: bool,
    pub seed: u64,
    pub max_tokens: usize,
}

impl Request<'_> {
    /// The prompt's tokens, after BOS if the model wants one.
    pub fn tokens(&self, tokenizer: &Tokenizer) -> Vec<u32> {
        let encode = if self.is_chat { Tokenizer::encode_with_controls } else { Tokenizer::encode };
        let mut tokens = encode(tokenizer, self.prompt);
        if let Some(bos) = tokenizer.wanted_bos().filter(|bos| tokens.first() != Some(bos)) {
            tokens.insert(0, bos);
        }
        tokens
    }
}

/// An answer in progress.
pub struct Answer {
    pub tokenizer: Tokenizer,
    pub decoder: Decoder,
    pub sequence: Sequence,
    workspace: Workspace,
}

impl Answer {
    /// Loads the model, with a KV cache that just holds the prompt and the answer.
    pub fn start(request: &Request<'_>) -> Result<Self, Error> {
        let model = Model::load(ModelFile::from_static(request.model)?, &LoadOptions::default())?;
        model.check_is_decoder()?;
        let tokenizer = Tokenizer::from_file(model.file())?;
        let prompt = request.tokens(&tokenizer);

        // One token at a step takes the least memory, and leaves no room for drafting.
        let capacity = prompt.len().saturating_add(request.max_tokens);
        let sizes = ContextOptions::default().size(capacity).batch(1);
        let (sequence, workspace) = (model.sequence(&sizes)?, model.workspace(&sizes)?);

        let sampling = Sampling::from_file(model.file()).unwrap_or_default().seed(request.seed);
        let options =
            GenerateOptions::default().sampling(sampling).max_tokens(request.max_tokens).draft(false);
        let start = if request.is_chat { Decoder::answer } else { Decoder::continuation };
        Ok(Self { tokenizer, decoder: start(prompt, capacity, &options)?, sequence, workspace })
    }

    /// Generates to the end, and hands `show` the text as it comes.
    pub fn generate(&mut self, mut show: impl FnMut(&str)) -> Result<(), Error> {
        let Self { tokenizer, decoder, sequence, workspace } = self;
        while let Some((tokens, wanted)) = decoder.propose(tokenizer) {
            sequence.set_tokens(tokens, wanted)?;
            workspace.evaluate(sequence, |logits| Ok(decoder.accept(logits)?))?;
            while let Some(text) = decoder.next_text(tokenizer) {
                show(text);
            }
        }
        Ok(())
    }
}
