//! Finding and loading a model, with the options of every command that runs one.

use std::ops::ControlFlow;
use std::path::Path;

use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use quernel::{CacheType, Level, available_levels};
use quernel::{
    Context, ContextOptions, Error, ImportOptions, LoadOptions, Model, ModelFile, PoolOptions, Residency,
    resolve_model,
};

use crate::failure::Result;
use crate::output;
use crate::progress::ImportBars;

pub const MODEL_HELP: &str =
    "A GGUF file, a Hugging Face folder, a hub id (owner/repo[@REVISION][:TYPE]) or its address";

#[derive(clap::Args)]
#[command(next_help_heading = "Engine")]
pub struct Engine {
    #[command(flatten)]
    pub threads: Threads,
    /// Tokens per step
    #[arg(short, long, alias = "batch-size", value_name = "N", value_parser = positive())]
    pub batch: Option<usize>,
    /// Tokens that the context can hold
    #[arg(short, long, alias = "ctx-size", value_name = "N", value_parser = positive())]
    pub ctx: Option<usize>,
    /// How the KV cache keeps keys and values; q8 takes about half the memory, and changes the logits a little
    #[arg(long, value_name = "TYPE", default_value = "f16", ignore_case = true, value_parser = cache_type())]
    pub cache_type: CacheType,
    /// The instruction set [default: the best that the CPU has]
    #[arg(long, value_name = "LEVEL", ignore_case = true, value_parser = level())]
    isa: Option<Level>,
    /// Whether weights are read from the mapped file, or copied to the heap [default: mapped, unless prepacked]
    #[arg(long, value_name = "WHERE", value_parser = residency())]
    residency: Option<Residency>,
    /// Reorder the weights for the kernels while loading [default: for a small model]
    #[arg(long, overrides_with = "no_prepack")]
    prepack: bool,
    /// Leave even a small model's weights in the file's order
    #[arg(long, overrides_with = "prepack")]
    no_prepack: bool,
    /// llama.cpp's `-m MODEL` works if this does nothing.
    #[arg(short = 'm', long = "model", hide = true)]
    _before_model: bool,
}

#[derive(clap::Args, Default)]
pub struct Threads {
    /// Threads to run [default: one for each fast core]
    #[arg(short, long, value_name = "N", value_parser = positive())]
    threads: Option<usize>,
}

impl Threads {
    pub fn pool(&self) -> Result<PoolOptions> {
        let options = PoolOptions::from_env()?;
        Ok(match self.threads {
            Some(threads) => options.threads(threads),
            None => options,
        })
    }

    /// Opens a model's file, after downloading and converting it if need be.
    pub fn open(&self, model: &Path) -> Result<ModelFile> {
        let bars = ImportBars::default();
        let mut options = ImportOptions::from_env();
        options.pool = self.pool()?;
        let show = |progress: quernel::ImportProgress<'_>| {
            bars.show(progress);
            ControlFlow::Continue(())
        };
        options.progress = Some(&show);
        Ok(ModelFile::open(resolve_model(model, &options)?)?)
    }
}

impl Engine {
    /// The level that would run.
    pub fn level(&self) -> Result<Level> {
        match self.isa {
            Some(level) if !available_levels().any(|known| known == level) => {
                Err(Error::Level { level }.into())
            }
            level => Ok(level.or_else(|| available_levels().last()).unwrap_or(Level::Scalar)),
        }
    }

    pub fn load_options(&self) -> Result<LoadOptions> {
        let mut options = LoadOptions::default();
        options.level = Some(self.level()?);
        options.residency = self.residency.unwrap_or_default();
        options.prepack = self.prepack;
        options.prepack_if_small = !self.no_prepack && self.residency != Some(Residency::Mapped);
        options.pool = self.threads.pool()?;
        Ok(options)
    }

    pub fn load(&self, model: &Path) -> Result<Model> {
        let options = self.load_options()?;
        let model = Model::load(self.threads.open(model)?, &options)?;
        if self.isa.is_none() && model.level() == Level::Scalar {
            output::warning("this CPU has no vector instructions that quernel can use, so it will be slow");
        }
        // The model lives until exit, which frees its memory faster than its destructors would.
        std::mem::forget(model.clone());
        Ok(model)
    }

    /// A context of the size asked for, or else of `size`, or else of the model's default size.
    pub fn context(&self, model: &Model, size: Option<usize>) -> Result<Context> {
        let context = model.context(&self.context_options(size))?;
        warn_if_untrained(model, context.capacity());
        Ok(context)
    }

    pub fn context_options(&self, size: Option<usize>) -> ContextOptions {
        let mut options = ContextOptions::default();
        options.size = self.ctx.or(size);
        options.batch = self.batch;
        options.cache_type = self.cache_type;
        options
    }
}

pub fn warn_if_untrained(model: &Model, capacity: usize) {
    let trained = model.trained_context();
    if capacity > trained {
        output::warning(format!(
            "the context holds {capacity} tokens, but the model was trained on {trained}; past those it may talk \
             nonsense"
        ));
    }
}

/// A count of at least 1.
pub fn positive() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=u32::MAX.into())
}

fn level() -> impl TypedValueParser<Value = Level> {
    PossibleValuesParser::new(Level::ALL.iter().map(|level| level.name()))
        .try_map(|name| Level::from_name(&name.to_lowercase()).ok_or("there is no such level"))
}

fn cache_type() -> impl TypedValueParser<Value = CacheType> {
    PossibleValuesParser::new(CacheType::ALL.iter().map(|ty| ty.name()))
        .try_map(|name| CacheType::from_name(&name).ok_or("there is no such cache type"))
}

fn residency() -> impl TypedValueParser<Value = Residency> {
    PossibleValuesParser::new(["mapped", "heap"])
        .map(|name| if name == "heap" { Residency::Heap } else { Residency::Mapped })
}
