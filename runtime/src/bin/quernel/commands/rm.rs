//! `quernel rm`: models out of the cache.

use std::path::PathBuf;

use quernel::{ImportOptions, printable};
use quernel_convert::{Removed, remove};

use crate::failure::{Result, failed};
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// A name from `quernel list`. Without its type, all of that repository or folder
    #[arg(value_name = "MODEL", required = true)]
    models: Vec<PathBuf>,
}

pub fn main(args: &Args) -> Result {
    let options = ImportOptions::from_env();
    let mut absent = Vec::new();
    for model in &args.models {
        match remove(model, &options)? {
            removed if removed.models.is_empty() => absent.push(output::shown(model)),
            removed => output::note(summary(&removed)),
        }
    }
    if absent.is_empty() {
        return Ok(());
    }
    let absent = absent.join(", ");
    failed(format!("quernel's cache has no {absent}, and nothing outside it is deleted; see `quernel list`"))
}

pub fn summary(removed: &Removed) -> String {
    let names: Vec<_> = removed.models.iter().map(|model| printable(&model.name).to_string()).collect();
    let is_shared = removed.freed < removed.models.iter().map(|model| model.bytes).sum();
    let rest = if is_shared { "; the rest has another link, such as in Hugging Face's cache" } else { "" };
    format!("removed {}: freed {}{rest}", names.join(", "), output::size(removed.freed))
}
