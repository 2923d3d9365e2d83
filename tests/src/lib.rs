//! Support shared by the whole-model tests.

pub mod allocations;

use std::path::{Path, PathBuf};

use quernel::{
    Context, ContextOptions, ImportOptions, LoadOptions, Metadata, Model, ModelFile, PoolOptions, Recipe,
};
pub use quernel_platforms::seeded::FAMILIES as SEEDED_FAMILIES;
use quernel_platforms::{Tensor, seeded, write_gguf};

/// The architectures that have a tiny stored checkpoint of that name.
pub const ARCHITECTURES: [&str; 5] = ["llama", "qwen2", "qwen3", "lfm2", "gemma4"];

/// Those, and seeded models that between them have every other kind of mixer, cache and feed-forward network.
pub const KINDS: [&str; 8] =
    ["llama", "qwen2", "qwen3", "lfm2", "gemma4", "qwen35moe", "lfm3", "gemma4-experts"];

/// The folder of an architecture's tiny Hugging Face checkpoint.
pub fn checkpoint(architecture: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/models").join(architecture)
}

/// A temporary folder with a seeded model's Hugging Face checkpoint.
pub fn seeded_checkpoint(name: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    seeded::write_checkpoint(name, folder.path()).unwrap();
    folder
}

/// A model file taken apart, so that a test can change it.
#[derive(Clone)]
pub struct Parts {
    /// The keys.
    pub metadata: Metadata,
    /// Each tensor's name, type, dimensions and data.
    pub tensors: Vec<Tensor>,
}

impl Parts {
    /// The tiny checkpoint of one of [`ARCHITECTURES`], or a seeded one such as [`SEEDED_FAMILIES`], converted.
    pub fn of(name: &str, recipe: Recipe) -> Self {
        match ARCHITECTURES.contains(&name) {
            true => Self::converted(&checkpoint(name), recipe),
            false => Self::converted(seeded_checkpoint(name).path(), recipe),
        }
    }

    /// The checkpoint in a folder, converted.
    pub fn converted(checkpoint: &Path, recipe: Recipe) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model.gguf");
        quernel::quantize(checkpoint, &path, recipe, &ImportOptions::default()).unwrap();
        let file = ModelFile::open(path).unwrap();
        let tensors =
            file.tensors().iter().map(|t| (t.name().into(), t.ty(), t.dims().into(), t.data().into()));
        Self { metadata: Metadata::from(&file), tensors: tensors.collect() }
    }

    /// The tensor of this name.
    pub fn tensor(&mut self, name: &str) -> &mut Tensor {
        self.tensors.iter_mut().find(|(other, ..)| other == name).unwrap_or_else(|| panic!("no {name}"))
    }

    /// Takes out the tensor of this name.
    pub fn remove(&mut self, name: &str) -> Tensor {
        let tensor = self.tensor(name).clone();
        self.tensors.retain(|(other, ..)| other != name);
        tensor
    }

    /// The parts as a GGUF file.
    pub fn bytes(&self) -> Vec<u8> {
        write_gguf(Vec::new(), &self.metadata, &self.tensors).unwrap()
    }

    /// The parts as a model.
    pub fn load(&self, options: &LoadOptions) -> Result<Model, quernel::Error> {
        Model::load(ModelFile::from_bytes(self.bytes())?, options)
    }
}

/// Options that share even the smallest job among so many threads.
pub fn on_threads(threads: usize) -> LoadOptions {
    let mut options = LoadOptions::default();
    options.pool = PoolOptions::default().threads(threads).oversubscribe(true).work_per_thread(0);
    options
}

/// A context of `size` tokens that takes `batch` at a step.
pub fn context(model: &Model, size: usize, batch: usize) -> Context {
    let mut options = ContextOptions::default();
    (options.size, options.batch) = (Some(size), Some(batch));
    model.context(&options).unwrap()
}

/// The logits of every position, as bits.
pub fn logit_bits(context: &mut Context, tokens: &[u32]) -> Vec<Vec<u32>> {
    let mut all = Vec::new();
    context.evaluate_each(tokens, |_, logits| all.push(bits(logits))).unwrap();
    all
}

/// The RMS of the difference from the expected logits, relative to their own.
pub fn relative_error(actual: &[f32], expected: &[f32]) -> f32 {
    assert_eq!(actual.len(), expected.len());
    let squares: f32 = actual.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    (squares / expected.iter().map(|x| x * x).sum::<f32>()).sqrt()
}

/// The bits of each value.
pub fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}

/// Seeded token ids below 256, which every tiny model has.
pub fn tokens(seed: u32, count: usize) -> Vec<u32> {
    let next = |state: &u32| Some(state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
    std::iter::successors(Some(seed), next).skip(1).take(count).map(|state| state >> 24).collect()
}

/// The state of a sequence.
pub fn saved(sequence: &quernel::Sequence, note: &str) -> Vec<u8> {
    let mut state = Vec::new();
    sequence.save(note, |bytes| std::io::Write::write_all(&mut state, bytes)).unwrap();
    state
}
