//! Loading a model: from a file's keys and tensors to a graph of layers.

mod build;
mod config;
mod fingerprint;
pub(crate) mod graph;
#[cfg(feature = "std")]
mod in_place;
mod key_table;
mod keys;
mod report;
mod residency;
mod rope;
mod tensors;
mod weights;

use core::fmt;
#[cfg(feature = "std")]
use std::sync::{Once, OnceLock};

use quernel_base::error::Error;
use quernel_base::{levels, setters};
use quernel_core::{Cpu, Level};

pub(crate) use self::build::OTHER_HEADS;
use self::config::Config;
pub(crate) use self::config::LONGEST_CONTEXT;
pub use self::config::{LARGEST_HEAD, MOST_LAYERS};
use self::graph::Graph;
pub use self::residency::Residency;
pub use self::rope::yarn_sharpening;
pub(crate) use self::weights::Weights;
use crate::family::Family;
use crate::file::ModelFile;
use crate::pool::Pool;
#[cfg(feature = "std")]
use crate::pool::PoolOptions;
use crate::sync::Arc;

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
    /// Whether to do so anyway for a small model in a mapped file: one with 1 to 512 MiB of quantized matrices.
    /// Experts do not count, and stay as they are. Default false, but `Model::open` and the command set it.
    pub prepack_if_small: bool,
    /// The threads that the model's contexts share.
    #[cfg(feature = "std")]
    pub pool: PoolOptions,
}

impl LoadOptions {
    setters!(level: Some(Level), residency: Residency, prepack: bool, prepack_if_small: bool,);
    #[cfg(feature = "std")]
    setters!(pool: PoolOptions,);
}

/// A loaded model. Clones share it, and it can serve any number of sequences and workspaces at once.
#[derive(Clone)]
pub struct Model(Arc<Loaded>);

struct Loaded {
    file: ModelFile,
    architecture: &'static str,
    trained_context: usize,
    is_corrected: bool,
    cpu: Cpu,
    graph: Graph,
    pool: Pool,
    #[cfg(feature = "std")]
    populated: Once,
    #[cfg(feature = "std")]
    fingerprint: OnceLock<u64>,
}

impl Loaded {
    /// A file that is refused starts no thread.
    fn new(file: ModelFile, options: &LoadOptions, pool: &dyn Fn() -> Pool) -> Result<Self, Error> {
        // Even the best may fail: a WebAssembly module can be built with no other to fall back on.
        let level = options.level.unwrap_or_else(|| levels::best().level());
        let cpu = levels::detect(level).ok_or(Error::Level { level })?;
        file.check_is_language_model()?;
        let file = file.text_model();
        let family = &Family::of(&file)?;
        let config = Config::read(&file, family)?;
        let mut graph = build::build(&file, family, &config, cpu)?;
        #[cfg(feature = "std")]
        warn_if_unoptimized();
        let pool = pool();
        residency::settle(&file, &mut graph, options, &pool)?;
        Ok(Self {
            file,
            architecture: family.name,
            trained_context: config.trained_context,
            is_corrected: config.is_corrected,
            cpu,
            graph,
            pool,
            #[cfg(feature = "std")]
            populated: Once::new(),
            #[cfg(feature = "std")]
            fingerprint: OnceLock::new(),
        })
    }
}

impl Model {
    /// Checks that `file` is a model that can run, and prepares it. By default no matrix is read yet.
    ///
    /// Without std it will run on the caller's thread alone.
    pub fn load(file: ModelFile, options: &LoadOptions) -> Result<Self, Error> {
        #[cfg(feature = "std")]
        let pool = || Pool::new(&options.pool);
        #[cfg(not(feature = "std"))]
        let pool = || Pool::without_own_threads(1);
        Ok(Self(Arc::new(Loaded::new(file, options, &pool)?)))
    }

    /// Like [`load`](Self::load), on the threads of `pool`, which other models may share.
    pub fn load_on(file: ModelFile, options: &LoadOptions, pool: &Pool) -> Result<Self, Error> {
        Ok(Self(Arc::new(Loaded::new(file, options, &|| pool.clone())?)))
    }

    /// The file that the model came from, less any vision and audio tensors.
    pub fn file(&self) -> &ModelFile {
        &self.0.file
    }

    /// The architecture, as GGUF names it.
    pub fn architecture(&self) -> &'static str {
        self.0.architecture
    }

    /// The instruction set that the kernels run on.
    pub fn level(&self) -> Level {
        self.0.cpu.level()
    }

    /// The threads. While one workspace has them, others compute on their own callers.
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

    /// Refuses an encoder, which has no logits.
    #[doc(hidden)]
    pub fn check_is_decoder(&self) -> Result<(), Error> {
        let Some(encoder) = self.graph().encoder() else { return Ok(()) };
        Err(Error::Encoder { architecture: self.0.architecture, is_reranker: encoder.classifier.is_some() })
    }

    pub(crate) fn graph(&self) -> &Graph {
        &self.0.graph
    }

    pub(crate) fn cpu(&self) -> Cpu {
        self.0.cpu
    }

    /// Whether both are clones of one model.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// A hash of all that decides the logits. It reads every weight, and with std does so only once.
    pub(crate) fn fingerprint(&self) -> u64 {
        let compute = || fingerprint::of(self);
        #[cfg(feature = "std")]
        return *self.0.fingerprint.get_or_init(compute);
        #[cfg(not(feature = "std"))]
        compute()
    }

    /// Maps the matrices' pages in bulk, once. That is quicker than a fault for each, and a prefetch of a page
    /// that is not mapped does nothing. Experts wait until they are chosen, since they may not all fit in memory.
    #[cfg(feature = "std")]
    pub(crate) fn populate(&self) {
        self.0.populated.call_once(|| {
            let (mut matrices, pool) = (self.graph().matrices(), self.pool());
            matrices.retain(|weights| weights.chosen_experts.is_none());
            let (workers, units) =
                (&mut std::vec![(); pool.threads()], quernel_core::work::Units(matrices.len()));
            pool.run(self.weight_bytes(), workers, units, |(), units, ()| {
                matrices[units].iter().for_each(|weights| weights.bytes.populate());
            });
        });
    }
}

/// Unoptimised kernels are so slow that a program looks hung, and nothing else would say why.
#[cfg(feature = "std")]
fn warn_if_unoptimized() {
    use std::io::Write;
    const WARNING: &str = "warning: quernel's kernels were compiled without optimisation, and will be hundreds of \
        times slower; build with --release, or add to Cargo.toml:\n\n\
        [profile.dev.package]\n\
        quernel-core = { opt-level = 3, debug-assertions = false }\n\
        quernel-engine.opt-level = 3\n\
        quernel-text.opt-level = 3\n\n";
    static WARNED: Once = Once::new();
    if !quernel_core::IS_OPTIMIZED {
        WARNED.call_once(|| _ = std::io::stderr().write_all(WARNING.as_bytes()));
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("architecture", &self.architecture()).finish_non_exhaustive()
    }
}
