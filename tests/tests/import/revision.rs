//! Ties the converter's revision to what it writes, since only a new revision replaces cached conversions.

use std::fs;
use std::hash::Hasher;

use quernel::{Recipe, resolve_model};
use twox_hash::XxHash64;

use crate::support::{Scratch, fixture};

/// A revision, and the hash of the fixtures as it converts them. Once released, a revision keeps its hash.
const PINNED: (u32, u64) = (3, 0x5f34ce4f371bf95e);

#[test]
fn the_revision_is_raised_when_conversions_change() {
    let scratch = Scratch::empty();
    let architectures = ["qwen2", "qwen3", "lfm2", "gemma4"].map(|name| (name, Recipe::Q8_0));
    let calibrated = Recipe::ALL.iter().find(|recipe| recipe.is_calibrated());
    let recipes = Recipe::ALL.iter().filter(|recipe| !recipe.is_calibrated()).chain(calibrated);
    let options = scratch.options().calibration("The quick brown fox jumps over the lazy dog.");
    let (mut hasher, mut revision) = (XxHash64::with_seed(0), 0);
    for (name, recipe) in recipes.map(|&recipe| ("llama", recipe)).chain(architectures) {
        let path = resolve_model(format!("{}:{recipe}", fixture(name).display()), &options).unwrap();
        hasher.write(&fs::read(&path).unwrap());
        revision = path.file_stem().unwrap().to_str().unwrap().rsplit_once(".r").unwrap().1.parse().unwrap();
    }
    let hash = hasher.finish();
    assert!(
        (revision, hash) == PINNED,
        "revision {revision} now writes {hash:#x}. If the converter changed since that revision was released, \
         raise REVISION in runtime/convert/src/import/cache.rs. Then set PINNED to the two."
    );
}
