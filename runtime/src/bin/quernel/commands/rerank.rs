//! `quernel rerank`: a cross-encoder's score for each text.

use std::path::PathBuf;

use crate::engine::MODEL_HELP;
use crate::failure::Result;
use crate::output;
use crate::texts::Texts;

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    /// What the texts should answer
    query: String,
    #[command(flatten)]
    texts: Texts,
}

pub fn main(args: &Args) -> Result {
    let job = args.texts.open(&args.model, |_| {})?;
    let (model, has) = (&job.model, |name| job.model.file().tensor(name).is_some());
    if model.architecture() == "bert" && has("cls.output.weight") && !has("cls.weight") {
        output::warning(
            "the file lacks BERT's pooler, which llama.cpp's converter drops, so its scores are not the model's own; \
             give the Hugging Face folder or id instead",
        );
    }
    job.print_each(|embedder, texts| embedder.rerank(&args.query, texts), serde_json::to_string)
}
