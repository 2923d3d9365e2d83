//! Making a session, and the options that last as long as it does.

use std::ops::ControlFlow;
use std::path::Path;

use quernel_api::{
    CacheType, ChatTemplate, ContextOptions, ImportOptions, ImportProgress, LoadOptions, Model, ModelFile,
    PoolOptions, Tokenizer, resolve_model,
};
use serde_json::Value;

use crate::error::{Error, ErrorKind, Result};
use crate::request::Fields;
use crate::session::{Session, fields};

const COUNT: std::ops::RangeInclusive<usize> = 1..=usize::MAX;

/// The options that do not bear on how the weights are loaded.
struct Settings {
    sizes: ContextOptions,
    template: Option<ChatTemplate>,
    pre_tokenizer: Option<String>,
}

impl Settings {
    fn take(mut fields: Fields) -> Result<Self> {
        let mut sizes = ContextOptions::default();
        sizes.size = fields.count("context", COUNT)?;
        sizes.batch = fields.count("batch", COUNT)?;
        if let Some(field) = fields.take("cache_type") {
            let types: Vec<_> = CacheType::ALL.iter().map(|&ty| (ty.name(), ty)).collect();
            sizes.cache_type = field.one_of(&types)?;
        }
        let template = fields.string("template")?.map(|source| ChatTemplate::new(&source)).transpose();
        let template = template.map_err(|error| Error { kind: ErrorKind::Invalid, ..error.into() })?;
        let pre_tokenizer = fields.string("pre_tokenizer")?;
        fields.finish()?;
        Ok(Self { sizes, template, pre_tokenizer })
    }

    fn apply(self, mut model: Model) -> Result<Session> {
        if let Some(name) = self.pre_tokenizer {
            let tokenizer = Tokenizer::from_file_with_pre_tokenizer(model.file(), &name)?;
            model = model.with_tokenizer(tokenizer);
        }
        if let Some(template) = self.template {
            model = model.with_chat_template(template);
        }
        Session::with_sizes(model, self.sizes)
    }
}

impl Session {
    /// Loads a GGUF file, a folder or a hub id. It takes the options of [`new`](Self::new), and `threads` and
    /// `prepack`. `progress` is called during a download or a conversion, and can cancel it.
    pub fn open(
        model: &Path,
        options: Value,
        progress: &(dyn Fn(ImportProgress<'_>) -> ControlFlow<()> + Sync),
    ) -> Result<Self> {
        let mut fields = fields(options)?;
        let mut pool = PoolOptions::from_env()?;
        if let Some(threads) = fields.count("threads", COUNT)? {
            pool = pool.threads(threads);
        }
        let prepack = fields.take("prepack").map(|field| field.boolean()).transpose()?;
        let settings = Settings::take(fields)?;

        let path = resolve_model(model, &ImportOptions::from_env().pool(pool.clone()).progress(progress))?;
        let loading = LoadOptions::default()
            .pool(pool)
            .prepack(prepack == Some(true))
            .prepack_if_small(prepack.is_none());
        settings.apply(Model::load(ModelFile::open(path)?, &loading)?)
    }

    /// For a model that is loaded. The options are `context`, `batch`, `cache_type`, `template` and `pre_tokenizer`.
    pub fn new(model: Model, options: Value) -> Result<Self> {
        Settings::take(fields(options)?)?.apply(model)
    }
}
