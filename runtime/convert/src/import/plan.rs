//! Goes through a family's tensors, finding each in a checkpoint and checking it against the configuration.

use std::collections::BTreeMap;
use std::path::Path;

use quernel_core::ops::Pairing;

use super::ImportError;
use super::config::Config;
use super::converted::{Converted, Run};
use super::encoder_table::{self, CLASSIFIER, FUSED_QKV};
use super::layers::Layer;
use super::tensor_table::{self, Axis, DECAY, DELTA_NORM, EMBEDDING, Entry, FEED_FORWARD_NORM, HEAD};
use super::weights::{Stored, is_idle};

pub(super) struct Plan<'a> {
    folder: &'a Path,
    config: &'a Config,
    unclaimed: BTreeMap<String, Stored>,
    pub tensors: Vec<Converted>,
    /// These two are set by the first tensor that has such an axis, the second in each layer anew.
    pub vocabulary: Option<u32>,
    feed_forward: Option<u32>,
}

/// A layer, and what the names of its tensors start with in a checkpoint and in GGUF.
#[derive(Default)]
struct Place {
    layer: Layer,
    theirs: String,
    ours: String,
}

impl<'a> Plan<'a> {
    pub fn new(folder: &'a Path, config: &'a Config, unclaimed: BTreeMap<String, Stored>) -> Self {
        Self { folder, config, unclaimed, tensors: Vec::new(), vocabulary: None, feed_forward: None }
    }

    /// Adds all that is outside the layers.
    pub fn add_ends(&mut self) -> Result<(), ImportError> {
        match self.config.family.is_encoder {
            true => self.add_ends_of_encoder(),
            false => self.add_ends_of_decoder(),
        }
    }

    fn add_ends_of_encoder(&mut self) -> Result<(), ImportError> {
        for entry in &encoder_table::of_model(self.config.family, self.unclaimed.contains_key(CLASSIFIER)) {
            self.add(entry, &Place::default())?;
        }
        self.unclaimed.retain(|name, _| !encoder_table::is_spare(name));
        Ok(())
    }

    fn add_ends_of_decoder(&mut self) -> Result<(), ImportError> {
        // An embedder is saved from the model inside the one with a head, and so its names have no prefix.
        let is_headless = self.unclaimed.get(EMBEDDING.0).is_some_and(|it| it.full_name == EMBEDDING.0);
        let bytes = |entry: Entry| self.unclaimed.get(entry.0).map(|tensor| &tensor.bytes[..]);
        let is_tied = match bytes(HEAD) {
            Some(head) => Some(head) == bytes(EMBEDDING),
            None => self.config.json.flag("tie_word_embeddings")? != Some(false) || is_headless,
        };
        if is_tied {
            self.unclaimed.remove(HEAD.0);
        }
        let entries = [&EMBEDDING].into_iter().chain((!is_tied).then_some(&HEAD));
        for entry in entries.chain(&tensor_table::of_model(self.config.family)) {
            self.add(entry, &Place::default())?;
        }
        let tables = self.config.rope.divisors.iter();
        self.tensors.extend(tables.map(|&(name, ref divisors)| Converted::vector(name.into(), divisors)));
        Ok(())
    }

    /// Returns the size of the layer's dense feed-forward network, if it has one.
    pub fn add_layer(&mut self, index: usize, layer: Layer) -> Result<Option<u32>, ImportError> {
        let family = self.config.family;
        let theirs = format!("{}.{index}.", family.checkpoint.layers);
        let entries = match family.is_encoder {
            true => {
                encoder_table::of_layer(family, self.unclaimed.contains_key(&format!("{theirs}{FUSED_QKV}")))
            }
            false => tensor_table::of_layer(family, self.config.biases),
        };
        let place = Place { layer, theirs, ours: format!("blk.{index}.") };
        for entry in &entries {
            self.add(entry, &place)?;
        }
        if layer.has_experts {
            self.add_experts(&place)?;
        }
        for (merged, parts) in family.checkpoint.merged_tensors {
            self.merge(&place, merged, parts);
        }
        Ok(self.feed_forward.take())
    }

