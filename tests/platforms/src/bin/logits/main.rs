//! Prints a hash of each model's logits, which has to be the same on every platform.
//!
//! `logits LEVEL PROMPT STEPS FILE...` reads `PROMPT` tokens at once and then `STEPS` one at a time, in both
//! layouts if they differ. `LEVEL` is an instruction set or `best`. The hashes go to standard output. The level
//! that ran, and the speed of the quickest step, go to standard error. `logits levels` lists this CPU's levels.
//!
//! `logits LEVEL pinned` hashes the models of `tests/logit-hashes.txt` as that says, from the current folder.
//! `logits complete FILE` prints a seeded completion, and `logits state FILE` the hash of a saved state.

#[cfg_attr(target_arch = "wasm32", path = "wasm.rs")]
mod host;

use quernel::{CacheType, Level, LoadOptions, Model, ModelFile, PoolOptions};
use quernel_platforms::hash::Run;
use quernel_platforms::{Result, completion, hash, pins};

fn run() -> Result<()> {
    let arguments = host::arguments();
    let (level, runs): (_, Vec<_>) = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["levels"] => {
            quernel::available_levels().for_each(|level| host::print(level.name()));
            return Ok(());
        }
        ["complete", path] => {
            let model = Model::load(ModelFile::from_bytes(host::read(path)?)?, &LoadOptions::default())?;
            host::print(&completion::by_context(&model)?);
            return Ok(());
        }
        ["state", path] => {
            let file = quernel_engine::ModelFile::from_bytes(host::read(path)?)?;
            let model = quernel_engine::Model::load(file, &LoadOptions::default())?;
            host::print(&format!("{:016x}", hash::state(&model)?));
            return Ok(());
        }
        [level, "pinned"] => (level, pins::all()?.iter().map(|pin| (pin.file, pin.run)).collect()),
        [level, prompt, steps, ref paths @ ..] => {
            let run =
                Run { first: 0, prompt: prompt.parse()?, steps: steps.parse()?, cache_type: CacheType::F16 };
            (level, paths.iter().map(|&path| (path, run)).collect())
        }
        _ => {
            return Err(
                "usage: logits LEVEL PROMPT STEPS FILE... | LEVEL pinned | complete FILE | state FILE | levels".into()
            );
        }
    };
    let mut options = LoadOptions::default();
    options.pool = PoolOptions::default().threads(1);
    if level != "best" {
        options.level = Some(Level::from_name(level).ok_or("unknown level")?);
    }
    for (path, run) in runs {
        let mut previous_kernels = Vec::new();
        for (layout, prepack) in [("file-order", false), ("prepacked", true)] {
            options.prepack = prepack;
            let model = Model::load(ModelFile::from_bytes(host::read(path)?)?, &options)?;
            let kernels: Vec<_> = model.file().tensors().iter().map(|t| model.kernel(t.name())).collect();
            if kernels == previous_kernels {
                continue;
            }
            previous_kernels = kernels;
            let (hash, quickest) = run.hash_any(&model, || Ok(host::read(path)?), &options, host::seconds)?;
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
