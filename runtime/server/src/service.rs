//! What all requests share.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use quernel_api::{Error, GenerateOptions, Model, Sampler, Sampling, Speculator, Tokenizer};
use tokio::sync::Semaphore;

use crate::access::Access;
use crate::batch::{BatchOptions, Batcher};
use crate::embedding::SharedEmbedder;
use crate::error::{ApiError, Result, blocking};
use crate::limits;
use crate::options::{ServerError, ServerOptions};
use crate::stop::Stopper;

/// The threads that parse bodies, run templates, tokenize, compile schemas and write long replies.
pub const WORKERS: usize = 4;

pub struct Service {
    pub model: Model,
    /// The model's id.
    pub name: String,
    pub started: u64,
    pub options: ServerOptions,
    /// What a request gets where it says nothing.
    pub defaults: GenerateOptions,
    pub access: Access,
    pub embedder: SharedEmbedder,
    pub stopper: Stopper,
    /// A permit for each byte of body that may be held.
    pub body_room: Arc<Semaphore>,
    /// How many there have been with each status.
    pub responses: Mutex<BTreeMap<u16, u64>>,
    /// Or why the model cannot generate.
    batcher: Result<Batcher>,
    workers: Arc<Semaphore>,
}

impl Service {
    pub fn new(
        model: &Model,
        speculator: Option<Speculator>,
        options: &ServerOptions,
    ) -> Result<Self, ServerError> {
        model.tokenizer()?;
        let recommended = || Sampling::from_file(model.file()).unwrap_or_default();
        let sampling = options.sampling.clone().unwrap_or_else(recommended);
        Sampler::new(&sampling).map_err(Error::from)?;
        let (&ServerOptions { parallel, cache_bytes, .. }, places) = (options, options.places());
        let sizes = BatchOptions { context: options.context.clone(), parallel, places, cache_bytes };
        let batcher = match model.check_is_decoder() {
            Ok(()) => Ok(Batcher::start(model, speculator, &sizes)?),
            Err(error) => Err(ApiError::from_library("model", error)),
        };
        Ok(Self {
            model: model.clone(),
            name: options.alias.clone().unwrap_or_else(|| own_name(model).into()),
            started: unix_time(),
            options: options.clone(),
            defaults: GenerateOptions::default().sampling(sampling).draft(options.draft),
            access: Access::new(options)?,
            embedder: SharedEmbedder::new(model, &options.embedding, places)?,
            stopper: Stopper::new(),
            body_room: Semaphore::new(limits::ALL_BODY_BYTES).into(),
            responses: Mutex::default(),
            batcher,
            workers: Semaphore::new(WORKERS).into(),
        })
    }

    pub fn batcher(&self) -> Result<&Batcher> {
        self.batcher.as_ref().map_err(ApiError::clone)
    }

    pub fn tokenizer(&self) -> Result<&Tokenizer> {
        self.model.tokenizer().map_err(|error| ApiError::from_library("model", error))
    }

    /// Runs `work` on a worker, so that streams keep flowing. It never starts if its request is dropped first.
    pub async fn work<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (service, turn) = (self.clone(), self.workers.clone().acquire_owned().await);
        blocking(Box::new(move || {
            let _turn = turn;
            work(&service)
        }))
        .await
    }
}

/// Some converters write the path of their input as the name.
fn own_name(model: &Model) -> &str {
    let name = model.file().get("general.name").and_then(|name| name.as_str());
    name.and_then(|name| name.rsplit(['/', '\\']).find(|part| !part.trim_matches('.').is_empty()))
        .unwrap_or(model.architecture())
}

/// In seconds.
pub fn unix_time() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs())
}
