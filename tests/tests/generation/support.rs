//! The tiny models, and what a generation leaves behind.

use std::path::Path;

use quernel::{
    Context, ContextOptions, GenerateOptions, GgufWriter, ImportOptions, LoadOptions, Metadata, Model,
    ModelFile, PoolOptions, Recipe, Sampling, StopReason, TokenCounts, quantize,
};

pub const ARCHITECTURES: [&str; 5] = ["llama", "qwen2", "qwen3", "lfm2", "gemma4"];

pub fn model(architecture: &str) -> Model {
    edited_model(architecture, |_| {}, |_, _, _| {})
}

/// A model with its metadata changed, and each tensor's name, dimensions and bytes passed through `edit`.
pub fn edited_model(
    architecture: &str,
    edit_metadata: impl FnOnce(&mut Metadata),
    edit: impl Fn(&str, &mut Vec<usize>, &mut Vec<u8>),
) -> Model {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.gguf");
    let checkpoint = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/models").join(architecture);
    quantize(checkpoint, &path, Recipe::F16, &ImportOptions::default()).unwrap();
    let file = ModelFile::open(path).unwrap();

    let mut metadata = Metadata::new();
    for (key, value) in file.metadata() {
        metadata.set(key, value);
    }
    edit_metadata(&mut metadata);
    let (mut listing, mut contents) = (Vec::new(), Vec::new());
    for tensor in file.tensors() {
        let (mut dims, mut bytes) = (tensor.dims().to_vec(), tensor.data().to_vec());
        edit(tensor.name(), &mut dims, &mut bytes);
        listing.push((tensor.name(), tensor.ty(), dims));
        contents.push(bytes);
    }
    let mut writer = GgufWriter::new(Vec::new(), &metadata, listing).unwrap();
    contents.iter().for_each(|bytes| writer.write_data(bytes).unwrap());

    let mut options = LoadOptions::default();
    options.pool = PoolOptions::default().threads(1);
    Model::load(ModelFile::from_bytes(writer.finish().unwrap()).unwrap(), &options).unwrap()
}

pub fn context(model: &Model, size: usize) -> Context {
    let mut options = ContextOptions::default();
    options.size = Some(size);
    model.context(&options).unwrap()
}

pub fn greedy(max_tokens: usize) -> GenerateOptions {
    let mut options = GenerateOptions::default();
    options.sampling = Sampling::greedy();
    options.max_tokens = Some(max_tokens);
    options
}

/// All that a caller can see of a generation, except for its counts.
#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub pieces: Vec<String>,
    pub tokens: Vec<u32>,
    pub stop_reason: Option<StopReason>,
    pub held: Vec<u32>,
}

/// Takes at most so many pieces.
pub fn generate_some(
    context: &mut Context,
    prompt: &[u32],
    options: &GenerateOptions,
    most_pieces: usize,
) -> (Outcome, TokenCounts) {
    let mut generation = context.generate(prompt, options).unwrap();
    let pieces = std::iter::from_fn(|| generation.next_text().unwrap().map(String::from));
    let pieces = pieces.take(most_pieces).collect();
    let (tokens, stop_reason, counts) =
        (generation.tokens().to_vec(), generation.stop_reason(), generation.counts());
    drop(generation);
    (Outcome { pieces, tokens, stop_reason, held: context.tokens().to_vec() }, counts)
}

pub fn generate(context: &mut Context, prompt: &[u32], options: &GenerateOptions) -> Outcome {
    generate_some(context, prompt, options, usize::MAX).0
}

/// A prompt after which greedy generation soon repeats itself, so that long drafts are accepted.
pub fn looping_prompt(model: &Model) -> Vec<u32> {
    let mut context = context(model, 256);
    let loops = |prompt: &Vec<u32>| {
        let (outcome, counts) = generate_some(&mut context, prompt, &greedy(48), usize::MAX);
        outcome.stop_reason == Some(StopReason::Length) && counts.accepted >= 12 && outcome.pieces.len() > 24
    };
    (1..250).map(|token| vec![token; 6]).find(loops).expect("some prompt leads into a loop")
}
