//! The engine's model, with the tokenizer and the chat template of its file.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use quernel_engine::{
    CacheType, ContextOptions, Error, Level, LoadOptions, Pool, PoolOptions, Sequence, Workspace,
};
use quernel_text::{ChatTemplate, Tokenizer};

use crate::file::ModelFile;

/// A loaded model. Clones share it, and it can serve any number of [`Context`](crate::Context)s at once.
#[derive(Clone)]
pub struct Model {
    pub(crate) engine: quernel_engine::Model,
    file: Arc<ModelFile>,
    tokenizer: Arc<OnceLock<Tokenizer>>,
    chat_template: Arc<OnceLock<ChatTemplate>>,
}

impl Model {
    /// Maps a GGUF file, or any shard of one, with default options and the pool's environment variables, but
    /// for [prepacking a small model](field@LoadOptions::prepack_if_small).
    ///
    /// [`resolve_model`](crate::resolve_model) gives the path for a folder or a hub id.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load(
            ModelFile::open(path)?,
            &LoadOptions::default().prepack_if_small(true).pool(PoolOptions::from_env()?),
        )
    }

    /// Checks that `file` is a model that can run, and prepares it. By default no matrix is read yet.
    pub fn load(file: ModelFile, options: &LoadOptions) -> Result<Self, Error> {
        Ok(Self::new(quernel_engine::Model::load(file.0.clone(), options)?, file))
    }

    /// Like [`load`](Self::load), on the threads of `pool`. Models that take turns should share one, or the
    /// threads of each would spin while another works.
    pub fn load_on(file: ModelFile, options: &LoadOptions, pool: &Pool) -> Result<Self, Error> {
        Ok(Self::new(quernel_engine::Model::load_on(file.0.clone(), options, pool)?, file))
    }

    /// Like [`load_on`](Self::load_on) for a whole file in memory, but prepacks it with no second copy.
    ///
    /// [`file`](Self::file) then has the keys and no tensors, since their data may have been reordered.
    #[doc(hidden)]
    pub fn load_in_place(bytes: Vec<u8>, options: &LoadOptions, pool: &Pool) -> Result<Self, Error> {
        let engine = quernel_engine::Model::load_in_place(bytes, options, pool)?;
        let keys = engine.file().clone().with_tensors(Vec::new(), Vec::new());
        Ok(Self::new(engine, ModelFile(keys)))
    }

    fn new(engine: quernel_engine::Model, file: ModelFile) -> Self {
        Self { engine, file: file.into(), tokenizer: Arc::default(), chat_template: Arc::default() }
    }

    /// The same weights, with this tokenizer in place of the file's.
    #[must_use]
    pub fn with_tokenizer(self, tokenizer: Tokenizer) -> Self {
        Self { tokenizer: Arc::new(tokenizer.into()), ..self }
    }

    /// The same weights, with this chat template in place of the file's.
    #[must_use]
    pub fn with_chat_template(self, template: ChatTemplate) -> Self {
        Self { chat_template: Arc::new(template.into()), ..self }
    }

    /// The file that the model came from.
    pub fn file(&self) -> &ModelFile {
        &self.file
    }

    /// The model's tokenizer, which is built when it is first asked for.
    pub fn tokenizer(&self) -> Result<&Tokenizer, Error> {
        get_or_try(&self.tokenizer, || Ok(Tokenizer::from_file(self.file())?))
    }

    /// The model's chat template, which is compiled when it is first asked for.
    pub fn chat_template(&self) -> Result<&ChatTemplate, Error> {
        get_or_try(&self.chat_template, || Ok(ChatTemplate::from_file(self.file())?))
    }

    /// An empty sequence. Its memory is reserved now, and taken up as it is used.
    pub fn sequence(&self, options: &ContextOptions) -> Result<Sequence, Error> {
        self.engine.sequence(options)
    }

    /// A workspace for steps of up to [`batch`](field@ContextOptions::batch) tokens, from any of its sequences.
    pub fn workspace(&self, options: &ContextOptions) -> Result<Workspace, Error> {
        self.engine.workspace(options)
    }

    /// The architecture, as GGUF names it.
    pub fn architecture(&self) -> &str {
        self.engine.architecture()
    }

    /// The instruction set that the kernels run on.
    pub fn level(&self) -> Level {
        self.engine.level()
    }

    /// The threads. While one context has them, others compute on their own callers.
    pub fn pool(&self) -> &Pool {
        self.engine.pool()
    }

    /// The number of logits for each position.
    pub fn vocab_size(&self) -> usize {
        self.engine.vocab_size()
    }

    /// The longest context that the model was trained for.
    pub fn trained_context(&self) -> usize {
        self.engine.trained_context()
    }

    /// The size of a context for which none is given.
    pub fn default_context_size(&self) -> usize {
        self.engine.default_context_size()
    }

    /// Whether it has sliding windows, convolutions or delta-nets, so that a sequence cannot go back to every
    /// earlier position without evaluating tokens again.
    pub fn forgets_positions(&self) -> bool {
        self.engine.forgets_positions()
    }

    /// The number of layers.
    pub fn layers(&self) -> usize {
        self.engine.layers()
    }

    /// The number of values that stand for a token between layers.
    pub fn width(&self) -> usize {
        self.engine.width()
    }

    /// How a tensor of the file is used: the name of the kernel that multiplies it, which starts with its
    /// instruction set, or else `lookup` or `vector`. `None` if the model does not use it as a matrix or vector.
    pub fn kernel(&self, tensor: &str) -> Option<String> {
        self.engine.kernel(tensor)
    }

    /// Refuses an encoder, which has no logits, with [`Error::Encoder`].
    pub fn check_is_decoder(&self) -> Result<(), Error> {
        self.engine.check_is_decoder()
    }

    /// The keys of its architecture that this release knows nothing of, and so ignores.
    #[doc(hidden)]
    pub fn unknown_keys(&self) -> Vec<&str> {
        self.engine.unknown_keys()
    }

    /// Whether a model that was left in its file is one that `LoadOptions::prepack_if_small` would have prepacked.
    #[doc(hidden)]
    pub fn is_small(&self) -> bool {
        self.engine.is_small()
    }

    /// How many experts a token chooses in a layer, and of how many, if the model has any.
    #[doc(hidden)]
    pub fn experts(&self) -> Option<[usize; 2]> {
        self.engine.experts()
    }

    /// The bytes of the matrices that one decode step reads. Of experts, only as many count as a token chooses.
    pub fn weight_bytes(&self) -> u64 {
        self.engine.weight_bytes()
    }

    /// The bytes that the cache of such a context takes when it is full.
    pub fn cache_bytes(&self, options: &ContextOptions) -> Result<u64, Error> {
        self.engine.cache_bytes(options)
    }

    /// The bytes of cache that a decode step reads once there are so many tokens in its context, as f16.
    pub fn cache_bytes_read(&self, tokens: usize) -> u64 {
        self.engine.cache_bytes_read(tokens)
    }

    /// [`Self::cache_bytes_read`] for a cache of any type.
    pub fn cache_bytes_read_as(&self, cache_type: CacheType, tokens: usize) -> u64 {
        self.engine.cache_bytes_read_as(cache_type, tokens)
    }

    /// Reads the bytes of [`Self::weight_bytes`] on the pool and computes nothing, which shows how fast
    /// memory would let a decode step be. Returns a checksum.
    pub fn read_weights(&self) -> u64 {
        self.engine.read_weights()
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
        self.engine.fmt(f)
    }
}
