//! An open GGUF file, with its keys and tensors indexed.

use alloc::collections::{BTreeMap, BTreeSet};
use core::ops::Range;
use core::{fmt, mem};
#[cfg(feature = "std")]
use std::{fs::File, path::Path};

use quernel_base::error::{FileError, FilePath, ForeignFile};
use quernel_base::keys::{Keys, TypedKeys};
use quernel_base::prelude::*;
use quernel_core::TensorType;
use quernel_core::gguf::{self, Gguf, Value, ValueType};

use super::{Bytes, CqTensor, Tensor, container, foreign};

/// The keys that describe how a model is split, and not the model: the shard's index, and the totals of shards
/// and tensors.
pub const SHARD_KEYS: [&str; 3] = ["split.no", "split.count", "split.tensors.count"];

/// How the names of vision and audio tensors start.
const OTHER_SENSES: [&str; 4] = ["v.", "a.", "mm.", "model.vision_tower."];

/// The metadata and tensors of a GGUF file, or of all the shards of a split one.
///
/// It may hold any architecture, or only a vocabulary.
#[derive(Clone)]
pub struct ModelFile {
    /// The first shard, which holds the metadata.
    bytes: Bytes,
    paths: Vec<FilePath>,
    entries: Vec<Entry>,
    entry_index: BTreeMap<String, usize>,
    tensors: Vec<Tensor>,
    tensor_index: BTreeMap<String, usize>,
    unknown_tensors: Vec<(String, u32)>,
}

#[derive(Clone)]
struct Entry {
    key: String,
    ty: ValueType,
    encoded: Range<usize>,
}

impl ModelFile {
    /// Maps a file. If it is any shard of a split model, the others are found beside it.
    ///
    /// No program may write to or shorten the file while it, or anything loaded from it, is in use. Deleting
    /// it or renaming another file over it does no harm, though Windows may refuse to.
    #[cfg(feature = "std")]
    pub fn open(path: impl AsRef<Path>) -> Result<Self, FileError> {
        Self::from_mapping(Bytes::open(path.as_ref())?, path.as_ref())
    }

    /// The rest of [`open`](Self::open), once `path` is mapped.
    #[cfg(feature = "std")]
    #[doc(hidden)]
    pub fn from_mapping(bytes: Bytes, path: &Path) -> Result<Self, FileError> {
        super::shards::gather(Self::parse(bytes, Some(path.into()))?, path)?.with_cq_matrices()
    }

