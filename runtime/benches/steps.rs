//! Compares kinds of step on one model: `cargo bench --bench steps -- /path/to/model.gguf WHAT`.
//!
//! `WHAT` is `tokens`, `options` or `cache`. The cases take turns within one process, a few steps each, so that a
//! noisy machine slows all alike. A ratio is the median of the rounds' ratios.

use std::time::Instant;

use quernel::{CacheType, Context, ContextOptions, Error, LoadOptions, Model, ModelFile, Residency};

const ROUNDS: usize = 41;
const STEPS: usize = 3;
const LONG_CONTEXT: usize = 4096;

struct Case {
    name: String,
    context: Context,
    /// Tokens in a step.
    tokens: usize,
}

impl Case {
    fn new(name: &str, model: &Model, cache: CacheType, depth: usize, tokens: usize) -> Result<Self, Error> {
        let mut context = model.context(&ContextOptions::default().size(depth + tokens).cache_type(cache))?;
        context.evaluate_prompt(&some_tokens(model, depth))?;
        Ok(Self { name: name.into(), context, tokens })
    }

    /// The seconds that a step takes, after one that brings its threads and caches up to speed.
    fn time(&mut self) -> Result<f64, Error> {
        let (depth, tokens) = (self.context.tokens().len(), some_tokens(self.context.model(), self.tokens));
        let mut start = Instant::now();
        for step in 0..=STEPS {
            self.context.evaluate(&tokens)?;
            self.context.rewind(depth);
            if step == 0 {
                start = Instant::now();
            }
        }
        Ok(start.elapsed().as_secs_f64() / STEPS as f64)
    }
}

fn some_tokens(model: &Model, count: usize) -> Vec<u32> {
    (0..count).map(|position| (position * 7919 % model.vocab_size()) as u32).collect()
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let [path, what] = &words[..] else {
        eprintln!("skipped: this needs a model's path, and one of tokens, options and cache");
        return Ok(());
    };
    let (model, mapped) = (Model::open(path)?, LoadOptions::default);
    let with = |name, options| {
        Case::new(
            name,
            &Model::load_on(ModelFile::open(path)?, &options, model.pool())?,
            CacheType::F16,
            16,
            1,
        )
    };
    let cases: Result<Vec<_>, _> = match what.as_str() {
        "tokens" => [1, 2, 4, 8]
            .into_iter()
            .map(|n| Case::new(&n.to_string(), &model, CacheType::F16, 16, n))
            .collect(),
        "options" => Result::from_iter([
            Case::new("default", &model, CacheType::F16, 16, 1),
            with("--no-prepack", mapped()),
            with("--residency heap --no-prepack", mapped().residency(Residency::Heap)),
            with("--prepack", mapped().prepack(true)),
        ]),
        "cache" => CacheType::ALL
            .iter()
            .map(|&cache| Case::new(cache.name(), &model, cache, LONG_CONTEXT, 1))
            .collect(),
        _ => return Err(format!("{what} is not one of tokens, options and cache").into()),
    };
    let (mut cases, mut rounds) = (cases?, Vec::new());
    for _ in 0..ROUNDS {
        rounds.push(cases.iter_mut().map(Case::time).collect::<Result<Vec<_>, _>>()?);
    }

    println!("| Case | Milliseconds | Time against the first | Speed against the first |\n|---|---|---|---|");
    for (index, case) in cases.iter().enumerate() {
        let time = median(rounds.iter().map(|times| times[index] * 1e3));
        let ratio = median(rounds.iter().map(|times| times[index] / times[0]));
        println!("| {} | {time:.1} | {ratio:.2} | {:.2} |", case.name, 1.0 / ratio);
    }
    Ok(())
}
