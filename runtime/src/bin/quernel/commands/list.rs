//! `quernel list`: the models in the cache.

use quernel::{ImportOptions, printable};
use quernel_convert::{Condition, cached_models};

use crate::failure::Result;
use crate::output;

pub fn main() -> Result {
    let options = ImportOptions::from_env();
    let models = cached_models(&options)?;
    let names: Vec<_> = models.iter().map(|model| printable(&model.name).to_string()).collect();
    let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    for (model, name) in models.iter().zip(names) {
        let condition = match model.condition {
            Condition::Downloaded => "downloaded",
            Condition::Incomplete => "incomplete",
            Condition::Converted => "converted",
            Condition::Outdated => "outdated",
        };
        output::line(format!("{name:width$}  {:>9}  {condition}", output::size(model.bytes)))?;
    }
    let cache = output::shown(&options.cache.unwrap_or_default());
    output::note(format!("{} in {cache}", output::counted(models.len(), "model")));
    Ok(())
}
