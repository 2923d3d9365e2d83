//! `logits LEVEL pinned`, `complete FILE` and `state FILE`, on an engine and a tokenizer that have no std.
//!
//! Each model is hashed in both layouts, on one thread and on lent ones. Cargo unifies features, so this has to be
//! built alone: `cargo build -p quernel-platforms --no-default-features`.

use std::process::ExitCode;
use std::{env, fs, thread};

use quernel_engine::{Helper, Level, LoadOptions, Model, ModelFile, Pool};
use quernel_platforms::{Result, completion, hash, pins};

const HELPERS: usize = 2;

fn read(path: &str) -> Result<ModelFile> {
    Ok(ModelFile::from_static(fs::read(path)?.leak())?)
}

/// Helps until the pool is dropped, and returns whether there ever was work.
fn serve(mut helper: Helper) -> bool {
    let mut has_worked = false;
    while !helper.is_dismissed() {
        if helper.help() {
            has_worked = true;
        } else {
            thread::yield_now();
        }
    }
    has_worked
}

fn hash_pinned(options: &LoadOptions) -> Result<()> {
    let (pool, helpers) = Pool::lent(HELPERS);
    let threads: Vec<_> = helpers.into_iter().map(|helper| thread::spawn(|| serve(helper))).collect();
    for pin in pins::all()? {
        let file = read(pin.file)?;
        for (layout, prepack) in [("file-order", false), ("prepacked", true)] {
            let options = &options.clone().prepack(prepack);
            for model in [Model::load(file.clone(), options)?, Model::load_on(file.clone(), options, &pool)?]
            {
                println!("{:016x} {}", pin.run.hash_in_steps(&model)?, pin.file);
                eprintln!("{} {layout} threads={} {}", model.level(), model.pool().threads(), pin.file);
            }
        }
    }
    drop(pool);
    let mut was_helped = false;
    for thread in threads {
        was_helped |= thread.join().map_err(|_| "a lent thread panicked")?;
    }
    if was_helped { Ok(()) } else { Err("the lent threads did no work".into()) }
}

fn run() -> Result<()> {
    if quernel_engine::internal::HAS_STD {
        return Err("the library has std: build this package alone, with --no-default-features".into());
    }
    let (arguments, options): (Vec<_>, _) = (env::args().skip(1).collect(), LoadOptions::default());
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["complete", path] => println!("{}", completion::by_decoder(&Model::load(read(path)?, &options)?)?),
        ["state", path] => println!("{:016x}", hash::state(&Model::load(read(path)?, &options)?)?),
        ["best", "pinned"] => hash_pinned(&options)?,
        [level, "pinned"] => hash_pinned(&options.level(Level::from_name(level).ok_or("unknown level")?))?,
        _ => return Err("usage: no-std-logits LEVEL pinned | complete FILE | state FILE".into()),
    }
    Ok(())
}

fn main() -> ExitCode {
    run().inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
