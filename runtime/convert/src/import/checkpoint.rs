//! A Hugging Face folder or a Cactus bundle, seen as the GGUF file that it converts to.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use quernel_core::ops::Pairing;
use quernel_core::{TensorType, decode};
use quernel_engine::internal::{Bytes, ROTATES_HALVES};
use quernel_engine::{CqTensor, FileError, ModelFile, Tensor};

use super::config::{Config, Layer, ROTATION_MANIFEST};
use super::json::Json;
use super::tensor_table::{self, Axis, EMBEDDING, Entry, HEAD};
use super::vocabulary::Vocabulary;
use super::weights::{self, Stored, is_idle};
use super::{ImportError, bundle, locate};
use crate::gguf::{Metadata, assemble};
use crate::quantize::{Source, SourceTensor};

/// Every file that is read, besides the weights.
pub(super) const DESCRIPTIONS: [&str; 8] = [
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
    "chat_template.json",
    weights::INDEX,
    ROTATION_MANIFEST,
];

pub(super) struct Checkpoint {
    paths: Vec<PathBuf>,
    metadata: Metadata,
    tensors: Vec<Converted>,
}

struct Converted {
    description: SourceTensor,
    bytes: Bytes,
    cq: Option<CqTensor>,
    /// The head size, if the two halves of each head's rows are to be interleaved.
    paired_head: Option<usize>,
}

impl Checkpoint {
    pub fn open(folder: &Path, name: &str) -> Result<Self, ImportError> {
        let config = Config::read(folder)?;
        let family = config.family;
        let vocabulary = Vocabulary::read(folder, family)?;
        let generation = Json::read_optional(folder, "generation_config.json")?;
        let (mut paths, stored) = if bundle::is_bundle(folder) {
            let manifest = bundle::manifest(folder)?;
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
            let stored = weights::read(&paths)?;
            (paths, stored)
        };
        let mut plan = Plan::new(folder, &config, stored);
        paths.extend(DESCRIPTIONS.iter().map(|name| folder.join(name)).filter(|path| path.exists()));

        plan.add_ends()?;
        let layers = config.layers.iter().enumerate();
        let feed_forward =
            layers.map(|(index, &layer)| plan.add_layer(index, layer)).collect::<Result<_, _>>()?;
        plan.refuse_leftovers()?;

        let size = plan.vocabulary.unwrap_or(0);
        let mut metadata = Metadata::new();
        metadata.set("general.architecture", family.name).set("general.type", "model");
        metadata.set("general.name", name);
        super::generation::describe(&generation, &mut metadata)?;
        config.describe(size, feed_forward, &mut metadata);
        vocabulary.describe(size, &[&generation, &config.json], &mut metadata)?;
        Ok(Self { paths, metadata, tensors: plan.tensors })
    }
}

/// Goes through a family's tensors, checking each tensor against the configuration.
struct Plan<'a> {
    folder: &'a Path,
    config: &'a Config,
    unclaimed: BTreeMap<String, Stored>,
    tensors: Vec<Converted>,
    /// These two are set by the first tensor that has such an axis, the second in each layer anew.
    vocabulary: Option<u32>,
    feed_forward: Option<u32>,
}

impl<'a> Plan<'a> {
    fn new(folder: &'a Path, config: &'a Config, unclaimed: BTreeMap<String, Stored>) -> Self {
        Self { folder, config, unclaimed, tensors: Vec::new(), vocabulary: None, feed_forward: None }
    }

    /// Adds all that is outside the layers.
    fn add_ends(&mut self) -> Result<(), ImportError> {
        let bytes = |entry: Entry| self.unclaimed.get(entry.0).map(|tensor| &tensor.bytes[..]);
        let is_tied = match bytes(HEAD) {
            Some(head) => Some(head) == bytes(EMBEDDING),
            None => self.config.json.flag("tie_word_embeddings")? != Some(false),
        };
        if is_tied {
            self.unclaimed.remove(HEAD.0);
        }
        let entries = [&EMBEDDING].into_iter().chain((!is_tied).then_some(&HEAD));
        for entry in entries.chain(&tensor_table::of_model(self.config.family)) {
            self.add(entry, "", "", Layer::default())?;
        }
        if let Some(divisors) = &self.config.rope.divisors {
            let (name, dims) = ("rope_freqs.weight".to_owned(), vec![divisors.len()]);
            self.tensors.push(Converted {
                description: SourceTensor { name, dims, ty: TensorType::F32 },
                bytes: divisors.iter().flat_map(|divisor| divisor.to_le_bytes()).collect::<Vec<_>>().into(),
                cq: None,
                paired_head: None,
            });
        }
        Ok(())
    }

    /// Returns the layer's feed-forward size.
    fn add_layer(&mut self, index: usize, layer: Layer) -> Result<u32, ImportError> {
        let (theirs, ours) = (format!("layers.{index}."), format!("blk.{index}."));
        for entry in &tensor_table::of_layer(self.config.family, self.config.biases) {
            self.add(entry, &theirs, &ours, layer)?;
        }
        Ok(self.feed_forward.take().unwrap_or(0))
    }

