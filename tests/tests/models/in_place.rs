//! Prepacking with no second copy.

use quernel::{ContextOptions, EmbedOptions, Model, ModelFile, Pool, Recipe};
use quernel_tests::allocations::Counter;
use quernel_tests::{KINDS, Parts, context, logit_bits, on_threads, saved, tokens};

const EMBEDDING: &str = "token_embd.weight";

fn in_place(parts: &Parts, threads: usize) -> Model {
    let options = on_threads(threads).prepack(true);
    Model::load_in_place(parts.bytes(), &options, &Pool::new(&options.pool)).unwrap()
}

fn logits(model: &Model) -> Vec<Vec<u32>> {
    logit_bits(&mut context(model, 40, 13), &tokens(1, 40))
}

fn is_prepacked(model: &Model, name: &str) -> bool {
    model.kernel(name).is_some_and(|kernel| kernel.ends_with("prepacked"))
}

/// A model whose embedding is its head, with so many rows.
fn tied(rows: usize) -> Parts {
    let mut parts = Parts::of("llama", Recipe::Q8_0);
    parts.tensors.retain(|(name, ..)| name != "output.weight");
    let (_, _, dims, data) = parts.tensor(EMBEDDING);
    // A prime number of rows repeats, so that no two chunks are alike.
    let row_bytes = data.len() / dims[1];
    *data = data[..251 * row_bytes].iter().copied().cycle().take(rows * row_bytes).collect();
    dims[1] = rows;
    parts
}

#[test]
fn every_kind_of_model_gives_the_same_logits_and_states() {
    for architecture in KINDS.into_iter().chain(["phi3", "gemma4-keys-as-values"]) {
        let parts = Parts::of(architecture, Recipe::Q8_0);
        let (plain, reordered) = (parts.load(&on_threads(1)).unwrap(), in_place(&parts, 3));
        assert!(parts.tensors.iter().any(|(name, ..)| is_prepacked(&reordered, name)), "{architecture}");
        assert!(logits(&reordered) == logits(&plain), "{architecture}");
        let state = |model: &Model| saved(&model.sequence(&ContextOptions::default().size(8)).unwrap(), "");
        assert_eq!(state(&reordered), state(&plain), "{architecture}");
    }
}

#[test]
fn an_encoder_gives_the_same_embeddings() {
    let parts = Parts::of("bert", Recipe::Q8_0);
    let (options, file) = (on_threads(2).prepack(true), parts.bytes());
    let plain = quernel_engine::ModelFile::from_bytes(file.clone()).unwrap();
    let plain = quernel_engine::Model::load(plain, &on_threads(2)).unwrap();
    let reordered = quernel_engine::Model::load_in_place(file, &options, plain.pool()).unwrap();
    let embed = |model: &quernel_engine::Model| {
        model.embedder(&EmbedOptions::default()).unwrap().embed(&[&[2, 31, 7, 65, 0, 3]]).unwrap()
    };
    assert_eq!(embed(&reordered), embed(&plain));
    // The engine's file keeps only the tensors that are still what they claim to be.
    assert!(reordered.file().tensors().len() < plain.file().tensors().len());
    for tensor in reordered.file().tensors() {
        assert!(tensor.data() == plain.file().tensor(tensor.name()).unwrap().data(), "{tensor:?}");
    }
}

#[test]
fn a_tied_embedding_is_prepacked_if_it_has_whole_panels() {
    for (rows, expected) in [(4000, true), (4001, false)] {
        let (parts, path) = (tied(rows), [3999, 0, 17, 2048, 1025]);
        let (plain, reordered) = (parts.load(&on_threads(1)).unwrap(), in_place(&parts, 3));
        assert_eq!(is_prepacked(&reordered, EMBEDDING), expected);
        let logits = |model| logit_bits(&mut context(model, 8, 4), &path);
        assert!(logits(&reordered) == logits(&plain), "{rows} rows");
    }
}

#[test]
fn the_file_has_its_keys_and_no_tensors() {
    let parts = Parts::of("llama", Recipe::Q8_0);
    let (plain, reordered) = (parts.load(&on_threads(1)).unwrap(), in_place(&parts, 1));
    assert_eq!(reordered.file().metadata().count(), plain.file().metadata().count());
    assert!(reordered.file().tensors().is_empty());
    assert!(Model::load(reordered.file().clone(), &on_threads(1)).is_err());
}

#[test]
fn nothing_is_prepacked_unasked_and_a_bad_file_is_refused() {
    let (mut parts, options) = (Parts::of("llama", Recipe::Q8_0), on_threads(1));
    let pool = Pool::new(&options.pool);
    let model = Model::load_in_place(parts.bytes(), &options, &pool).unwrap();
    assert!(!parts.tensors.iter().any(|(name, ..)| is_prepacked(&model, name)));

    parts.remove("blk.0.ffn_up.weight");
    for bytes in [parts.bytes(), b"GGUF".into()] {
        let expected = ModelFile::from_bytes(bytes.clone()).map_err(quernel::Error::from);
        let expected = expected.and_then(|file| Model::load(file, &options)).unwrap_err();
        let error = Model::load_in_place(bytes, &options.clone().prepack(true), &pool).unwrap_err();
        assert_eq!(error.to_string(), expected.to_string());
    }
}

#[test]
fn loading_allocates_a_small_part_of_the_file() {
    let (bytes, options) = (tied(1 << 17).bytes(), on_threads(2).prepack(true));
    let (size, pool) = (bytes.len(), Pool::new(&options.pool));
    let (file, allocations) = (bytes.as_ptr_range(), Counter::of(&pool));
    let model = quernel_engine::Model::load_in_place(bytes, &options, &pool).unwrap();
    let peak = allocations.peak_bytes();
    assert!((1..size / 16).contains(&peak), "{peak} bytes beside a file of {size}");
    assert!(model.kernel(EMBEDDING).unwrap().ends_with("prepacked"));
    assert!(file.contains(&model.file().tensor("output_norm.weight").unwrap().data().as_ptr()));
}
