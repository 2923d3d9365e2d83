//! Where the hub is, and how to talk to it.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use quernel_base::setters;

use crate::environment::{hugging_face_home, path_variable, variable};

/// Where the hub is, and how to talk to it. The default is huggingface.co, with no token.
#[derive(Clone)]
#[non_exhaustive]
pub struct HubSettings {
    /// The hub's address, such as `https://huggingface.co`.
    pub endpoint: String,
    /// An access token. It is sent only to the scheme, host and port of `endpoint`.
    pub token: Option<String>,
    /// Use only what is cached.
    pub offline: bool,
    /// How long the hub may stay silent before a request fails.
    pub timeout: Duration,
    /// The cache of Hugging Face's own tools, which is only read. Files found there are not downloaded again,
    /// and serve when the hub cannot be asked.
    pub shared_cache: Option<PathBuf>,
}

impl Default for HubSettings {
    fn default() -> Self {
        Self {
            endpoint: "https://huggingface.co".to_owned(),
            token: None,
            offline: false,
            timeout: Duration::from_secs(30),
            shared_cache: None,
        }
    }
}

impl HubSettings {
    setters!(endpoint: String, token: Some(String), offline: bool, timeout: Duration, shared_cache: Some(PathBuf),);

    /// Reads the variables that `huggingface_hub` does for the endpoint, the token (or else takes the one that
    /// `hf auth login` saved), the cache, the timeout and being offline. `docs/models.md` lists them.
    pub fn from_env() -> Self {
        let text = |name| variable(name).map(|value| value.to_string_lossy().trim().to_owned());
        let is_on = |value: Option<String>| {
            value.is_some_and(|value| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase()))
        };
        let in_home = |name| Some(hugging_face_home()?.join(name));
        let saved_token =
            || quernel_text::read_text(path_variable("HF_TOKEN_PATH").or_else(|| in_home("token"))?).ok();
        let token = || {
            let given = text("HF_TOKEN").or_else(|| text("HUGGING_FACE_HUB_TOKEN"));
            given.filter(|token| !token.is_empty()).or_else(saved_token)
        };
        let seconds = text("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|value| value.parse::<u32>().ok());
        let default = Self::default();
        Self {
            endpoint: text("HF_ENDPOINT").unwrap_or(default.endpoint),
            token: if is_on(text("HF_HUB_DISABLE_IMPLICIT_TOKEN")) { None } else { token() },
            offline: is_on(text("HF_HUB_OFFLINE").or_else(|| text("TRANSFORMERS_OFFLINE"))),
            timeout: seconds.filter(|&s| s > 0).map_or(default.timeout, |s| Duration::from_secs(s.into())),
            shared_cache: path_variable("HF_HUB_CACHE")
                .or_else(|| path_variable("HUGGINGFACE_HUB_CACHE"))
                .or_else(|| in_home("hub")),
        }
    }
}

impl fmt::Debug for HubSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HubSettings")
            .field("endpoint", &self.endpoint)
            .field("token", &self.token.as_ref().map(|_| "(hidden)"))
            .field("offline", &self.offline)
            .field("timeout", &self.timeout)
            .field("shared_cache", &self.shared_cache)
            .finish()
    }
}
