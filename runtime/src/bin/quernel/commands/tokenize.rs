//! `quernel tokenize`: the ids of a text as it is, with no BOS and no control tokens.

use std::path::PathBuf;

use quernel::{Tokenizer, read_text};

use crate::engine::{MODEL_HELP, Threads};
use crate::failure::Result;
use crate::{input, output};

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    /// The text [default: standard input]
    text: Option<String>,
    /// Read the text from a file
    #[arg(short, long, conflicts_with = "text")]
    file: Option<PathBuf>,
}

pub fn main(args: &Args) -> Result {
    let given = args.file.as_ref().map(read_text).transpose()?.or_else(|| args.text.clone());
    let tokenizer = Tokenizer::from_file(&Threads::default().open(&args.model)?)?;
    let text = given.map_or_else(input::read_all, Ok)?;
    output::line(serde_json::to_string(&tokenizer.encode(&text))?)
}
