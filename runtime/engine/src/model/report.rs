//! What a model can say of its kernels and of the memory that a step reads.

use quernel_base::prelude::*;
use quernel_core::CacheType;
use quernel_core::work::Units;

use super::graph::CacheShape;
use super::{Model, key_table, residency};

impl Model {
    /// How a tensor of the file is used: the name of the kernel that multiplies it, which starts with its
    /// instruction set, or else `lookup` or `vector`. `None` if the model does not use it as a matrix or vector.
    pub fn kernel(&self, tensor: &str) -> Option<String> {
        let graph = self.graph();
        if let Some(weights) = graph.matrices().into_iter().find(|weights| weights.name == tensor) {
            return Some(weights.matrix().kernel().to_string());
        }
        let stored = self.file().tensor(tensor)?;
        let is_convolution = [".conv.weight", ".ssm_conv1d.weight"].iter().any(|end| tensor.ends_with(end));
        let is_vector = stored.cq().is_none() && stored.rows() == 1 || is_convolution;
        if graph.tables().any(|table| table.name == tensor) {
            Some("lookup".into())
        } else {
            is_vector.then(|| "vector".into())
        }
    }

    /// The keys of its architecture that this release knows nothing of, and so ignores.
    #[doc(hidden)]
    pub fn unknown_keys(&self) -> Vec<&str> {
        key_table::unknown(self.file(), self.architecture())
    }

    /// Whether a model that was left in its file is one that `LoadOptions::prepack_if_small` would have prepacked.
    #[doc(hidden)]
    pub fn is_small(&self) -> bool {
        residency::is_small(self.graph())
    }

    /// How many experts a token chooses in a layer, and of how many, if the model has any.
    #[doc(hidden)]
    pub fn experts(&self) -> Option<[usize; 2]> {
        self.graph().matrices().iter().find_map(|weights| weights.chosen_experts)
    }

    /// The bytes of the matrices that one decode step reads. Of experts, only as many count as a token chooses.
    pub fn weight_bytes(&self) -> u64 {
        self.graph().matrices().iter().map(|weights| weights.bytes_per_token() as u64).sum()
    }

    /// The bytes of cache that a decode step reads once there are so many tokens in its context, as f16.
    pub fn cache_bytes_read(&self, tokens: usize) -> u64 {
        self.cache_bytes_read_as(CacheType::F16, tokens)
    }

    /// [`Self::cache_bytes_read`] for a cache of any type.
    pub fn cache_bytes_read_as(&self, cache_type: CacheType, tokens: usize) -> u64 {
        let graph = self.graph();
        let read = |cache: CacheShape| match cache {
            CacheShape::Recurrence(shape) => shape.state_bytes(),
            _ => tokens.min(cache.reach().unwrap_or(tokens)) as u64 * cache.bytes_per_position() as u64,
        };
        let caches = graph.layers.iter().flat_map(|layer| &graph.caches[layer.mixer.caches()]);
        caches.map(|cache| read(cache.of_type(cache_type))).sum()
    }

    /// Reads the bytes of [`Self::weight_bytes`] on the pool and computes nothing, which shows how fast
    /// memory would let a decode step be. Returns a checksum.
    pub fn read_weights(&self) -> u64 {
        const CHUNK: usize = 1 << 20;
        let (cpu, matrices) = (self.cpu(), self.graph().matrices());
        let chunks: Vec<&[u8]> = matrices
            .iter()
            .flat_map(|weights| weights.bytes[..weights.bytes_per_token()].chunks(CHUNK))
            .collect();
        let mut sums = vec![0u64; self.pool().threads()];
        self.pool().run(self.weight_bytes(), &mut sums, Units(chunks.len()), |sum, units, ()| {
            *sum += chunks[units].iter().map(|chunk| u64::from(cpu.checksum(chunk))).sum::<u64>();
        });
        sums.iter().sum()
    }
}
