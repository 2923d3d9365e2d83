//! Adding and removing the keys of the CQ container.

use quernel_engine::ModelFile;
use quernel_engine::internal::container::{
    ARCHITECTURE, CURRENT_VERSION, GENERAL, OUR_NAME, RECIPE, VERSION, is_named_ours,
};

use super::{Metadata, OwnedValue};

/// Makes a model's keys those of a container.
pub(crate) fn wrap(metadata: &mut Metadata, recipe: &str) {
    if let Some(architecture) = metadata.get(GENERAL).map(OwnedValue::from) {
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
