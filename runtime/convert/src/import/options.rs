//! Where models are kept, and who hears about progress.

use std::fmt;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use quernel_base::error::ImportError;
use quernel_base::setters;
use quernel_engine::PoolOptions;

use crate::activity::Activity;
use crate::environment::{hugging_face_home, variable};
#[cfg(feature = "hub")]
use crate::hub::HubSettings;

type Callback<'a> = &'a (dyn Fn(ImportProgress<'_>) -> ControlFlow<()> + Sync);

/// How to get a model. The default has no cache, and so serves only for files that need none.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct ImportOptions<'a> {
    /// The folder for downloads and conversions. It is created when first needed.
    pub cache: Option<PathBuf>,
    /// Where the hub is, and how to talk to it.
    #[cfg(feature = "hub")]
    pub hub: HubSettings,
    /// The threads that convert.
    pub pool: PoolOptions,
    /// The text on which the CQ recipes watch the model. Default `None`: the model writes its own.
    pub calibration: Option<&'a str>,
    /// Called often, on the caller's thread, while there is slow work to do. It can cancel that work.
    pub progress: Option<Callback<'a>>,
}

/// How far one download or conversion has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ImportProgress<'a> {
    /// What is being done.
    pub activity: Activity,
    /// The file or the model that it is done to. Pass it through `printable` for a
    /// terminal.
    pub name: &'a str,
    /// Bytes downloaded, counting those of an earlier try, tokens evaluated, or weights converted.
    pub done: u64,
    /// What `done` will reach, or 0 if that is not known.
    pub total: u64,
}

impl<'a> ImportOptions<'a> {
    setters!(pool: PoolOptions, calibration: Some(&'a str), progress: Some(Callback<'a>),);
    #[cfg(feature = "hub")]
    setters!(hub: HubSettings,);

    /// Sets [`cache`](field@Self::cache).
    #[must_use]
    pub fn cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Some(folder.into()), ..self }
    }

    /// The cache is `QUERNEL_CACHE`, or else `quernel` in `HF_HOME` (by default `~/.cache/huggingface`).
    /// The hub's settings come from the variables that Hugging Face's own tools read.
    pub fn from_env() -> Self {
        let in_home = || Some(hugging_face_home()?.join("quernel"));
        Self {
            cache: variable("QUERNEL_CACHE").map(PathBuf::from).or_else(in_home),
            #[cfg(feature = "hub")]
            hub: HubSettings::from_env(),
            ..Self::default()
        }
    }

    pub(super) fn cache_folder(&self) -> Result<&Path, ImportError> {
        self.cache.as_deref().ok_or(ImportError::NoCache)
    }

    pub(super) fn report(&self, activity: Activity, name: &str, done: u64, total: u64) -> ControlFlow<()> {
        let event = ImportProgress { activity, name, done, total };
        self.progress.map_or(ControlFlow::Continue(()), |progress| progress(event))
    }
}

impl fmt::Debug for ImportOptions<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("ImportOptions");
        #[cfg(feature = "hub")]
        fields.field("hub", &self.hub);
        fields.field("cache", &self.cache).field("pool", &self.pool).finish_non_exhaustive()
    }
}
