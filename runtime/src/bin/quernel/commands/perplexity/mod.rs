//! `quernel perplexity`: how well a model predicts a text, scored as `llama-perplexity` scores it.

mod scores;

use std::path::PathBuf;

use quernel::{CacheType, Model, Tokenizer};

use self::scores::Scores;
use crate::engine::{Engine, MODEL_HELP, positive};
use crate::failure::{Failure, Result, failed};
use crate::input::{Input, Limit, Source};
use crate::output::{self, counted};
use crate::progress;
use crate::text::PreTokenizer;

const DEFAULT_WINDOW: usize = 512;

/// The shortest window whose second half holds a token and its successor.
const LEAST_WINDOW: usize = 3;

/// Tokens read past the last window, so that where the text is cut changes none in it.
const MARGIN: usize = 256;

#[derive(clap::Args)]
#[command(
    after_help = "The text is cut into windows of --ctx tokens (512), and the second half of each is scored."
)]
pub struct Args {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    /// The text, or - for standard input
    #[arg(short, long)]
    file: PathBuf,
    /// A reference model, for KL divergence and top-token agreement; its cache is always f16
    #[arg(long, value_name = "MODEL")]
    against: Option<PathBuf>,
    /// Score only the first N windows
    #[arg(long, value_name = "N", value_parser = positive())]
    chunks: Option<usize>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    pre_tokenizer: PreTokenizer,
    #[command(flatten)]
    engine: Engine,
}

pub fn main(args: &Args) -> Result {
    if args.engine.ctx.is_some_and(|size| size < LEAST_WINDOW) {
        return Err(Failure::Usage(format!("--ctx must be at least {LEAST_WINDOW} to score a token")));
    }
    let mut source = args.input.open(&args.file)?;
    let model = args.pre_tokenizer.apply(args.engine.load(&args.model)?)?;
    let window = args.engine.ctx.unwrap_or(DEFAULT_WINDOW);
    let wanted = args.chunks.map_or(usize::MAX, |chunks| chunks.saturating_mul(window));
    let text = read_tokens(&mut source, model.tokenizer()?, wanted)?;
    let (bos, tokens) = encode(&model, &text)?;
    if tokens.len() < LEAST_WINDOW {
        let path = output::shown(&args.file);
        return failed(format!(
            "{path} has {}, too few to score; give a longer text",
            counted(tokens.len(), "token")
        ));
    }
    let size = window.min(tokens.len());
    let mut context = args.engine.context(&model, Some(size))?;
    let mut reference = None;
    if let Some(path) = &args.against {
        let other = args.pre_tokenizer.apply(args.engine.load(path)?)?;
        if other.vocab_size() != model.vocab_size() || encode(&other, &text)?.1 != tokens {
            return failed("the two models have different vocabularies; compare two types of one model");
        }
        // So a model against itself shows what another type of cache costs.
        let options = args.engine.context_options(Some(size)).cache_type(CacheType::F16);
        reference = Some(other.context(&options)?);
    }

    let windows = tokens.chunks_exact(size).take(args.chunks.unwrap_or(usize::MAX));
    let (count, unused) = (windows.len(), tokens.len() - windows.len() * size);
    let rest = if source.has_ended() { format!("{unused} left over") } else { "the rest unread".into() };
    output::note(format!("{} of {size} tokens, and {rest}", counted(count, "window")));
    let bar = progress::bar("scoring", count as u64);
    bar.tick();
    let mut scores = Scores::default();
    for window in windows {
        let mut window = window.to_vec();
        window[0] = bos.unwrap_or(window[0]);
        scores.add_window(&window, &mut context, reference.as_mut())?;
        bar.inc(1);
    }
    drop(bar);
    if args.json { output::line(scores.json()) } else { output::write(scores.text()?) }
}

/// The start of the text that has the `wanted` tokens, or all of it.
fn read_tokens(source: &mut Source, tokenizer: &Tokenizer, wanted: usize) -> Result<String> {
    let enough = wanted.saturating_add(MARGIN);
    let (limit, mut text) = (Limit::new(tokenizer, enough), String::new());
    loop {
        source.read_beyond(enough.max(text.len() + text.len() / 2), &mut text)?;
        if source.has_ended() || tokenizer.encode(&text).len() >= enough {
            return Ok(text);
        }
        if text.len() > limit.bytes {
            return failed("most of the text is bytes that the model has no tokens for; give another text");
        }
    }
}

/// BOS if the model wants it, and the text's tokens starting with that.
fn encode(model: &Model, text: &str) -> Result<(Option<u32>, Vec<u32>)> {
    let tokenizer = model.tokenizer()?;
    let bos = tokenizer.wanted_bos();
    let tokens: Vec<_> = bos.into_iter().chain(tokenizer.encode(text)).collect();
    if let Some(token) = tokens.iter().find(|&&token| token as usize >= model.vocab_size()) {
        return failed(format!(
            "the tokenizer has a token {token}, but the weights do not; convert the model again"
        ));
    }
    Ok((bos, tokens))
}
