//! The tensors in a folder's safetensors files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use quernel_base::error::FileError;
use quernel_core::TensorType;
use quernel_engine::CqTensor;
use quernel_engine::internal::{Bytes, Family};
use safetensors::Dtype;
use safetensors::tensor::Metadata as Header;

use super::ImportError;
use super::json::Json;
use super::placeholder::refuse_placeholder;
use crate::disk::safe_join;

pub(super) const INDEX: &str = "model.safetensors.index.json";
const WHOLE: &str = "model.safetensors";
/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;

/// What may stand before the name of a tensor of the text model, longest first.
const PREFIXES: [&str; 4] = ["model.language_model.", "language_model.model.", "language_model.", "model."];

/// The parts of a model that text does not pass through, and those that guess further tokens.
const IDLE_PARTS: [&str; 8] = [
    "vision_tower.",
    "vision_embedder.",
    "visual.",
    "multi_modal_projector.",
    "audio_tower.",
    "embed_vision.",
    "embed_audio.",
    "mtp.",
];

/// A tensor's name without a prefix.
pub(super) fn short_name(full_name: &str) -> &str {
    PREFIXES.iter().find_map(|prefix| full_name.strip_prefix(prefix)).unwrap_or(full_name)
}

/// Whether the tensor with this short name has no effect on text.
pub(super) fn is_idle(name: &str) -> bool {
    name.ends_with("rotary_emb.inv_freq") || IDLE_PARTS.iter().any(|part| name.starts_with(part))
}

/// A tensor as a checkpoint stores it.
pub(super) struct Stored {
    pub file: PathBuf,
    pub full_name: String,
    /// Outermost axis first.
    pub shape: Vec<usize>,
    pub bytes: Bytes,
    pub dtype: Dtype,
    /// The matrix, if `bytes` is a CQ file of a bundle.
    pub cq: Option<CqTensor>,
}

impl Stored {
    pub fn ty(&self) -> Result<TensorType, ImportError> {
        match self.dtype {
            _ if self.cq.is_some() => Ok(TensorType::I8),
            Dtype::F32 => Ok(TensorType::F32),
            Dtype::F16 => Ok(TensorType::F16),
            Dtype::BF16 => Ok(TensorType::BF16),
            other => {
                let what = format!("the type {other:?} of `{}`", self.full_name);
                Err(ImportError::unsupported(&self.file, what, "F32, F16 and BF16, not already quantized"))
            }
        }
    }
}

fn is_weights(name: &str) -> bool {
    name.ends_with(".safetensors")
        && !name.contains('/')
        && !name.starts_with('.')
        && !name.starts_with("adapter_")
}

pub(super) fn are_among(names: &[String]) -> bool {
    names.iter().any(|name| is_weights(name) || name == INDEX)
}

/// The files that hold the weights, given the `names` that the folder has or will have.
/// Each is safe to join to the folder.
pub(super) fn file_names(folder: &Path, names: &[String]) -> Result<BTreeSet<String>, ImportError> {
    let has = |wanted| names.iter().any(|name| name == wanted);
    let files: BTreeSet<_> = if has(WHOLE) {
        [WHOLE.to_owned()].into()
    } else if has(INDEX) {
        let index = Json::read(folder, INDEX)?;
        let files = index.value["weight_map"].as_object().filter(|files| !files.is_empty());
        let files =
            files.and_then(|files| files.values().map(|file| file.as_str().map(String::from)).collect());
        files.ok_or_else(|| index.invalid("`weight_map` should name a file for each tensor"))?
    } else {
        names.iter().filter(|name| is_weights(name)).cloned().collect()
    };
    files.iter().try_for_each(|name| safe_join(folder, name).map(drop))?;
    Ok(files)
}

/// The tensors of these files, by their names without a prefix, in the family's usual spelling.
pub(super) fn read(files: &[PathBuf], family: &Family) -> Result<BTreeMap<String, Stored>, ImportError> {
    let mut tensors = BTreeMap::new();
    for file in files {
        if !file.exists() {
            return Err(ImportError::MissingFile { path: file.clone() });
        }
        let (header, data) = split(file, &Bytes::open(file)?)?;
        for (full_name, info) in header.tensors() {
            let respellings = family.checkpoint.respellings.iter();
            let name = respellings
                .fold(short_name(&full_name).to_owned(), |name, (from, to)| name.replace(from, to));
            let bytes = data.slice(info.data_offsets.0..info.data_offsets.1);
            let tensor = Stored {
                file: file.clone(),
                full_name,
                shape: info.shape.clone(),
                bytes,
                dtype: info.dtype,
                cq: None,
            };
            if let Some(earlier) = tensors.insert(name, tensor) {
                return Err(ImportError::invalid(
                    file,
                    format!("the tensor `{}` is repeated", earlier.full_name),
                ));
            }
        }
    }
    Ok(tensors)
}

/// The header, and the data that its offsets are known to lie within.
fn split(path: &Path, file: &Bytes) -> Result<(Header, Bytes), ImportError> {
    let present = file.len() as u64;
    let require = |needed| match needed <= present {
        true => Ok(needed as usize),
        false => Err(FileError::Truncated { path: Some(path.into()), needed, present }),
    };
    refuse_placeholder(path, file)?;
    require(8)?;
    let header_bytes = file.first_chunk().map_or(0, |&length| u64::from_le_bytes(length));
    if header_bytes > MAX_HEADER_BYTES {
        return Err(ImportError::invalid(path, "not a safetensors file"));
    }
    let start = require(8 + header_bytes)?;
    // Deserializing checks that the tensors follow each other, and that their sizes fit their shapes.
    let header: Header = serde_json::from_slice(&file[8..start])
        .map_err(|error| ImportError::invalid(path, format!("its header is damaged: {error}")))?;
    let end = require((start as u64).saturating_add(header.data_len() as u64))?;
    Ok((header, file.slice(start..end)))
}
