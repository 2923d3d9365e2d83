//! `tiny-models FOLDER` writes the models of `tests/logit-hashes.txt`, and checks the hashes of their weights.

use std::path::Path;
use std::process::ExitCode;

use quernel_platforms::{Result, models, pins};

fn run() -> Result<()> {
    let folder = std::env::args_os().nth(1).ok_or("usage: tiny-models FOLDER")?;
    let folder = Path::new(&folder);
    std::fs::create_dir_all(folder)?;
    models::write_all(folder)?;
    pins::check_models(folder)
}

fn main() -> ExitCode {
    run().inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
