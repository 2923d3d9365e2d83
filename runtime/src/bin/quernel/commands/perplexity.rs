//! `quernel perplexity`: how well a model predicts a text, scored as `llama-perplexity` scores it.

use std::fmt::Write;
use std::path::PathBuf;

use quernel::{CacheType, Context, Model, Tokenizer};
use serde_json::{Value, json};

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

/// Positions whose reference logits are held at once.
const STRIDE: usize = 64;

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

#[derive(Default)]
struct Scores {
    surprise: Mean,
    reference_surprise: Mean,
    divergence: Mean,
    agreement: Mean,
}

impl Scores {
    fn add_window(
        &mut self,
        window: &[u32],
        context: &mut Context,
        mut reference: Option<&mut Context>,
    ) -> Result {
        let half = window.len() / 2;
        for context in [Some(&mut *context), reference.as_deref_mut()].into_iter().flatten() {
            context.rewind(0);
            context.evaluate(&window[..half])?;
        }
        let mut expected = Vec::new();
        for (inputs, targets) in
            window[half..window.len() - 1].chunks(STRIDE).zip(window[half + 1..].chunks(STRIDE))
        {
            expected.clear();
            if let Some(reference) = &mut reference {
                reference.evaluate_each(inputs, |_, logits| expected.push(Prediction::new(logits)))?;
            }
            context.evaluate_each(inputs, |index, logits| {
                self.add(targets[index] as usize, &Prediction::new(logits), expected.get(index));
            })?;
        }
        Ok(())
    }

    fn add(&mut self, target: usize, predicted: &Prediction, reference: Option<&Prediction>) {
        self.surprise.add(-predicted.log_probability(target));
        if let Some(reference) = reference {
            self.reference_surprise.add(-reference.log_probability(target));
            self.divergence.add(predicted.divergence_from(reference));
            self.agreement.add(f64::from(predicted.top == reference.top));
        }
    }

    fn json(&self) -> Value {
        let perplexity = self.surprise.mean().exp();
        let mut object = json!({
            "tokens": self.surprise.count,
            "perplexity": perplexity,
            "perplexity_error": perplexity * self.surprise.error(),
        });
        if self.divergence.count > 0 {
            object["reference_perplexity"] = json!(self.reference_surprise.mean().exp());
            object["kl_divergence"] = json!(self.divergence.mean());
            object["kl_divergence_error"] = json!(self.divergence.error());
            object["top_token_agreement"] = json!(self.agreement.mean());
        }
        object
    }

    fn text(&self) -> Result<String> {
        let mut text = String::new();
        let perplexity = self.surprise.mean().exp();
        writeln!(text, "perplexity           {perplexity:.4} +/- {:.4}", perplexity * self.surprise.error())?;
        if self.divergence.count > 0 {
            writeln!(text, "of the reference     {:.4}", self.reference_surprise.mean().exp())?;
            writeln!(
                text,
                "KL divergence        {:.6} +/- {:.6}",
                self.divergence.mean(),
                self.divergence.error()
            )?;
            writeln!(text, "top-token agreement  {:.2}%", 100.0 * self.agreement.mean())?;
        }
        writeln!(text, "tokens scored        {}", self.surprise.count)?;
        Ok(text)
    }
}

/// A distribution over the next token.
struct Prediction {
    logits: Vec<f32>,
    /// The likeliest token.
    top: usize,
    /// The logarithm of the sum of the logits' exponentials.
    log_total: f64,
}

impl Prediction {
    fn new(logits: &[f32]) -> Self {
        let highest = logits.iter().copied().fold(f32::MIN, f32::max);
        let total: f64 = logits.iter().map(|&logit| f64::from((logit - highest).exp())).sum();
        let top = logits.iter().position(|&logit| logit == highest).unwrap_or(0);
        Self { logits: logits.to_vec(), top, log_total: f64::from(highest) + total.ln() }
    }

    fn log_probability(&self, token: usize) -> f64 {
        f64::from(self.logits[token]) - self.log_total
    }

    /// KL(reference || self), in nats.
    fn divergence_from(&self, reference: &Self) -> f64 {
        let term = |token| {
            let expected = reference.log_probability(token);
            f64::from((expected as f32).exp()) * (expected - self.log_probability(token))
        };
        (0..self.logits.len()).map(term).sum()
    }
}

#[derive(Default)]
struct Mean {
    count: usize,
    sum: f64,
    sum_of_squares: f64,
}

impl Mean {
    fn add(&mut self, value: f64) {
        self.count += 1;
        self.sum += value;
        self.sum_of_squares += value * value;
    }

    fn mean(&self) -> f64 {
        self.sum / self.count as f64
    }

    /// The standard error of the mean.
    fn error(&self) -> f64 {
        let variance = self.sum_of_squares / self.count as f64 - self.mean().powi(2);
        (variance.max(0.0) / (self.count - 1).max(1) as f64).sqrt()
    }
}
