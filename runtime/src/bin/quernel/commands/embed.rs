//! `quernel embed`: a vector for each text.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use quernel::Pooling;

use crate::engine::MODEL_HELP;
use crate::failure::Result;
use crate::texts::Texts;

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    /// Which hidden states make up an embedding [default: as the model says]
    #[arg(long, value_name = "WHICH", ignore_case = true, value_parser = pooling())]
    pooling: Option<Pooling>,
    /// Scale each embedding to a length of 1 [default: as the model says, or else yes]
    #[arg(long, overrides_with = "no_normalize")]
    normalize: bool,
    /// Leave each embedding its own length
    #[arg(long, overrides_with = "normalize")]
    no_normalize: bool,
    #[command(flatten)]
    texts: Texts,
}

fn pooling() -> impl TypedValueParser<Value = Pooling> {
    PossibleValuesParser::new(["mean", "cls", "last"]).map(|name| match &*name.to_lowercase() {
        "mean" => Pooling::Mean,
        "cls" => Pooling::First,
        _ => Pooling::Last,
    })
}

pub fn main(args: &Args) -> Result {
    let job = args.texts.open(&args.model, |options| {
        options.pooling = args.pooling;
        options.normalize = (args.normalize || args.no_normalize).then_some(args.normalize);
    })?;
    job.print_each(|embedder, texts| embedder.embed(texts), serde_json::to_string)
}
