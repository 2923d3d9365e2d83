//! `engine-logits [FILE...]` prints the hashes of some pinned models, or of all, in both layouts.
//!
//! It needs only the engine and those models' formats, so it is quick to build for one more set of target features.

#[cfg_attr(target_arch = "wasm32", path = "wasm.rs")]
#[expect(dead_code, reason = "nothing is timed")]
mod host;

use std::process::ExitCode;

use quernel_engine::{LoadOptions, Model, ModelFile};
use quernel_platforms::{Result, pins};

fn run() -> Result<()> {
    let files = host::arguments();
    for pin in pins::all()? {
        if files.is_empty() || files.iter().any(|file| file == pin.file) {
            let file = ModelFile::from_bytes(host::read(pin.file)?)?;
            for prepack in [false, true] {
                let model = Model::load(file.clone(), &LoadOptions::default().prepack(prepack))?;
                host::print(&format!("{:016x} {}", pin.run.hash_in_steps(&model)?, pin.file));
            }
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    run()
        .inspect_err(|error| host::report(&format!("error: {error}")))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
