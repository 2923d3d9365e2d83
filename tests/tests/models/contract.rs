//! The logits are those of `tests/logit-hashes.txt`. If not, read `docs/numerics.md` before changing that file.

use quernel::{Model, ModelFile};
use quernel_platforms::{models, pins};
use quernel_tests::on_threads;

#[test]
fn logits_have_their_pinned_hashes() {
    let folder = tempfile::tempdir().unwrap();
    models::write_all(folder.path()).unwrap();
    pins::check_models(folder.path()).unwrap_or_else(|error| panic!("{error}"));

    let mut faults = Vec::new();
    for pin in pins::all().unwrap() {
        for (index, level) in quernel::available_levels().enumerate() {
            for prepack in [false, true] {
                // Each level, and each layout, meets more than one number of threads.
                let threads = 1 + (index + usize::from(prepack)) % 3;
                let mut options = on_threads(threads);
                (options.level, options.prepack) = (Some(level), prepack);
                let path = folder.path().join(pin.file);
                let model = Model::load(ModelFile::open(&path).unwrap(), &options).unwrap();
                let (hash, _) =
                    pin.run.hash_any(&model, || Ok(std::fs::read(&path)?), &options, || 0.0).unwrap();
                if hash != pin.logits {
                    faults.push(format!(
                        "{} gives {hash:016x}: {level}, prepack {prepack}, {threads} threads, {} cache",
                        pin.file, pin.run.cache_type
                    ));
                }
            }
        }
    }
    assert!(faults.is_empty(), "the weights are as pinned, but the logits are not:\n{}", faults.join("\n"));
}