    fn add(&mut self, entry: &Entry, place: &Place) -> Result<(), ImportError> {
        let &(their_name, our_name, axes, when) = entry;
        let their_name = format!("{}{their_name}", place.theirs);
        // Layers that share keys may still carry weights for them.
        if !self.config.expects(when, place.layer) {
            self.unclaimed.remove(&their_name);
            return Ok(());
        }
        // transformers fills a product's absent bias with zeros.
        if their_name.ends_with(".bias")
            && !our_name.ends_with("norm.bias")
            && !self.unclaimed.contains_key(&their_name)
        {
            return Ok(());
        }
        let (stored, run) = self.claim(&their_name, axes, place.layer)?;
        let kept = (0..axes.len()).filter(|&index| index == 0 || axes[index] != Axis::One);
        let dims = kept.map(|index| stored.shape[index]).rev().collect();
        let family = self.config.family;
        let name = match our_name {
            FEED_FORWARD_NORM => format!("{}{}.weight", place.ours, family.feed_forward_norm),
            _ => format!("{}{our_name}", place.ours),
        };
        let mut tensor = Converted { cq: stored.cq, ..Converted::new(name, dims, vec![run]) };
        if family.pairing == Pairing::Adjacent && matches!(axes[0], Axis::Queries | Axis::Keys) {
            tensor.paired_head = Some(place.layer.head as usize);
        }
        self.reorder_value_heads(&mut tensor, axes);
        let is_norm = our_name.ends_with("norm.weight") && our_name != DELTA_NORM;
        self.tensors.push(match our_name {
            DECAY => tensor.map(|logarithm| -libm::expf(logarithm)),
            _ if is_norm && family.checkpoint.stores_norms_less_one => tensor.map(|weight| weight + 1.0),
            _ => tensor,
        });
        Ok(())
    }

    fn reorder_value_heads(&self, tensor: &mut Converted, axes: &[Axis]) {
        let Some(network) = self.config.delta_net.filter(|network| network.reorders()) else { return };
        let rows_of_head = match axes {
            [.., Axis::DeltaHeads | Axis::DeltaValues] => return tensor.value_heads = Some(network),
            [Axis::DeltaHeads, ..] => 1,
            [Axis::DeltaValues | Axis::DeltaChannels, ..] => network.head as usize,
            _ => return,
        };
        // Any queries and keys come first, and stay.
        let all = tensor.runs.remove(0);
        let first = all.rows - network.value_heads as usize * rows_of_head;
        let starts = network.stored_heads().map(|head| first + head * rows_of_head);
        tensor.runs.push(all.part(0..first));
        tensor.runs.extend(starts.map(|start| all.part(start..start + rows_of_head)));
    }

