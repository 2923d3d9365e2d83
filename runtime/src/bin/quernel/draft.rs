//! The options of drafting, and loading the model of `--draft-model`.

use std::path::{Path, PathBuf};

use quernel::{DraftModel, Model, Speculator};

use crate::engine::Engine;
use crate::failure::{Failure, Result, failed};
use crate::output;
use crate::text::PreTokenizer;

#[derive(clap::Args)]
#[command(next_help_heading = "Generation")]
pub struct DraftArgs {
    /// Do not guess tokens from earlier text; that changes only the speed
    #[arg(long)]
    no_draft: bool,
    /// A smaller model with the same vocabulary that guesses ahead; that changes only the speed
    #[arg(long, alias = "model-draft", value_name = "MODEL", conflicts_with = "no_draft")]
    draft_model: Option<PathBuf>,
}

impl DraftArgs {
    pub fn check(&self, engine: &Engine) -> Result {
        if self.draft_model.is_some() && engine.batch == Some(1) {
            return Err(Failure::Usage(
                "--draft-model needs a --batch of at least 2, to verify a guess in the same step as a token"
                    .into(),
            ));
        }
        Ok(())
    }

    pub fn is_on(&self) -> bool {
        !self.no_draft
    }

    /// Lets the draft model, if there is one, guess for `target`, with the same options and on the same threads.
    pub fn speculator(
        &self,
        target: &Model,
        engine: &Engine,
        pre_tokenizer: &PreTokenizer,
    ) -> Result<Option<Speculator>> {
        let Some(path) = &self.draft_model else { return Ok(None) };
        let drafter = match load(target, path, engine, pre_tokenizer) {
            // It could be taken for a fault of the other model.
            Err(Failure::Failed(message)) => failed(format!("--draft-model: {message}")),
            outcome => outcome,
        }?;
        let warn = |error| output::warning(format!("the draft model is no longer used: {error}"));
        Ok(Some(Speculator::new(drafter.on_failure(warn))))
    }
}

fn load(target: &Model, path: &Path, engine: &Engine, pre_tokenizer: &PreTokenizer) -> Result<DraftModel> {
    let draft = Model::load_on(engine.threads.open(path)?, &engine.load_options()?, target.pool())?;
    Ok(DraftModel::new(&pre_tokenizer.apply(draft)?, target, &engine.context_options(None))?)
}
