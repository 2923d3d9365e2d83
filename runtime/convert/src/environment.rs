//! The environment variables that the cache and the hub both read.

use std::ffi::OsString;
use std::path::PathBuf;

/// An environment variable that is set and not empty.
pub(crate) fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

pub(crate) fn hugging_face_home() -> Option<PathBuf> {
    let user = std::env::home_dir;
    let Some(home) = variable("HF_HOME").map(PathBuf::from) else {
        let caches = variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(user()?.join(".cache")));
        return Some(caches?.join("huggingface"));
    };
    // Hugging Face's tools expand a tilde that the shell left.
    match home.strip_prefix("~") {
        Ok(rest) => Some(user()?.join(rest)),
        Err(_) => Some(home),
    }
}
