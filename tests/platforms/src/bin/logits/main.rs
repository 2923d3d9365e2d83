//! Prints a hash of each model's logits, which has to be the same on every platform.
//!
//! `logits LEVEL PROMPT STEPS FILE...` reads `PROMPT` tokens at once and then `STEPS` one at a time, in both
//! layouts. `LEVEL` is an instruction set or `best`. The hashes go to standard output. The level that ran,
//! and the speed of the quickest step, go to standard error. `logits levels` lists this CPU's levels.

#[cfg_attr(target_arch = "wasm32", path = "wasm.rs")]
mod host;

use std::error::Error;

use quernel::{ContextOptions, Level, LoadOptions, Model, ModelFile, PoolOptions};

/// FNV-1a, a word at a time.
fn mix(hash: u64, logits: &[f32]) -> u64 {
    logits.iter().fold(hash, |hash, logit| (hash ^ u64::from(logit.to_bits())).wrapping_mul(0x100_0000_01b3))
}

/// The hash, and the seconds that the quickest step took.
fn evaluate(model: &Model, prompt: usize, steps: usize) -> Result<(u64, f64), quernel::Error> {
    let tokens: Vec<u32> = (0..prompt + steps).map(|at| (at * 7919 % model.vocab_size()) as u32).collect();
    let mut options = ContextOptions::default();
    options.size = Some(tokens.len());
    let mut context = model.context(&options)?;
    let (mut hash, mut quickest) = (0xcbf2_9ce4_8422_2325, f64::INFINITY);
    context.evaluate_each(&tokens[..prompt], |_, logits| hash = mix(hash, logits))?;
    for token in tokens[prompt..].chunks(1) {
        let start = host::seconds();
        let logits = context.evaluate(token)?;
        quickest = quickest.min(host::seconds() - start);
        hash = mix(hash, logits);
    }
    Ok((hash, quickest))
}

fn run() -> Result<(), Box<dyn Error>> {
    let arguments = host::arguments();
    if arguments == ["levels"] {
        quernel::available_levels().for_each(|level| host::print(level.name()));
        return Ok(());
    }
    let [level, prompt, steps, paths @ ..] = &arguments[..] else {
        return Err("usage: logits LEVEL PROMPT STEPS FILE...".into());
    };
    let mut options = LoadOptions::default();
    options.pool = PoolOptions::default().threads(1);
    if level != "best" {
        options.level = Some(Level::from_name(level).ok_or("unknown level")?);
    }
    for path in paths {
        for (layout, prepack) in [("file-order", false), ("prepacked", true)] {
            options.prepack = prepack;
            let model = Model::load(ModelFile::from_bytes(host::read(path)?)?, &options)?;
            let (hash, quickest) = evaluate(&model, prompt.parse()?, steps.parse()?)?;
            host::print(&format!("{hash:016x} {path}"));
            host::report(&format!("{} {layout} {:.1} tok/s {path}", model.level(), 1.0 / quickest));
        }
    }
    Ok(())
}

fn main() -> std::process::ExitCode {
    run().map_or_else(
        |error| {
            host::report(&format!("error: {error}"));
            1.into()
        },
        |()| 0.into(),
    )
}
