//! A model inside another file, as an Android asset is.

use std::io::Write;

use quernel::{LoadOptions, Model, ModelFile, Recipe};
use quernel_tests::{Parts, context, logit_bits, tokens};

#[test]
fn a_model_at_any_offset_of_a_file_gives_the_same_bits() {
    let (parts, options) = (Parts::of("llama", Recipe::Q4_0), LoadOptions::default());
    let logits = |model: Model| logit_bits(&mut context(&model, 16, 4), &tokens(1, 9));
    let (bytes, expected) = (parts.bytes(), logits(parts.load(&options).unwrap()));
    for offset in [0, 1, 4096, 70_003] {
        let mut package = tempfile::tempfile().unwrap();
        package.write_all(&[&vec![0xff; offset], &bytes[..], b"the next asset"].concat()).unwrap();
        let file = ModelFile::from_file(&package, offset as u64, bytes.len() as u64).unwrap();
        drop(package);
        assert_eq!(logits(Model::load(file, &options).unwrap()), expected, "at {offset}");
    }
}
