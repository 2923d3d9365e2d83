//! `quernel pull`: a model into the cache.

use std::ops::ControlFlow;
use std::path::PathBuf;

use quernel::{ImportOptions, ImportProgress, LoadOptions, Model, ModelFile};

use super::rm;
use crate::engine::{MODEL_HELP, Threads};
use crate::failure::Result;
use crate::output;
use crate::progress::ImportBars;

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    /// Keep downloaded safetensors after converting them, to make other types without the network
    #[arg(long)]
    keep_download: bool,
    #[command(flatten)]
    threads: Threads,
}

pub fn main(args: &Args) -> Result {
    let bars = ImportBars::default();
    let show = |progress: ImportProgress<'_>| {
        bars.show(progress);
        ControlFlow::Continue(())
    };
    let options = ImportOptions::from_env().pool(args.threads.pool()?).progress(&show);
    let pulled = quernel_convert::pull(&args.model, args.keep_download, &options)?;
    drop(bars);
    // Better to hear now than when the model is needed.
    let load = LoadOptions::default().pool(args.threads.pool()?);
    if let Err(error) = Model::load(ModelFile::open(&pulled.path)?, &load) {
        output::warning(format!("this model cannot run: {error}"));
    }
    if !pulled.removed.models.is_empty() {
        output::note(rm::summary(&pulled.removed));
    }
    output::line(output::shown(&pulled.path))
}
