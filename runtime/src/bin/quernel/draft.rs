//! Loading the model of `--draft-model`.

use std::path::Path;

use quernel::{Context, DraftModel, Model, Speculator};

use crate::engine::Engine;
use crate::failure::{Failure, Result, failed};
use crate::output;
use crate::text::PreTokenizer;

/// Lets the model at `path` guess for `context`, with the same options and on the same threads.
pub fn attach(context: &mut Context, path: &Path, engine: &Engine, pre_tokenizer: &PreTokenizer) -> Result {
    let drafter = match load(context.model(), path, engine, pre_tokenizer) {
        // It could be taken for a fault of the other model.
        Err(Failure::Failed(message)) => failed(format!("--draft-model: {message}")),
        outcome => outcome,
    }?;
    let warn = |error| output::warning(format!("the draft model is no longer used: {error}"));
    context.set_speculator(Some(Speculator::new(drafter.on_failure(warn))));
    Ok(())
}

fn load(target: &Model, path: &Path, engine: &Engine, pre_tokenizer: &PreTokenizer) -> Result<DraftModel> {
    let draft = Model::load_on(engine.threads.open(path)?, &engine.load_options()?, target.pool())?;
    Ok(DraftModel::new(&pre_tokenizer.apply(draft)?, target, &engine.context_options(None))?)
}
