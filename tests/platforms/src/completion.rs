//! A seeded completion, which has to be the same with and without std.

use quernel_engine::{ContextOptions, Error};
use quernel_text::{Decoder, GenerateOptions, Sampling, Tokenizer};

const PROMPT: &str = "The naïve sky is blue, 42 times. The naïve sky";
const CONTEXT_SIZE: usize = 128;

/// Hot, so that the seed decides most tokens.
fn options() -> GenerateOptions {
    GenerateOptions::default().sampling(Sampling::default().temperature(1.5).seed(7)).max_tokens(32)
}

/// The generated tokens and their text, on one line, by way of a context.
#[cfg(feature = "runtime")]
pub fn by_context(model: &quernel::Model) -> Result<String, Error> {
    let mut context = model.context(&ContextOptions::default().size(CONTEXT_SIZE))?;
    let mut generation = context.complete(PROMPT, &options())?;
    let text = generation.remaining_text()?;
    Ok(line(generation.tokens(), &text))
}

/// The same line, by way of a tokenizer, a decoder and the engine.
pub fn by_decoder(model: &quernel_engine::Model) -> Result<String, Error> {
    let sizes = ContextOptions::default().size(CONTEXT_SIZE);
    let (mut sequence, mut workspace) = (model.sequence(&sizes)?, model.workspace(&sizes)?);
    let tokenizer = Tokenizer::from_file(model.file())?;
    let prompt = tokenizer.wanted_bos().into_iter().chain(tokenizer.encode(PROMPT)).collect();
    let mut decoder = Decoder::continuation(prompt, CONTEXT_SIZE, &options())?;
    let mut text = String::new();
    while let Some((tokens, wanted)) = decoder.propose(&tokenizer) {
        sequence.set_tokens(tokens, wanted)?;
        workspace.evaluate(&mut sequence, |logits| Ok(decoder.accept(logits)?))?;
        while let Some(piece) = decoder.next_text(&tokenizer) {
            text.push_str(piece);
        }
    }
    Ok(line(decoder.tokens(), &text))
}

fn line(tokens: &[u32], text: &str) -> String {
    format!("{tokens:?} {text:?}")
}
