//! Reads `tests/logit-hashes.txt`.

use quernel_engine::CacheType;

use crate::Result;
use crate::hash::Run;

/// One line of the file.
pub struct Pin {
    /// The name of the model's file.
    pub file: &'static str,
    /// What is evaluated.
    pub run: Run,
    /// The hash of the logits.
    pub logits: u64,
    /// The hash of the weights.
    pub weights: u64,
}

/// Every pin, in the file's order.
pub fn all() -> Result<Vec<Pin>> {
    let lines = include_str!("../../logit-hashes.txt").lines();
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(parse).collect()
}

fn parse(line: &'static str) -> Result<Pin> {
    let [file, first, prompt, steps, logits, weights, ref rest @ ..] =
        line.split_whitespace().collect::<Vec<_>>()[..]
    else {
        return Err(format!("the pin {line:?} does not have six fields").into());
    };
    let cache_type = match rest {
        [] => Some(CacheType::F16),
        [name] => CacheType::from_name(name),
        _ => None,
    };
    let cache_type = cache_type.ok_or_else(|| format!("the pin {line:?} does not end in a cache type"))?;
    let run = Run { first: first.parse()?, prompt: prompt.parse()?, steps: steps.parse()?, cache_type };
    Ok(Pin {
        file,
        run,
        logits: u64::from_str_radix(logits, 16)?,
        weights: u64::from_str_radix(weights, 16)?,
    })
}

/// Checks that the models in `folder` are the pinned ones, so that other logits can only be the engine's fault.
#[cfg(feature = "runtime")]
pub fn check_models(folder: &std::path::Path) -> Result<()> {
    let (mut unpinned, mut faults) = (std::collections::BTreeSet::new(), Vec::new());
    for entry in folder.read_dir()? {
        unpinned.insert(entry?.file_name().to_string_lossy().into_owned());
    }
    for Pin { file, weights, .. } in all()? {
        unpinned.remove(file);
        let found = crate::hash::weights(&quernel::ModelFile::open(folder.join(file))?);
        if found != weights {
            faults.push(format!("{file} has the weights {found:016x}, not {weights:016x}"));
        }
    }
    faults.extend(
        unpinned.iter().filter(|file| file.ends_with(".gguf")).map(|file| format!("{file} has no pin")),
    );
    if faults.is_empty() {
        return Ok(());
    }
    Err(format!("these are not the pinned models, so their logits say nothing:\n{}", faults.join("\n"))
        .into())
}
