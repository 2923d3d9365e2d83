//! Runs a model on some text, to learn which of its columns matter.

use std::ops::ControlFlow;

use super::Statistics;
use crate::{ChatOptions, Context, ContextOptions, Error, Message, Model, Sampler, Sampling};

/// Of a long text, so many windows are read, spread evenly over it.
const WINDOWS: usize = 8;
const WINDOW_TOKENS: usize = 512;
/// Tokens between one report of progress and the next.
const STEP_TOKENS: usize = 64;

/// What the model is asked, or else made to continue, when there is no text.
const PROMPTS: [(&str, bool); 8] = [
    ("Explain how vaccines work.", true),
    ("The history of the city begins in", false),
    ("Write a Python function that merges two sorted lists.", true),
    ("She opened the door and", false),
    ("A train covers 150 km in 2 hours. How far does it go in 45 minutes?", true),
    ("Officials said on Tuesday that", false),
    ("Écris une courte lettre à un ami.", true),
    ("# Installation\n\n", false),
];
const GENERATED_TOKENS: usize = 96;

type Progress<'a> = &'a dyn Fn(usize, usize) -> ControlFlow<()>;

/// The inputs of each matrix on `text`, or else on text that the model writes. The same on every machine.
pub(crate) fn calibrate(
    model: &Model,
    text: Option<&str>,
    progress: Progress<'_>,
) -> Result<Statistics, Error> {
    let size = WINDOW_TOKENS.min(model.trained_context());
    let mut context = model.context(&ContextOptions { size: Some(size), ..Default::default() })?;
    context.start_recording();
    match text {
        Some(text) => read(&mut context, text, progress)?,
        None => write(&mut context, progress)?,
    }
    Ok(context.finish_recording())
}

fn report(progress: Progress<'_>, done: usize, total: usize) -> Result<(), Error> {
    if progress(done, total).is_break() { Err(Error::Cancelled) } else { Ok(()) }
}

/// Asks for every position's logits, since otherwise the last layer would skip most tokens.
fn feed(context: &mut Context, tokens: &[u32]) -> Result<(), Error> {
    context.evaluate_each(tokens, |_, _| {})
}

fn read(context: &mut Context, text: &str, progress: Progress<'_>) -> Result<(), Error> {
    let model = context.model().clone();
    let tokenizer = model.tokenizer()?;
    let bos = tokenizer.wanted_bos().filter(|_| context.capacity() > 1);
    let tokens = tokenizer.encode(text);
    if tokens.is_empty() {
        return Err(Error::EmptyInput);
    }
    let all: Vec<_> = tokens.chunks(context.capacity() - bos.iter().len()).collect();
    let count = WINDOWS.min(all.len());
    let windows: Vec<_> = (0..count).map(|k| [bos.as_slice(), all[k * all.len() / count]].concat()).collect();
    let (mut done, total) = (0, windows.iter().map(Vec::len).sum());
    for window in windows {
        context.rewind(0);
        for tokens in window.chunks(STEP_TOKENS) {
            feed(context, tokens)?;
            done += tokens.len();
            report(progress, done, total)?;
        }
    }
    Ok(())
}

fn write(context: &mut Context, progress: Progress<'_>) -> Result<(), Error> {
    let model = context.model().clone();
    let sampling = Sampling { temperature: 1.0, top_p: 1.0, min_p: 0.0, seed: Some(0), ..Default::default() };
    let mut sampler = Sampler::new(&sampling)?;
    for (index, &(text, is_question)) in PROMPTS.iter().enumerate() {
        // Without a tokenizer, any token will start the model off.
        let mut prompt =
            encode(&model, text, is_question).unwrap_or_else(|| vec![(index % model.vocab_size()) as u32]);
        prompt.truncate(context.capacity());
        let mut token = prompt.pop().ok_or(Error::EmptyInput)?;
        context.rewind(0);
        if !prompt.is_empty() {
            feed(context, &prompt)?;
        }
        for step in 1..=GENERATED_TOKENS.min(context.capacity() - prompt.len()) {
            token = sampler.sample(context.evaluate(&[token])?, &[])?;
            report(progress, index * GENERATED_TOKENS + step, PROMPTS.len() * GENERATED_TOKENS)?;
        }
    }
    Ok(())
}

fn encode(model: &Model, text: &str, is_question: bool) -> Option<Vec<u32>> {
    let tokenizer = model.tokenizer().ok()?;
    let template = model.chat_template().ok().filter(|_| is_question);
    let asked =
        template.and_then(|it| it.encode(tokenizer, &[Message::user(text)], ChatOptions::default()).ok());
    let bos = tokenizer.wanted_bos();
    Some(asked.unwrap_or_else(|| bos.into_iter().chain(tokenizer.encode(text)).collect()))
        .filter(|ids| !ids.is_empty())
}
