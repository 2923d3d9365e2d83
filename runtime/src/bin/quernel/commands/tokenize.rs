//! `quernel tokenize`: the ids of a text as it is, with no BOS.

use std::path::PathBuf;

use crate::engine::{MODEL_HELP, Threads};
use crate::failure::Result;
use crate::input::{self, DASH, Input};
use crate::output;
use crate::text::PreTokenizer;

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    /// The text [default: standard input]
    text: Option<String>,
    /// Read the text from a file, or from standard input for -
    #[arg(short, long, conflicts_with = "text")]
    file: Option<PathBuf>,
    /// Text that spells a control token is that token
    #[arg(long)]
    special: bool,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    pre_tokenizer: PreTokenizer,
}

pub fn main(args: &Args) -> Result {
    let path = args.file.as_deref().unwrap_or(DASH.as_ref());
    let source = args.input.open(path)?;
    let tokenizer = args.pre_tokenizer.tokenizer(&Threads::default().open(&args.model)?)?;
    let text = args.text.clone().map_or_else(|| source.read_all(), Ok)?;
    let tokens = if args.special { tokenizer.encode_with_controls(&text) } else { tokenizer.encode(&text) };
    output::line(serde_json::to_string(&tokens)?)?;
    if args.text.is_some() || path != DASH {
        input::warn_if_unread("`-f -` alone");
    }
    Ok(())
}
