//! Runs a model on some text, to learn which of its columns matter.

mod statistics;

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, PoisonError};

use quernel_engine::{ContextOptions, Error, Model, Sequence, Workspace};
use quernel_text::{ChatOptions, ChatTemplate, Message, Sampler, Sampling, Tokenizer};

pub(crate) use self::statistics::Statistics;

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
    let options = ContextOptions::default().size(WINDOW_TOKENS.min(model.trained_context()));
    let mut run = Run { sequence: model.sequence(&options)?, workspace: model.workspace(&options)? };
    let statistics = Arc::new(Mutex::new(Statistics::default()));
    let shared = Arc::clone(&statistics);
    run.workspace.observe(Box::new(move |matrix, row| {
        shared.lock().unwrap_or_else(PoisonError::into_inner).record(matrix, row);
    }));
    match text {
        Some(text) => read(&mut run, &Tokenizer::from_file(model.file())?, text, progress)?,
        None => write(&mut run, model, progress)?,
    }
    Ok(std::mem::take(&mut statistics.lock().unwrap_or_else(PoisonError::into_inner)))
}

fn report(progress: Progress<'_>, done: usize, total: usize) -> Result<(), Error> {
    if progress(done, total).is_break() { Err(Error::Cancelled) } else { Ok(()) }
}

struct Run {
    sequence: Sequence,
    workspace: Workspace,
}

impl Run {
    /// Asks for every position's logits, since otherwise the last layer would skip most tokens.
    fn feed(&mut self, tokens: &[u32]) -> Result<(), Error> {
        self.sequence.push_each(tokens)?;
        self.workspace.evaluate(&mut self.sequence, |_| Ok(()))
    }
}

fn read(run: &mut Run, tokenizer: &Tokenizer, text: &str, progress: Progress<'_>) -> Result<(), Error> {
    let bos = tokenizer.wanted_bos().filter(|_| run.sequence.capacity() > 1);
    let tokens = tokenizer.encode(text);
    if tokens.is_empty() {
        return Err(Error::EmptyInput);
    }
    let all: Vec<_> = tokens.chunks(run.sequence.capacity() - bos.iter().len()).collect();
    let count = WINDOWS.min(all.len());
    let windows: Vec<_> = (0..count).map(|k| [bos.as_slice(), all[k * all.len() / count]].concat()).collect();
    let (mut done, total) = (0, windows.iter().map(Vec::len).sum());
    for window in windows {
        run.sequence.rewind(0);
        for tokens in window.chunks(STEP_TOKENS) {
            run.feed(tokens)?;
            done += tokens.len();
            report(progress, done, total)?;
        }
    }
    Ok(())
}

fn write(run: &mut Run, model: &Model, progress: Progress<'_>) -> Result<(), Error> {
    let (tokenizer, template) =
        (Tokenizer::from_file(model.file()).ok(), ChatTemplate::from_file(model.file()).ok());
    let mut sampler = Sampler::new(&Sampling::default().temperature(1.0).top_p(1.0).min_p(0.0).seed(0))?;
    for (index, &(text, is_question)) in PROMPTS.iter().enumerate() {
        let template = template.as_ref().filter(|_| is_question);
        let prompt = tokenizer.as_ref().and_then(|tokenizer| encode(tokenizer, template, text));
        // Without a tokenizer, any token will start the model off.
        let mut prompt = prompt.unwrap_or_else(|| vec![(index % model.vocab_size()) as u32]);
        prompt.truncate(run.sequence.capacity());
        let mut token = prompt.pop().ok_or(Error::EmptyInput)?;
        run.sequence.rewind(0);
        if !prompt.is_empty() {
            run.feed(&prompt)?;
        }
        for step in 1..=GENERATED_TOKENS.min(run.sequence.capacity() - prompt.len()) {
            run.feed(&[token])?;
            token = sampler.sample(run.workspace.only_logits(), &[])?;
            report(progress, index * GENERATED_TOKENS + step, PROMPTS.len() * GENERATED_TOKENS)?;
        }
    }
    Ok(())
}

fn encode(tokenizer: &Tokenizer, template: Option<&ChatTemplate>, text: &str) -> Option<Vec<u32>> {
    let asked =
        template.and_then(|it| it.encode(tokenizer, &[Message::user(text)], ChatOptions::default()).ok());
    let bos = tokenizer.wanted_bos();
    Some(asked.unwrap_or_else(|| bos.into_iter().chain(tokenizer.encode(text)).collect()))
        .filter(|ids| !ids.is_empty())
}
