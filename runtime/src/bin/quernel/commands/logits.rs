//! `quernel logits`: the model's raw output.

use std::path::PathBuf;

use crate::engine::{Engine, MODEL_HELP};
use crate::failure::Result;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    /// The token ids, such as 1,2,3; the output of `tokenize` will do
    #[arg(long, required = true, value_delimiter = ',', value_parser = id)]
    ids: Vec<u32>,
    #[command(flatten)]
    engine: Engine,
}

fn id(text: &str) -> std::result::Result<u32, std::num::ParseIntError> {
    text.trim().trim_matches(['[', ']']).parse()
}

pub fn main(args: &Args) -> Result {
    output::refuse_binary_on_terminal()?;
    let model = args.engine.load(&args.model)?;
    let mut context = args.engine.context(&model, Some(args.ids.len()))?;
    let canceller = context.canceller();
    let mut written = Ok(());
    let evaluated = context.evaluate_each(&args.ids, |_, logits| {
        if written.is_ok() {
            written = output::floats(logits).inspect_err(|_| canceller.cancel());
        }
    });
    written?;
    Ok(evaluated?)
}
