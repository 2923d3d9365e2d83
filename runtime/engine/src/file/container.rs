//! The keys of our container: a GGUF file in which each I8 tensor holds one CQ matrix.

use quernel_base::error::FileError;
use quernel_base::keys::{Keys, TypedKeys};

/// The key of the architecture in any GGUF file.
pub const GENERAL: &str = "general.architecture";
/// No other engine knows this architecture, so none can mistake the bytes for weights.
pub const OUR_NAME: &str = "quernel-cq";
/// The key that keeps the model's own architecture.
pub const ARCHITECTURE: &str = "quernel.architecture";
/// The key of the container's version.
pub const VERSION: &str = "quernel.format_version";
/// The version that this release reads and writes.
pub const CURRENT_VERSION: u32 = 1;
/// The key of the recipe that made the file.
pub const RECIPE: &str = "quernel.recipe";

/// Whether `file` is a container. One of another version is an error.
pub(crate) fn is_container(file: &dyn Keys) -> Result<bool, FileError> {
    if !is_named_ours(file) {
        return Ok(false);
    }
    match file.required(VERSION)? {
        CURRENT_VERSION => Ok(true),
        version => Err(FileError::CqVersion { version }),
    }
}

/// Whether `file` says that it is a container, of whatever version.
pub fn is_named_ours(file: &dyn Keys) -> bool {
    file.value(GENERAL).and_then(|name| name.as_str()) == Some(OUR_NAME)
}

/// The key that names the model's own architecture.
pub(crate) fn architecture_key(file: &dyn Keys) -> &'static str {
    if is_named_ours(file) { ARCHITECTURE } else { GENERAL }
}
