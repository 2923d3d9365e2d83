//! Scratch copies of the fixtures, to be changed.

use std::fmt::{Debug, Display};
use std::fs;
use std::path::{Path, PathBuf};

use quernel::{ImportError, ImportOptions, ModelFile, Recipe, quantize, resolve_model};
use serde_json::{Map, Value, json};
use tempfile::TempDir;

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/models").join(name)
}

pub fn read_json(path: PathBuf) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[track_caller]
pub fn assert_fails<T: Debug>(result: Result<T, impl Display>, phrases: &[&str]) {
    let message = result.map_err(|error| error.to_string()).unwrap_err();
    assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{phrases:?} in: {message}");
    assert!(!message.contains(char::is_control), "{message:?}");
}

/// A tensor of a safetensors file.
#[derive(Clone)]
pub struct Stored {
    pub name: String,
    pub dtype: Value,
    pub shape: Value,
    pub bytes: Vec<u8>,
}

/// A model folder and a cache of its own. The hub is switched off.
pub struct Scratch {
    pub root: TempDir,
    pub folder: PathBuf,
}

impl Scratch {
    pub fn empty() -> Self {
        let root = TempDir::new().unwrap();
        let folder = root.path().join("mon modèle");
        fs::create_dir(&folder).unwrap();
        Self { root, folder }
    }

    pub fn of(architecture: &str) -> Self {
        let scratch = Self::empty();
        for file in fs::read_dir(fixture(architecture)).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), scratch.folder.join(file.file_name())).unwrap();
        }
        scratch
    }

    pub fn seeded(name: &str) -> Self {
        let scratch = Self::empty();
        quernel_platforms::seeded::write_checkpoint(name, &scratch.folder).unwrap();
        scratch
    }

    pub fn options<'a>(&self) -> ImportOptions<'a> {
        let mut options = ImportOptions::default();
        options.cache = Some(self.root.path().join("cache"));
        options.hub.offline = true;
        options
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.folder.join(name), contents).unwrap();
    }

    pub fn edit(&self, name: &str, change: impl FnOnce(&mut Value)) {
        let mut value = read_json(self.folder.join(name));
        change(&mut value);
        self.write(name, value.to_string());
    }

    pub fn tensors(&self) -> Vec<Stored> {
        let file = fs::read(self.folder.join("model.safetensors")).unwrap();
        let (length, rest) = file.split_first_chunk().unwrap();
        let (header, data) = rest.split_at(u64::from_le_bytes(*length) as usize);
        let mut header: Map<String, Value> = serde_json::from_slice(header).unwrap();
        header.remove("__metadata__");
        let stored = |(name, info): (String, Value)| {
            let [start, end] = [0, 1].map(|i| info["data_offsets"][i].as_u64().unwrap() as usize);
            Stored {
                name,
                dtype: info["dtype"].clone(),
                shape: info["shape"].clone(),
                bytes: data[start..end].into(),
            }
        };
        header.into_iter().map(stored).collect()
    }

    pub fn edit_tensors(&self, change: impl FnOnce(&mut Vec<Stored>)) {
        let mut tensors = self.tensors();
        change(&mut tensors);
        let (mut header, mut data) = (json!({}), Vec::new());
        for Stored { name, dtype, shape, bytes } in tensors {
            let offsets = [data.len(), data.len() + bytes.len()];
            header[name] = json!({ "dtype": dtype, "shape": shape, "data_offsets": offsets });
            data.extend(bytes);
        }
        let header = header.to_string().into_bytes();
        self.write("model.safetensors", [(header.len() as u64).to_le_bytes().into(), header, data].concat());
    }

    /// The folder in F16, as the bytes of a file.
    pub fn convert(&self) -> Result<Vec<u8>, ImportError> {
        let out = self.root.path().join("out.gguf");
        quantize(&self.folder, &out, Recipe::F16, &self.options())?;
        Ok(fs::read(out).unwrap())
    }

    pub fn converted(&self) -> ModelFile {
        ModelFile::from_bytes(self.convert().unwrap()).unwrap()
    }

    pub fn resolve(&self, suffix: &str) -> Result<PathBuf, ImportError> {
        resolve_model(format!("{}{suffix}", self.folder.display()), &self.options())
    }
}