    /// Stacks the experts' matrices. A checkpoint has a tensor for each, or two stacks: gate with up, and down.
    fn add_experts(&mut self, place: &Place) -> Result<(), ImportError> {
        use Axis::{DoubleExpertSize, ExpertSize, Experts, Width};
        let (layer, names) = (place.layer, self.config.family.checkpoint.experts);
        let [count, size, width] =
            [Experts, ExpertSize, Width].map(|axis| self.config.length(axis, layer).unwrap_or(0) as usize);
        let name = |rest: &str| format!("{}{}.{rest}", place.theirs, names.module);
        let [mut gates, mut ups, mut downs] = [const { Vec::new() }; 3];
        let suffixes = ["", ".weight"];
        match suffixes.into_iter().find(|it| self.unclaimed.contains_key(&name(&format!("gate_up_proj{it}"))))
        {
            Some(suffix) => {
                let [both, down] = ["gate_up_proj", "down_proj"].map(|it| name(&format!("{it}{suffix}")));
                let both = self.claim(&both, &[Experts, DoubleExpertSize, Width], layer)?.1;
                downs.push(self.claim(&down, &[Experts, Width, ExpertSize], layer)?.1);
                for start in (0..both.rows).step_by(2 * size) {
                    gates.push(both.part(start..start + size));
                    ups.push(both.part(start + size..start + 2 * size));
                }
            }
            None => {
                for expert in 0..count {
                    let [gate, up, down] = names.matrices.map(|it| name(&format!("{expert}.{it}.weight")));
                    gates.push(self.claim(&gate, &[ExpertSize, Width], layer)?.1);
                    ups.push(self.claim(&up, &[ExpertSize, Width], layer)?.1);
                    downs.push(self.claim(&down, &[Width, ExpertSize], layer)?.1);
                }
            }
        }
        let mut add = |role: &str, columns, rows, runs| {
            let name = format!("{}ffn_{role}_exps.weight", place.ours);
            self.tensors.push(Converted::new(name, vec![columns, rows, count], runs));
        };
        if names.are_written_fused {
            add("gate_up", width, 2 * size, gates.into_iter().zip(ups).flat_map(<[_; 2]>::from).collect());
        } else {
            add("gate", width, size, gates);
            add("up", width, size, ups);
        }
        add("down", size, width, downs);
        Ok(())
    }

    /// Makes one matrix of two that have the same input, if the layer has them.
    fn merge(&mut self, place: &Place, merged: &str, parts: &[&str; 2]) {
        let is_called =
            |tensor: &Converted, name| tensor.description.name.strip_prefix(&place.ours) == Some(name);
        let found = parts.map(|part| self.tensors.iter().rposition(|tensor| is_called(tensor, part)));
        let [Some(first), Some(second)] = found else { return };
        let Converted { description, runs, .. } = &self.tensors[second];
        let (rows, runs) = (description.rows(), runs.clone());
        let tensor = &mut self.tensors[first];
        tensor.description.name = format!("{}{merged}", place.ours);
        tensor.description.dims[1] += rows;
        tensor.runs.extend(runs);
        self.tensors.remove(second);
    }

    /// Takes a tensor that has to be there, with that shape, and gives it with all of its rows.
    fn claim(&mut self, name: &str, axes: &[Axis], layer: Layer) -> Result<(Stored, Run), ImportError> {
        let missing = || ImportError::invalid(self.folder, format!("the tensor `{name}` is missing"));
        let stored = self.unclaimed.remove(name).ok_or_else(missing)?;
        let ty = stored.ty()?;
        self.check_shape(&stored, axes, layer)?;
        let rows = stored.shape.iter().rev().skip(1).product();
        let run = Run { bytes: stored.bytes.clone(), ty, rows };
        Ok((stored, run))
    }

    fn check_shape(&mut self, stored: &Stored, axes: &[Axis], layer: Layer) -> Result<(), ImportError> {
        let length = |(index, &axis): (usize, &Axis)| {
            self.config.length(axis, layer).unwrap_or_else(|| {
                let own = stored.shape.get(index).and_then(|&length| u32::try_from(length).ok());
                let free =
                    if axis == Axis::Vocabulary { &mut self.vocabulary } else { &mut self.feed_forward };
                let times = if axis == Axis::DoubleFeedForward { 2 } else { 1 };
                times * u64::from(*free.get_or_insert(own.unwrap_or(1).max(1)))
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
    pub fn refuse_leftovers(&self) -> Result<(), ImportError> {
        let Some((_, tensor)) = self.unclaimed.iter().find(|(name, _)| !is_idle(name)) else { return Ok(()) };
        let (layers, name) = (self.config.layers.len(), self.config.family.name);
        let supported = format!("the usual tensors of {name}, in the {layers} layers of config.json");
        Err(ImportError::unsupported(&tensor.file, format!("the tensor `{}`", tensor.full_name), supported))
    }
}
