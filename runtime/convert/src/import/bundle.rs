//! A Cactus bundle: a `.weights` file for each tensor, and a manifest that gives their original names.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use quernel_base::error::FileError;
use quernel_core::cq::{Header, Precision};
use quernel_core::{TensorType, decode};
use quernel_engine::CqTensor;
use quernel_engine::internal::Bytes;
use safetensors::Dtype;

use super::ImportError;
use super::json::Json;
use super::placeholder::refuse_placeholder;
use super::weights::{Stored, is_idle, short_name};
use crate::disk::safe_join;

const MANIFEST: &str = "weights_manifest.json";

/// Whether `path` is the folder of a bundle.
pub(crate) fn is_bundle(path: &Path) -> bool {
    path.join(MANIFEST).is_file()
}

pub(super) fn manifest(folder: &Path) -> Result<Json, ImportError> {
    Json::read(folder, MANIFEST)
}

/// The tensors of the text model, by their names without a prefix.
pub(super) fn read(folder: &Path, manifest: &Json) -> Result<BTreeMap<String, Stored>, ImportError> {
    let entries =
        manifest.value["weights"].as_array().ok_or_else(|| manifest.invalid("`weights` should be a list"))?;
    let (mut tensors, mut uses) = (BTreeMap::new(), HashMap::new());
    for (index, value) in entries.iter().enumerate() {
        let lacks = |key| manifest.invalid(format!("entry {index} of `weights` has no valid `{key}`"));
        let text = |key| value[key].as_str().ok_or_else(|| lacks(key));
        let (full_name, file_name) = (text("hf_name")?, text("output_name")?);
        if is_idle(short_name(full_name)) {
            continue;
        }
        let divisor = match &value["scale_factor"] {
            serde_json::Value::Null => Some(1.0),
            factor => factor.as_f64().map(|factor| factor as f32).filter(|factor| factor.is_normal()),
        };
        // A tied head shares the embedding's file. More uses than that could only multiply the memory taken.
        let count = uses.entry(file_name).and_modify(|count| *count += 1).or_insert(1);
        if *count > 2 {
            return Err(manifest.invalid(format!("the file `{file_name}` is repeated")));
        }
        let mut stored =
            open(&safe_join(folder, file_name)?, full_name, divisor.ok_or_else(|| lacks("scale_factor"))?)?;
        if full_name.ends_with("conv.conv.weight") && stored.shape.len() == 2 {
            stored.shape.insert(1, 1);
        }
        if tensors.insert(short_name(full_name).to_owned(), stored).is_some() {
            return Err(manifest.invalid(format!("the tensor `{full_name}` is repeated")));
        }
    }
    Ok(tensors)
}

/// Maps a tensor. Only int8 numbers, and floats that have a divisor, are copied.
fn open(path: &Path, full_name: &str, divisor: f32) -> Result<Stored, ImportError> {
    if !path.exists() {
        return Err(ImportError::MissingFile { path: path.into() });
    }
    let file = Bytes::open(path)?;
    refuse_placeholder(path, &file)?;
    let damaged = |error| FileError::Cq { path: Some(path.into()), tensor: None, error };
    let header = Header::parse(&file).map_err(damaged)?;
    let (data, shape) = (file.slice(header.data()), header.dims().to_vec());
    let floats = |ty: TensorType, bytes: &[u8]| {
        let mut values = vec![0.0; bytes.len() / ty.block_bytes()];
        decode(ty, bytes, &mut values).expect("the bytes are whole floats");
        values
    };
    let divided = |values: Vec<f32>| {
        (Dtype::F32, values.iter().flat_map(|x| (x / divisor).to_le_bytes()).collect::<Vec<_>>().into())
    };
    let mut cq = None;
    let (dtype, bytes) = match header.precision() {
        Precision::F16 if divisor == 1.0 => (Dtype::F16, data),
        Precision::F32 if divisor == 1.0 => (Dtype::F32, data),
        Precision::F16 => divided(floats(TensorType::F16, &data)),
        Precision::F32 => divided(floats(TensorType::F32, &data)),
        Precision::Int8 if header.metadata().len() == 2 * shape[0] => {
            let channels =
                data.chunks(data.len() / shape[0]).zip(floats(TensorType::F16, &file[header.metadata()]));
            divided(
                channels
                    .flat_map(|(codes, scale)| codes.iter().map(move |&x| f32::from(x as i8) * scale))
                    .collect(),
            )
        }
        Precision::Cq(_) if shape.len() == 2 => {
            cq = Some(CqTensor::new(&file, divisor).map_err(damaged)?);
            (Dtype::I8, file)
        }
        _ => {
            let supported = "CQ matrices, floats, and int8 with one scale for each channel";
            return Err(ImportError::unsupported(path, format!("the form of `{full_name}`"), supported));
        }
    };
    Ok(Stored { file: path.into(), full_name: full_name.into(), shape, bytes, dtype, cq })
}
