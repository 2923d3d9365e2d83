//! Opening a model's file, in any of the forms that it comes in.

use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};

use quernel_base::keys::Keys;
use quernel_convert::Metadata;
use quernel_engine::gguf::Value;
use quernel_engine::{FileError, Tensor};

/// The metadata and tensors of a GGUF file, or of all the shards of a split one.
///
/// It may hold any architecture, or only a vocabulary.
///
/// ```no_run
/// # use quernel_api as quernel;
/// let file = quernel::ModelFile::open("model.gguf")?;
/// println!("{:?}", file.get("general.architecture").and_then(|value| value.as_str()));
/// for tensor in file.tensors() {
///     println!("{} {} {:?}", quernel::printable(tensor.name()), tensor.ty(), tensor.dims());
/// }
/// # Ok::<(), quernel::FileError>(())
/// ```
#[derive(Clone)]
pub struct ModelFile(pub(crate) quernel_engine::ModelFile);

impl ModelFile {
    /// Maps a file. If it is any shard of a split model, the others are found beside it.
    ///
    /// `path` may also be the folder of a Cactus bundle, or one `.weights` file of CQ.
    ///
    /// No program may write to or shorten the file while it, or anything loaded from it, is in use. Deleting
    /// it or renaming another file over it does no harm.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, FileError> {
        quernel_convert::open(path.as_ref()).map(Self)
    }

    /// Reads a whole model that is already in memory.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, FileError> {
        quernel_engine::ModelFile::from_bytes(bytes).map(Self)
    }

    /// Reads a whole model in place, as from `include_bytes!`.
    pub fn from_static(bytes: &'static [u8]) -> Result<Self, FileError> {
        quernel_engine::ModelFile::from_static(bytes).map(Self)
    }

    /// Maps a whole model that lies at any `offset` of an open file, as an uncompressed Android asset does.
    ///
    /// The file may be closed afterwards. As with [`open`](Self::open), it must not change.
    pub fn from_file(file: &File, offset: u64, len: u64) -> Result<Self, FileError> {
        quernel_engine::ModelFile::from_file(file, offset, len).map(Self)
    }

    /// The value of a key.
    pub fn get(&self, key: &str) -> Option<Value<'_>> {
        self.0.get(key)
    }

    /// The keys and their values, in file order.
    pub fn metadata(&self) -> impl Iterator<Item = (&str, Value<'_>)> {
        self.0.metadata()
    }

    /// The tensors in file order, except for [`unknown_tensors`](Self::unknown_tensors).
    pub fn tensors(&self) -> &[Tensor] {
        self.0.tensors()
    }

    /// The tensor with this name.
    pub fn tensor(&self, name: &str) -> Option<&Tensor> {
        self.0.tensor(name)
    }

    /// The name and type id of each tensor whose type is unknown, and whose data therefore cannot be found.
    pub fn unknown_tensors(&self) -> impl Iterator<Item = (&str, u32)> {
        self.0.unknown_tensors()
    }

    /// The path of each shard in order; none if the file was not opened by name.
    pub fn paths(&self) -> &[PathBuf] {
        self.0.paths()
    }

    /// Leaves out the vision and audio tensors that Ollama puts beside those of a language model.
    #[doc(hidden)]
    pub fn text_model(self) -> Self {
        Self(self.0.text_model())
    }
}

impl Keys for ModelFile {
    fn value(&self, key: &str) -> Option<Value<'_>> {
        self.get(key)
    }
}

/// An exact copy, except that a split model loses the keys that would mark the new file as a shard.
impl From<&ModelFile> for Metadata {
    fn from(file: &ModelFile) -> Self {
        Self::from(&file.0)
    }
}

impl fmt::Debug for ModelFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
