//! Getting a model: from a file, a folder or a hub id to a GGUF file. See `docs/models.md`.

mod bundle;
mod cache;
#[cfg(feature = "hub")]
mod candidates;
mod checkpoint;
mod choose;
#[cfg(feature = "hub")]
mod commit;
mod config;
mod converted;
mod delta_net;
mod encoder_table;
mod generation;
mod gguf_names;
#[cfg(feature = "hub")]
mod inventory;
mod json;
mod layers;
mod locate;
mod mixture;
mod modules;
mod options;
mod pipeline;
mod placeholder;
mod plan;
#[cfg(feature = "hub")]
mod pull;
#[cfg(feature = "hub")]
mod remove;
#[cfg(feature = "hub")]
mod repository;
mod rope;
mod settings;
mod tensor_table;
mod vocabulary;
mod weights;

use std::path::{Path, PathBuf};

use quernel_base::error::{FileError, ImportError};
use quernel_base::keys::TypedKeys;
use quernel_core::cq::Header;
use quernel_engine::internal::Bytes;
use quernel_engine::{CqTensor, Error, ModelFile, Pool, Tensor};
use quernel_text::Tokenizer;

use self::bundle::is_bundle;
use self::checkpoint::Checkpoint;
use self::locate::{Located, Purpose, locate};
pub use self::options::{ImportOptions, ImportProgress};
#[cfg(feature = "hub")]
pub use self::{
    inventory::{CachedModel, Condition, cached_models},
    pull::{Pulled, pull},
    remove::{Removed, remove},
};
use crate::activity::Activity;
use crate::gguf::{Metadata, assemble};
use crate::quantize::{Calibration, Recipe, Source, SourceTensor};

/// The path of a GGUF file for `model`, which is downloaded and converted first if need be.
///
/// `model` is a GGUF file, a folder of them, a Hugging Face folder, or a hub id such as `owner/repo`.
/// A folder or an id may end in a type, as in `owner/repo:Q4_K_M`. An id may name a revision, as in
/// `owner/repo@v1`, and the address of a page or a file on the hub will do for one. Safetensors are
/// converted once, to Q8_0 unless a type is named. A model in the cache is found without using the network.
/// The folder of a Cactus bundle is returned as it is, since `ModelFile::open` reads it in place.
///
/// ```no_run
/// # mod quernel { pub use quernel_convert::*; pub use quernel_engine::*; }
/// let options = quernel::ImportOptions::from_env();
/// let path = quernel::resolve_model("HuggingFaceTB/SmolLM2-135M-Instruct", &options)?;
/// let file = quernel::ModelFile::open(path)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn resolve_model(model: impl AsRef<Path>, options: &ImportOptions<'_>) -> Result<PathBuf, ImportError> {
    match locate(model.as_ref(), Purpose::Run, options)? {
        Located::Gguf(path) | Located::Bundle(path) => Ok(path),
        Located::Checkpoint { folder, name, recipe } => cache::convert_once(&folder, &name, recipe, options),
    }
}

/// Writes `model`, which is anything that [`resolve_model`] takes, to the GGUF file `out`.
///
/// Safetensors are read as they are, and of several GGUF files the most exact is taken. `out` appears
/// only when it is whole, replacing any file of that name that is not an input.
pub fn quantize(
    model: impl AsRef<Path>,
    out: impl AsRef<Path>,
    recipe: Recipe,
    options: &ImportOptions<'_>,
) -> Result<(), ImportError> {
    let out = out.as_ref();
    match locate(model.as_ref(), Purpose::Quantize, options)? {
        Located::Gguf(path) => {
            write(&open(&path)?.text_model(), &locate::last_part(&path), out, recipe, options)
        }
        Located::Bundle(folder) => {
            let name = locate::folder_name(&folder);
            write(&Checkpoint::open(&folder, &name)?, &name, out, recipe, options)
        }
        Located::Checkpoint { folder, name, .. } => {
            write(&Checkpoint::open(&folder, &name)?, &name, out, recipe, options)
        }
    }
}

/// Like [`quantize`] for a GGUF file that names no pre-tokenizer, or the wrong one. The output names this one.
pub fn quantize_with_pre_tokenizer(
    model: &Path,
    out: &Path,
    recipe: Recipe,
    pre_tokenizer: &str,
    options: &ImportOptions<'_>,
) -> Result<(), Error> {
    let Located::Gguf(path) = locate(model, Purpose::Quantize, options)? else {
        let what = "replacing the pre-tokenizer of a checkpoint";
        return Err(ImportError::unsupported(model, what, "the one in its tokenizer.json").into());
    };
    let file = open(&path)?.text_model();
    let tokenizer: &str = file.required("tokenizer.ggml.model")?;
    if tokenizer != "gpt2" {
        let what = format!("a pre-tokenizer for the tokenizer `{tokenizer}`");
        return Err(ImportError::unsupported(&path, what, "one for byte-level BPE").into());
    }
    let mut metadata = Source::metadata(&file);
    metadata.set("tokenizer.ggml.pre", pre_tokenizer);
    let file = assemble(&metadata, file.tensors().to_vec(), file.paths().to_vec())?;
    Tokenizer::from_file(&file)?;
    Ok(write(&file, &locate::last_part(&path), out, recipe, options)?)
}

/// Maps a GGUF file, the folder of a Cactus bundle, or one `.weights` file of CQ.
pub fn open(path: &Path) -> Result<ModelFile, FileError> {
    if is_bundle(path) {
        return open_bundle(path);
    }
    let bytes = Bytes::open(path)?;
    if !Header::recognizes(&bytes) {
        return ModelFile::from_mapping(bytes, path);
    }
    let damaged = |error| FileError::Cq { path: Some(path.into()), tensor: None, error };
    let cq = CqTensor::new(&bytes, 1.0).map_err(damaged)?;
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    assemble(&Metadata::new(), vec![Tensor::from_cq(&name, bytes, cq)], vec![path.into()])
}

/// A Cactus bundle, with its matrices mapped where they are.
fn open_bundle(folder: &Path) -> Result<ModelFile, FileError> {
    match Checkpoint::open(folder, &locate::folder_name(folder)) {
        Ok(checkpoint) => Ok(checkpoint.in_place()?.expect("a bundle that needs rearranging does not open")),
        Err(ImportError::File(error)) => Err(error),
        Err(error) => Err(FileError::Bundle(error.into())),
    }
}

fn write(
    source: &dyn Source,
    name: &str,
    out: &Path,
    recipe: Recipe,
    options: &ImportOptions<'_>,
) -> Result<(), ImportError> {
    if recipe.is_calibrated() && source.tensors()?.iter().any(SourceTensor::is_stack) {
        let path = source.paths().first().map_or(Path::new(name), PathBuf::as_path);
        let what = format!("{recipe} for a mixture of experts");
        return Err(ImportError::unsupported(path, what, "Q4_K_M and the other recipes that are not CQ"));
    }
    let pool = Pool::new(&options.pool);
    let progress = &|done, total| options.report(Activity::Calibrating, name, done as u64, total as u64);
    let calibration = Calibration { text: options.calibration, pool: &options.pool, progress };
    Ok(crate::quantize::write(source, out, recipe, &pool, &calibration, &mut |progress| {
        options.report(Activity::Converting, name, progress.done, progress.total)
    })?)
}
