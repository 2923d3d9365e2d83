//! `quernel rm`: models out of the cache.

use std::path::{Path, PathBuf};

use quernel::{ImportOptions, printable};
use quernel_convert::{Removed, cached_models, remove};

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
            removed if removed.models.is_empty() => absent.push(describe_absent(model, &options)?),
            removed => output::note(summary(&removed)),
        }
    }
    if absent.is_empty() {
        return Ok(());
    }
    let absent = absent.join(", ");
    failed(format!("quernel's cache has no {absent}, and nothing outside it is deleted; see `quernel list`"))
}

/// A folder hides a repository of the same spelling, so this names the way to it.
fn describe_absent(model: &Path, options: &ImportOptions<'_>) -> Result<String> {
    let (text, shown) = (model.to_string_lossy(), output::shown(model));
    let folder = text.split(':').next().unwrap_or_default();
    let is_hidden = model.is_relative()
        && Path::new(folder).is_dir()
        && cached_models(options)?.iter().any(|cached| cached.name.split([':', '@']).next() == Some(folder));
    let hint = if is_hidden {
        format!(" (a folder here; for the repository, write hf.co/{shown})")
    } else {
        String::new()
    };
    Ok(format!("{shown}{hint}"))
}

pub fn summary(removed: &Removed) -> String {
    let names: Vec<_> = removed.models.iter().map(|model| printable(&model.name).to_string()).collect();
    let is_shared = removed.freed < removed.models.iter().map(|model| model.bytes).sum();
    let rest =
        if is_shared { "; the rest was shared with another commit or with Hugging Face's cache" } else { "" };
    format!("removed {}: freed {}{rest}", names.join(", "), output::size(removed.freed))
}