    fn add(&mut self, entry: &Entry, theirs: &str, ours: &str, layer: Layer) -> Result<(), ImportError> {
        let &(their_name, our_name, axes, when) = entry;
        let their_name = format!("{theirs}{their_name}");
        let stored = self.unclaimed.remove(&their_name);
        // Layers that share keys may still carry weights for them.
        if !self.config.expects(when, layer) {
            return Ok(());
        }
        // transformers fills an absent bias with zeros.
        if stored.is_none() && our_name.ends_with(".bias") {
            return Ok(());
        }
        let missing = || ImportError::invalid(self.folder, format!("the tensor `{their_name}` is missing"));
        let stored = stored.ok_or_else(missing)?;
        let ty = stored.ty()?;
        self.check_shape(&stored, axes, layer)?;
        let kept = stored.shape.iter().zip(axes).filter(|&(_, &axis)| axis != Axis::One || axes.len() == 1);
        let dims = kept.map(|(&length, _)| length).rev().collect();
        let is_paired =
            self.config.family.pairing == Pairing::Adjacent && matches!(axes[0], Axis::Queries | Axis::Keys);
        self.tensors.push(Converted {
            description: SourceTensor { name: format!("{ours}{our_name}"), dims, ty },
            bytes: stored.bytes,
            cq: stored.cq,
            paired_head: is_paired.then_some(layer.head as usize),
        });
        Ok(())
    }

    fn check_shape(&mut self, stored: &Stored, axes: &[Axis], layer: Layer) -> Result<(), ImportError> {
        let length = |(index, &axis): (usize, &Axis)| {
            self.config.length(axis, layer).unwrap_or_else(|| {
                let own = stored.shape.get(index).and_then(|&length| u32::try_from(length).ok());
                let free =
                    if axis == Axis::Vocabulary { &mut self.vocabulary } else { &mut self.feed_forward };
                (*free.get_or_insert(own.unwrap_or(1).max(1))).into()
            })
        };
        let expected: Vec<u64> = axes.iter().enumerate().map(length).collect();
        if stored.shape.iter().map(|&length| length as u64).eq(expected.iter().copied()) {
            return Ok(());
        }
        let Stored { full_name, shape, file, .. } = stored;
        let reason =
            format!("the tensor `{full_name}` has the shape {shape:?}, but config.json means {expected:?}");
        Err(ImportError::invalid(file, reason))
    }

    /// A tensor that nothing claimed would have changed the result.
    fn refuse_leftovers(&self) -> Result<(), ImportError> {
        let Some((_, tensor)) = self.unclaimed.iter().find(|(name, _)| !is_idle(name)) else { return Ok(()) };
        let (layers, name) = (self.config.layers.len(), self.config.family.name);
        let supported = format!("the usual tensors of {name}, in the {layers} layers of config.json");
        Err(ImportError::unsupported(&tensor.file, format!("the tensor `{}`", tensor.full_name), supported))
    }
}

/// Where a checkpoint has GGUF's row `index`: it turns row i with i + head / 2, and GGUF's llama 2i with 2i + 1.
fn unpaired(index: usize, head: usize) -> usize {
    index / head * head + index % head / 2 + index % 2 * (head / 2)
}

impl Source for Checkpoint {
    fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    fn metadata(&self) -> Metadata {
        self.metadata.clone()
    }

    fn in_place(&self) -> Result<ModelFile, FileError> {
        let tensors = self.tensors.iter().map(|Converted { description: it, bytes, cq, .. }| match cq {
            Some(cq) => Tensor::from_cq(&it.name, bytes.clone(), cq.clone()),
            None => Tensor::from_parts(&it.name, it.ty, &it.dims, bytes.clone()),
        });
        assemble(self.metadata().set(ROTATES_HALVES, true), tensors.collect(), self.paths.clone())
    }

    fn tensors(&self) -> Result<Vec<SourceTensor>, FileError> {
        Ok(self.tensors.iter().map(|tensor| tensor.description.clone()).collect())
    }

    fn read_rows(&self, tensor: usize, rows: Range<usize>, out: &mut [f32]) {
        let Converted { description, bytes, cq, paired_head } = &self.tensors[tensor];
        let row_bytes = bytes.len() / description.rows();
        for (row, out) in rows.zip(out.chunks_exact_mut(description.columns())) {
            let row = paired_head.map_or(row, |head| unpaired(row, head));
            match cq {
                Some(cq) => cq.decode_row(row, out),
                None => decode(description.ty, &bytes[row * row_bytes..][..row_bytes], out)
                    .expect("`open` has checked the types, and the header's parser the sizes"),
            }
            // A bias has a value where its matrix has a row.
            if let (Some(head), [_]) = (paired_head, &description.dims[..]) {
                let stored = out.to_vec();
                out.iter_mut().enumerate().for_each(|(index, value)| *value = stored[unpaired(index, *head)]);
            }
        }
    }

    fn stored_bytes(&self, tensor: usize) -> Option<&[u8]> {
        let tensor = &self.tensors[tensor];
        tensor.paired_head.is_none().then_some(&tensor.bytes)
    }

    fn release(&self, tensor: usize) {
        self.tensors[tensor].bytes.release();
    }
}
