//! The keys of our container: a GGUF file in which each I8 tensor holds one CQ matrix.

use crate::file::{FileError, Metadata, ModelFile};

const GENERAL: &str = "general.architecture";
/// No other engine knows this architecture, so none can mistake the bytes for weights.
const OUR_NAME: &str = "quernel-cq";
const ARCHITECTURE: &str = "quernel.architecture";
const VERSION: &str = "quernel.format_version";
const CURRENT_VERSION: u32 = 1;
const RECIPE: &str = "quernel.recipe";

/// Whether `file` is a container. One of another version is an error.
pub(crate) fn is_container(file: &ModelFile) -> Result<bool, FileError> {
    if !is_named_ours(file) {
        return Ok(false);
    }
    match file.required(VERSION)? {
        CURRENT_VERSION => Ok(true),
        version => Err(FileError::CqVersion { version }),
    }
}

fn is_named_ours(file: &ModelFile) -> bool {
    file.get(GENERAL).and_then(|name| name.as_str()) == Some(OUR_NAME)
}

/// The key that names the model's own architecture.
pub(crate) fn architecture_key(file: &ModelFile) -> &'static str {
    if is_named_ours(file) { ARCHITECTURE } else { GENERAL }
}

/// Makes a model's keys those of a container.
pub(crate) fn wrap(metadata: &mut Metadata, recipe: &str) {
    if let Some(architecture) = metadata.get(GENERAL).map(crate::OwnedValue::from) {
        metadata.set(ARCHITECTURE, architecture);
    }
    metadata.set(GENERAL, OUR_NAME).set(VERSION, CURRENT_VERSION).set(RECIPE, recipe);
}

/// The keys of the model in `file`, without those that [`wrap`] added.
pub(crate) fn unwrapped(file: &ModelFile) -> Metadata {
    let mut metadata = Metadata::from(file);
    if let Some(architecture) = file.get(ARCHITECTURE).filter(|_| is_named_ours(file)) {
        metadata.set(GENERAL, architecture);
        for key in [ARCHITECTURE, VERSION, RECIPE] {
            metadata.remove(key);
        }
    }
    metadata
}