    /// Reads a whole model that is already in memory.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, FileError> {
        Self::whole(bytes.into())
    }

    /// Reads a whole model in place, as from flash or `include_bytes!`. It may be at any address.
    pub fn from_static(bytes: &'static [u8]) -> Result<Self, FileError> {
        Self::whole(bytes.into())
    }

    /// Maps a whole model that lies at any `offset` of an open file, as an uncompressed Android asset does.
    ///
    /// The file may be closed afterwards. As with [`open`](Self::open), it must not change.
    #[cfg(feature = "std")]
    pub fn from_file(file: &File, offset: u64, len: u64) -> Result<Self, FileError> {
        let failed = |error| FileError::Read { path: None, error };
        let (needed, present) = (offset.saturating_add(len), file.metadata().map_err(failed)?.len());
        if needed > present {
            return Err(FileError::Truncated { path: None, needed, present });
        }
        Self::whole(Bytes::map(file, offset, len).map_err(failed)?)
    }

    /// The value of a key.
    pub fn get(&self, key: &str) -> Option<Value<'_>> {
        self.value_of(&self.entries[*self.entry_index.get(key)?])
    }

    /// The keys and their values, in file order.
    pub fn metadata(&self) -> impl Iterator<Item = (&str, Value<'_>)> {
        self.entries.iter().filter_map(|entry| Some((entry.key.as_str(), self.value_of(entry)?)))
    }

    /// The tensors in file order, except for [`unknown_tensors`](Self::unknown_tensors).
    pub fn tensors(&self) -> &[Tensor] {
        &self.tensors
    }

    /// The tensor with this name.
    pub fn tensor(&self, name: &str) -> Option<&Tensor> {
        self.tensor_index.get(name).map(|&index| &self.tensors[index])
    }

    /// The name and type id of each tensor whose type is unknown, and whose data therefore cannot be found.
    pub fn unknown_tensors(&self) -> impl Iterator<Item = (&str, u32)> {
        self.unknown_tensors.iter().map(|(name, id)| (name.as_str(), *id))
    }

    /// The path of each shard in order; none if the file was not opened by name.
    pub fn paths(&self) -> &[FilePath] {
        &self.paths
    }

    /// Names, in one error, every type in the file that is unknown or not `supported`. Whatever goes
    /// through all the tensors must call this first, or it would miss those of unknown types.
    #[doc(hidden)]
    pub fn check_tensor_types(&self, supported: impl Fn(TensorType) -> bool) -> Result<(), FileError> {
        let unknown: BTreeSet<u32> = self.unknown_tensors().map(|(_, id)| id).collect();
        let unsupported: BTreeSet<_> = self
            .tensors
            .iter()
            .filter(|tensor| tensor.cq.is_none())
            .map(Tensor::ty)
            .filter(|&ty| !supported(ty))
            .collect();
        if unknown.is_empty() && unsupported.is_empty() {
            return Ok(());
        }
        Err(FileError::TensorTypes {
            unknown: unknown.into_iter().collect(),
            unsupported: unsupported.into_iter().collect(),
            supported: TensorType::ALL.iter().copied().filter(|&ty| supported(ty)).collect(),
        })
    }

    /// Refuses the GGUF files that accompany a model, such as adapters and projectors.
    #[doc(hidden)]
    pub fn check_is_language_model(&self) -> Result<(), FileError> {
        let text = |key| self.get(key).and_then(|value| value.as_str());
        let kind = match (text("general.type"), text("general.architecture")) {
            (Some("adapter"), _) => ForeignFile::LoraAdapter,
            (Some("mmproj" | "clip-vision"), _) | (_, Some("clip")) => ForeignFile::Projector,
            (Some("imatrix"), _) | (_, Some("controlvector")) => ForeignFile::Accessory,
            _ => return Ok(()),
        };
        Err(FileError::Foreign { path: self.paths.first().cloned(), kind })
    }

    fn value_of(&self, entry: &Entry) -> Option<Value<'_>> {
        Value::decode(entry.ty, &self.bytes[entry.encoded.clone()])
    }

    /// These keys, with tensors that have distinct names and lie in files of other kinds.
    #[doc(hidden)]
    pub fn with_tensors(self, tensors: Vec<Tensor>, paths: Vec<FilePath>) -> Self {
        let tensor_index = tensors.iter().map(|tensor| tensor.name().into()).zip(0..).collect();
        Self { paths, tensors, tensor_index, ..self }
    }

    /// Leaves out the vision and audio tensors that Ollama puts beside those of a language model.
    #[doc(hidden)]
    pub fn text_model(mut self) -> Self {
        if self.tensor("token_embd.weight").is_none() {
            return self;
        }
        let is_text = |name: &str| !OTHER_SENSES.iter().any(|start| name.starts_with(start));
        self.unknown_tensors.retain(|(name, _)| is_text(name));
        self.tensors.retain(|tensor| is_text(tensor.name()));
        let (tensors, paths) = (mem::take(&mut self.tensors), mem::take(&mut self.paths));
        self.with_tensors(tensors, paths)
    }

    /// Refuses a shard, which has no path to find the others by.
    pub(crate) fn whole(bytes: Bytes) -> Result<Self, FileError> {
        let file = Self::parse(bytes, None)?;
        match file.shard_count()? {
            Some(count) => Err(FileError::LoneShard { path: None, count }),
            None => file.with_cq_matrices(),
        }
    }

    /// The number of shards, if there are several. Merged files keep the key, with a value of 0.
    pub(super) fn shard_count(&self) -> Result<Option<usize>, FileError> {
        Ok(self.optional(SHARD_KEYS[1])?.filter(|&count| count > 1))
    }

    /// Checks the matrices of a CQ container.
    fn with_cq_matrices(mut self) -> Result<Self, FileError> {
        if container::is_container(&self)? {
            for tensor in self.tensors.iter_mut().filter(|tensor| tensor.ty() == TensorType::I8) {
                let (path, name) = (self.paths.first().cloned(), Some(tensor.name().into()));
                let cq = CqTensor::new(&tensor.bytes(), 1.0).map_err(|error| FileError::Cq {
                    path,
                    tensor: name,
                    error,
                })?;
                tensor.cq = Some(cq);
            }
        }
        Ok(self)
    }

    /// Reads one file, whether or not it is a shard.
    pub(super) fn parse(bytes: Bytes, path: Option<FilePath>) -> Result<Self, FileError> {
        let mut entries = Vec::new();
        let gguf = Gguf::parse_with(&bytes, |entry| {
            let encoded = entry.offset..entry.offset + entry.encoded.len();
            entries.push(Entry { key: entry.key.into(), ty: entry.value.ty(), encoded });
        })
        .map_err(|error| foreign::explain(path.clone(), &bytes, error))?;

        let entry_index = index(entries.iter().map(|entry| entry.key.as_str()))
            .map_err(|key| FileError::RepeatedKey { path: path.clone(), key })?;
        let tensors: Vec<_> = gguf.tensors().collect();
        let tensor_index = index(tensors.iter().map(|tensor| tensor.name))
            .map_err(|name| FileError::RepeatedTensor { path: path.clone(), name })?;
        if let Some([first, second]) = find_overlap(&tensors) {
            return Err(FileError::OverlappingTensors { path, first, second });
        }
        Ok(Self {
            paths: path.into_iter().collect(),
            entries,
            entry_index,
            tensors: tensors.iter().map(|tensor| Tensor::new(tensor, &bytes)).collect(),
            tensor_index,
            unknown_tensors: gguf.unknown_tensors().map(|(name, id)| (name.into(), id)).collect(),
            bytes,
        })
    }

    /// Takes in the tensors of the next shard, or returns a name that both have.
    #[cfg(feature = "std")]
    pub(super) fn append(&mut self, shard: Self) -> Result<(), String> {
        for tensor in shard.tensors {
            if self.tensor_index.insert(tensor.name().into(), self.tensors.len()).is_some() {
                return Err(tensor.name().into());
            }
            self.tensors.push(tensor);
        }
        self.unknown_tensors.extend(shard.unknown_tensors);
        self.paths.extend(shard.paths);
        Ok(())
    }
}

impl Keys for ModelFile {
    fn value(&self, key: &str) -> Option<Value<'_>> {
        self.get(key)
    }
}

impl fmt::Debug for ModelFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModelFile")
            .field("paths", &self.paths)
            .field("keys", &self.entries.len())
            .field("tensors", &self.tensors.len())
            .finish_non_exhaustive()
    }
}

/// The position of each name, or the first name that is repeated.
fn index<'a>(names: impl Iterator<Item = &'a str>) -> Result<BTreeMap<String, usize>, String> {
    let mut positions = BTreeMap::new();
    for (position, name) in names.enumerate() {
        if positions.insert(name.into(), position).is_some() {
            return Err(name.into());
        }
    }
    Ok(positions)
}

fn find_overlap(tensors: &[gguf::Tensor<'_>]) -> Option<[String; 2]> {
    let mut by_offset: Vec<_> = tensors.iter().collect();
    by_offset.sort_by_key(|tensor| tensor.offset);
    let pair = by_offset.windows(2).find(|pair| pair[0].offset + pair[0].data.len() > pair[1].offset)?;
    Some([pair[0].name.into(), pair[1].name.into()])
}
