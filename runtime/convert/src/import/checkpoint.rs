//! A Hugging Face folder or a Cactus bundle, seen as the GGUF file that it converts to.

use std::ops::Range;
use std::path::{Path, PathBuf};

use quernel_engine::internal::ROTATES_HALVES;
use quernel_engine::{FileError, ModelFile};

use super::config::{Config, ROTATION_MANIFEST};
use super::converted::Converted;
use super::json::Json;
use super::plan::Plan;
use super::vocabulary::Vocabulary;
use super::{ImportError, bundle, locate, modules, weights};
use crate::gguf::{Metadata, assemble};
use crate::quantize::{Source, SourceTensor};

/// Every file that is read, besides the weights.
pub(super) const DESCRIPTIONS: [&str; 10] = [
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
    "chat_template.json",
    weights::INDEX,
    ROTATION_MANIFEST,
    modules::MODULES,
    modules::POOLING,
];

pub(super) struct Checkpoint {
    paths: Vec<PathBuf>,
    metadata: Metadata,
    tensors: Vec<Converted>,
}

impl Checkpoint {
    pub fn open(folder: &Path, name: &str) -> Result<Self, ImportError> {
        let config = Config::read(folder)?;
        let family = config.family;
        let vocabulary = Vocabulary::read(folder, family)?;
        let generation = Json::read_optional(folder, "generation_config.json")?;
        let (mut paths, stored) = if bundle::is_bundle(folder) {
            let manifest = bundle::manifest(folder)?;
            if config.changes_tensors() || family.is_encoder {
                let what = format!("a Cactus bundle of this {} model", family.name);
                return Err(manifest.unsupported(what, "its Hugging Face checkpoint, or a GGUF file"));
            }
            let stored = bundle::read(folder, &manifest)?;
            (
                [manifest.path]
                    .into_iter()
                    .chain(stored.values().map(|tensor| tensor.file.clone()))
                    .collect(),
                stored,
            )
        } else {
            let shards = weights::file_names(folder, &locate::file_names(folder)?)?;
            let paths: Vec<_> = shards.iter().map(|name| folder.join(name)).collect();
            let stored = weights::read(&paths, family)?;
            (paths, stored)
        };
        let mut plan = Plan::new(folder, &config, stored);
        paths.extend(DESCRIPTIONS.iter().map(|name| folder.join(name)).filter(|path| path.exists()));

        plan.add_ends()?;
        let mut dense_sizes = Vec::new();
        for (index, &layer) in config.layers.iter().enumerate() {
            dense_sizes.extend(plan.add_layer(index, layer)?);
        }
        plan.refuse_leftovers()?;

        let size = plan.vocabulary.unwrap_or(0);
        let mut metadata = Metadata::new();
        metadata.set("general.architecture", family.name).set("general.type", "model");
        metadata.set("general.name", name);
        super::generation::describe(&generation, &mut metadata)?;
        config.describe(size, dense_sizes, &mut metadata);
        vocabulary.describe(size, &[&generation, &config.json], &mut metadata)?;
        Ok(Self { paths, metadata, tensors: plan.tensors })
    }
}

impl Source for Checkpoint {
    fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    fn metadata(&self) -> Metadata {
        self.metadata.clone()
    }

    fn in_place(&self) -> Result<Option<ModelFile>, FileError> {
        let tensors: Option<_> = self.tensors.iter().map(Converted::in_place).collect();
        tensors
            .map(|all| assemble(self.metadata().set(ROTATES_HALVES, true), all, self.paths.clone()))
            .transpose()
    }

    fn tensors(&self) -> Result<Vec<SourceTensor>, FileError> {
        Ok(self.tensors.iter().map(|tensor| tensor.description.clone()).collect())
    }

    fn read_rows(&self, tensor: usize, rows: Range<usize>, out: &mut [f32]) {
        let tensor = &self.tensors[tensor];
        let outs = out.chunks_exact_mut(tensor.description.columns());
        rows.zip(outs).for_each(|(row, out)| tensor.read_row(row, out));
    }

    fn stored_bytes(&self, tensor: usize) -> Option<&[u8]> {
        self.tensors[tensor].stored_bytes()
    }

    fn release(&self, tensor: usize) {
        self.tensors[tensor].runs.iter().for_each(|run| run.bytes.release());
    }
}
