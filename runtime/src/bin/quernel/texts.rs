//! The texts that `embed` and `rerank` go through, with a line of output for each.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use quernel::{CacheType, EmbedOptions, Embedder, Error, Model, Pooling};

use crate::engine::Engine;
use crate::failure::{Failure, Result, failed};
use crate::input::{self, DASH, Input, Limit, Line, Lines, Source};
use crate::output;
use crate::text::PreTokenizer;

/// Lines are read so many at a time, which fill a few steps even if they are single words.
const LINES: usize = 256;

#[derive(clap::Args)]
pub struct Texts {
    /// The texts [default: the lines of standard input]
    #[arg(value_name = "TEXT")]
    texts: Vec<String>,
    /// Read a text from each line of a file, or of standard input for -
    #[arg(short, long, conflicts_with = "texts")]
    file: Option<PathBuf>,
    /// Cut the end off a text that is too long, where that would be an error
    #[arg(long)]
    truncate: bool,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    pre_tokenizer: PreTokenizer,
    #[command(flatten)]
    engine: Engine,
}

#[derive(clap::Args)]
pub struct VectorArgs {
    /// Which hidden states make up an embedding [default: as the model says]
    #[arg(long, value_name = "WHICH", ignore_case = true, value_parser = pooling())]
    pooling: Option<Pooling>,
    /// Scale each embedding to a length of 1 [default: as the model says, or else yes]
    #[arg(long, overrides_with = "no_normalize")]
    normalize: bool,
    /// Leave each embedding its own length
    #[arg(long, overrides_with = "normalize")]
    no_normalize: bool,
}

impl VectorArgs {
    pub fn apply(&self, options: &mut EmbedOptions) {
        options.pooling = self.pooling;
        options.normalize = (self.normalize || self.no_normalize).then_some(self.normalize);
    }
}

fn pooling() -> impl TypedValueParser<Value = Pooling> {
    PossibleValuesParser::new(["mean", "cls", "last"]).map(|name| match &*name.to_lowercase() {
        "mean" => Pooling::Mean,
        "cls" => Pooling::First,
        _ => Pooling::Last,
    })
}

pub fn warn_if_no_pooler(model: &Model) {
    let has = |name| model.file().tensor(name).is_some();
    if model.architecture() == "bert" && has("cls.output.weight") && !has("cls.weight") {
        output::warning(
            "the file lacks BERT's pooler, which llama.cpp's converter drops, so its scores are not the model's own; \
             give the Hugging Face folder or id instead",
        );
    }
}

pub struct Job<'a> {
    pub model: Model,
    embedder: Embedder,
    args: &'a Texts,
    source: Source,
}

impl Texts {
    /// Loads the model, with the options that `adjust` leaves.
    pub fn open(&self, model: &Path, adjust: impl FnOnce(&mut EmbedOptions)) -> Result<Job<'_>> {
        if self.engine.cache_type != CacheType::F16 {
            return Err(Failure::Usage("--cache-type is for generating text; leave it out".into()));
        }
        let source = self.input.open(self.file.as_deref().unwrap_or(DASH.as_ref()))?;
        let model = self.pre_tokenizer.apply(self.engine.load(model)?)?;
        let mut options = EmbedOptions::default().truncate(self.truncate);
        (options.size, options.batch) = (self.engine.ctx, self.engine.batch);
        adjust(&mut options);
        Ok(Job { embedder: model.embedder(&options)?, model, args: self, source })
    }
}

impl Job<'_> {
    /// Prints what `show` makes of each result of `compute`, in the order of the texts.
    pub fn print_each<T>(
        mut self,
        compute: impl Fn(&mut Embedder, &[String]) -> std::result::Result<Vec<T>, Error>,
        show: impl Fn(&T) -> serde_json::Result<String>,
    ) -> Result {
        let print = |embedder: &mut Embedder, texts: &[String], earlier: usize| {
            let results = compute(embedder, texts).map_err(|error| explain(error, earlier))?;
            let lines = results.iter().map(|result| show(result).map(|line| line + "\n"));
            output::write(lines.collect::<serde_json::Result<String>>()?)
        };
        // With no texts this only finds a model of the wrong kind, before anyone types for it.
        print(&mut self.embedder, &self.args.texts, 0)?;
        let limit = Limit::new(self.model.tokenizer()?, self.embedder.capacity());
        let (mut source, mut lines, mut done) = (Lines::new(self.source, limit), Vec::new(), 0);
        while self.args.texts.is_empty() {
            match source.next_line()? {
                Some(Line { is_cut: true, .. }) if !self.args.truncate => {
                    let (number, size) = (done + lines.len() + 1, output::size(limit.bytes as u64));
                    let most = self.embedder.capacity();
                    return failed(format!(
                        "text {number} is over {size}, but at most {most} tokens fit; {REMEDY}"
                    ));
                }
                Some(Line { text, .. }) => lines.push(text),
                None => break,
            }
            if lines.len() == LINES {
                print(&mut self.embedder, &std::mem::take(&mut lines), done)?;
                done += LINES;
            }
        }
        print(&mut self.embedder, &lines, done)?;
        if !self.args.texts.is_empty() || self.args.file.as_ref().is_some_and(|path| path != DASH) {
            input::warn_if_unread("`-f -` alone");
        }
        Ok(())
    }
}

const REMEDY: &str = "split it, or pass --truncate";

/// Counts texts from the first of all, and names the option that helps.
fn explain(error: Error, earlier: usize) -> Failure {
    match error {
        Error::TextTooLong { index, tokens, most, with_query } => {
            let (number, beside) = (earlier + index + 1, if with_query { " with the query" } else { "" });
            Failure::Failed(format!(
                "text {number} has {tokens} tokens{beside}, but at most {most} fit; {REMEDY}"
            ))
        }
        Error::EmptyText { index } => Error::EmptyText { index: earlier + index }.into(),
        error => error.into(),
    }
}
