//! `quernel quantize`: a model in other types.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use quernel::{FileError, ImportOptions, ImportProgress, Recipe, quantize};
use quernel_convert::quantize_with_pre_tokenizer;

use crate::engine::{MODEL_HELP, Threads};
use crate::failure::{Failure, Result};
use crate::input::Input;
use crate::output;
use crate::progress::ImportBars;
use crate::text::PreTokenizer;

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    /// The GGUF file to write
    out: PathBuf,
    #[arg(value_name = "TYPE", help = type_help())]
    recipe: Recipe,
    /// For CQ types, text like that which the model will see [default: the model writes its own]
    #[arg(long, value_name = "TEXT_FILE")]
    calibrate: Option<PathBuf>,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    pre_tokenizer: PreTokenizer,
}

fn type_help() -> String {
    let names: Vec<_> = Recipe::ALL.iter().map(|recipe| recipe.name()).collect();
    format!("In any letter case, one of {}", names.join(", "))
}

pub fn main(args: &Args) -> Result {
    let start = Instant::now();
    if args.calibrate.is_some() && !args.recipe.is_calibrated() {
        return Err(Failure::Usage(format!(
            "--calibrate is for the CQ types; leave it out for {}",
            args.recipe
        )));
    }
    let text = args.calibrate.as_deref().map(|path| args.input.open(path)?.read_all()).transpose()?;
    if args.calibrate.as_ref().is_some_and(|path| path.canonicalize().ok() == args.out.canonicalize().ok())
        && args.out.exists()
    {
        return Err(FileError::OutputIsInput { path: args.out.clone() }.into());
    }
    // The first Ctrl-C lets the partial file be removed; a second does not wait for that.
    ctrlc::set_handler(|| {
        if IS_INTERRUPTED.swap(true, Ordering::Relaxed) {
            std::process::exit(1);
        }
    })?;
    let bars = ImportBars::default();
    let show = |progress: ImportProgress<'_>| {
        bars.show(progress);
        if IS_INTERRUPTED.load(Ordering::Relaxed) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let mut options = ImportOptions::from_env();
    options.pool = args.threads.pool()?;
    options.calibration = text.as_deref();
    options.progress = Some(&show);
    match args.pre_tokenizer.name() {
        Some(name) => quantize_with_pre_tokenizer(&args.model, &args.out, args.recipe, name, &options)?,
        None => quantize(&args.model, &args.out, args.recipe, &options)?,
    }
    drop(bars);

    let (path, size) = (output::shown(&args.out), output::size(args.out.metadata()?.len()));
    output::note(format!("wrote {path}: {}, {size}, in {:.1} s", args.recipe, start.elapsed().as_secs_f64()));
    Ok(())
}
