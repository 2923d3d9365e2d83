//! Loading a model: from a file's keys and tensors to a graph of layers.

mod architecture;
mod build;
mod config;
pub(crate) mod graph;
mod residency;
mod tensors;
mod weights;

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Once, OnceLock};

use quernel_core::work::Units;
use quernel_core::{Cpu, Level};

use self::architecture::Architecture;
pub(crate) use self::architecture::ROTATES_HALVES;
use self::config::Config;
pub(crate) use self::config::{LARGEST_HEAD, LONGEST_CONTEXT, MOST_LAYERS};
use self::graph::Graph;
pub use self::residency::Residency;
pub(crate) use self::weights::{Matrix, Weights};
use crate::os::levels;
use crate::{ChatTemplate, Error, ModelFile, Pool, PoolOptions, Tokenizer};

/// How to load a model. No option changes its results.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LoadOptions {
    /// The instruction set. Default `None`: the fastest that the CPU has.
    pub level: Option<Level>,
    /// Where the matrices are read from. Default: the mapped file.
    pub residency: Residency,
    /// Whether to copy quantized matrices into the order that their kernels read fastest. Default false.
    pub prepack: bool,
    /// The threads that the model's contexts share.
    pub pool: PoolOptions,
}

/// A loaded model. Clones share it, and it can serve any number of [`Context`](crate::Context)s at once.
#[derive(Clone)]
pub struct Model(Arc<Loaded>);

struct Loaded {
    file: ModelFile,
    architecture: &'static str,
    trained_context: usize,
    cpu: Cpu,
    graph: Graph,
    pool: Pool,
    populated: Once,
    tokenizer: OnceLock<Tokenizer>,
    chat_template: OnceLock<ChatTemplate>,
}

impl Model {
    /// Maps a GGUF file, or any shard of one, with default options and the pool's environment variables.
    ///
    /// [`resolve_model`](crate::resolve_model) gives the path for a folder or a hub id.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load(
            ModelFile::open(path)?,
            &LoadOptions { pool: PoolOptions::from_env()?, ..Default::default() },
        )
    }

    /// Checks that `file` is a model that can run, and prepares it. By default no matrix is read yet.
    pub fn load(file: ModelFile, options: &LoadOptions) -> Result<Self, Error> {
        let cpu = match options.level {
            Some(level) => levels::detect(level).ok_or(Error::Level { level })?,
            None => levels::best(),
        };
        file.check_is_language_model()?;
        let architecture = &Architecture::of(&file)?;
        let config = Config::read(&file, architecture)?;
        let mut graph = build::build(&file, architecture, &config, cpu)?;
        let pool = Pool::new(&options.pool);
        residency::settle(&mut graph, options.residency, options.prepack, &pool)?;
        Ok(Self(Arc::new(Loaded {
            file,
            architecture: architecture.name,
            trained_context: config.trained_context,
            cpu,
            graph,
            pool,
            populated: Once::new(),
            tokenizer: OnceLock::new(),
            chat_template: OnceLock::new(),
        })))
    }

    /// The file that the model came from.
    pub fn file(&self) -> &ModelFile {
        &self.0.file
    }

    /// The architecture, as GGUF names it.
    pub fn architecture(&self) -> &str {
        self.0.architecture
    }

    /// The instruction set that the kernels run on.
    pub fn level(&self) -> Level {
        self.0.cpu.level()
    }

    /// The threads. While one context has them, others compute on their own callers.
    pub fn pool(&self) -> &Pool {
        &self.0.pool
    }

    /// The number of logits for each position.
    pub fn vocab_size(&self) -> usize {
        self.0.graph.embedding.rows
    }

    /// The longest context that the model was trained for.
    pub fn trained_context(&self) -> usize {
        self.0.trained_context
    }

    /// The number of layers.
    pub fn layers(&self) -> usize {
        self.0.graph.layers.len()
    }

    /// The number of values that stand for a token between layers.
    pub fn width(&self) -> usize {
        self.0.graph.width
    }

    /// The model's tokenizer, which is built when it is first asked for.
    pub fn tokenizer(&self) -> Result<&Tokenizer, Error> {
        get_or_try(&self.0.tokenizer, || Ok(Tokenizer::from_file(self.file())?))
    }

    /// The model's chat template, which is compiled when it is first asked for.
    pub fn chat_template(&self) -> Result<&ChatTemplate, Error> {
        get_or_try(&self.0.chat_template, || Ok(ChatTemplate::from_file(self.file())?))
    }

    /// How a tensor of the file is used: the name of the kernel that multiplies it, which starts with its
    /// instruction set, or else `lookup` or `vector`. `None` if the model does not use it as a matrix or vector.
    pub fn kernel(&self, tensor: &str) -> Option<String> {
        let graph = self.graph();
        if let Some(weights) = graph.matrices().into_iter().find(|weights| weights.name == tensor) {
            return Some(weights.matrix().kernel());
        }
        let mut tables = graph.layer_inputs.iter().map(|inputs| &inputs.table).chain([&graph.embedding]);
        let stored = self.file().tensor(tensor)?;
        let is_vector = stored.cq().is_none() && stored.rows() == 1 || tensor.ends_with(".conv.weight");
        if tables.any(|table| table.name == tensor) {
            Some("lookup".into())
        } else {
            is_vector.then(|| "vector".into())
        }
    }

    /// The bytes of the matrices that one decode step reads.
    pub fn weight_bytes(&self) -> u64 {
        self.graph().matrices().iter().map(|weights| weights.bytes.len() as u64).sum()
    }

    /// The bytes of cache that a decode step reads once there are so many tokens in its context.
    pub fn cache_bytes_read(&self, tokens: usize) -> u64 {
        let graph = self.graph();
        let read = |memory: graph::Memory| {
            tokens.min(memory.reach.unwrap_or(tokens)) as u64 * memory.bytes_per_position as u64
        };
        graph.layers.iter().map(|layer| read(graph.memories[layer.mixer.memory()])).sum()
    }

    /// Reads the bytes of [`Self::weight_bytes`] on the pool and computes nothing, which shows how fast
    /// memory would let a decode step be. Returns a checksum.
    pub fn read_weights(&self) -> u64 {
        const CHUNK: usize = 1 << 20;
        let matrices = self.graph().matrices();
        let chunks: Vec<&[u8]> = matrices.iter().flat_map(|weights| weights.bytes.chunks(CHUNK)).collect();
        let mut sums = vec![0u64; self.pool().threads()];
        self.pool().run(self.weight_bytes(), &mut sums, Units(chunks.len()), |sum, units, ()| {
            *sum += chunks[units].iter().map(|chunk| u64::from(self.0.cpu.checksum(chunk))).sum::<u64>();
        });
        sums.iter().sum()
    }

    pub(crate) fn graph(&self) -> &Graph {
        &self.0.graph
    }

    pub(crate) fn cpu(&self) -> Cpu {
        self.0.cpu
    }

    /// Maps the matrices' pages in bulk, once. That is quicker than a fault for each, and a prefetch of a page
    /// that is not mapped does nothing.
    pub(crate) fn populate(&self) {
        self.0.populated.call_once(|| {
            let (matrices, pool) = (self.graph().matrices(), self.pool());
            pool.run(
                self.weight_bytes(),
                &mut vec![(); pool.threads()],
                Units(matrices.len()),
                |(), units, ()| {
                    matrices[units].iter().for_each(|weights| weights.bytes.populate());
                },
            );
        });
    }
}

fn get_or_try<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T, Error>) -> Result<&T, Error> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("architecture", &self.architecture()).finish_non_exhaustive()
    }
}
