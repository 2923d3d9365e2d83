//! `quernel embed`: a vector for each text.

use std::path::PathBuf;

use crate::engine::MODEL_HELP;
use crate::failure::Result;
use crate::texts::{Texts, VectorArgs};

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    #[command(flatten)]
    vectors: VectorArgs,
    #[command(flatten)]
    texts: Texts,
}

pub fn main(args: &Args) -> Result {
    let job = args.texts.open(&args.model, |options| args.vectors.apply(options))?;
    job.print_each(|embedder, texts| embedder.embed(texts), serde_json::to_string)
}
