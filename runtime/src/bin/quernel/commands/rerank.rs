//! `quernel rerank`: a cross-encoder's score for each text.

use std::path::PathBuf;

use crate::engine::MODEL_HELP;
use crate::failure::Result;
use crate::texts::{Texts, warn_if_no_pooler};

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
    warn_if_no_pooler(&job.model);
    job.print_each(|embedder, texts| embedder.rerank(&args.query, texts), serde_json::to_string)
}
