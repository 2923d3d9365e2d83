//! Embeddings and scores: against transformers, against themselves, and when they cannot be given.

use std::fs;
use std::path::PathBuf;

use quernel::{ContextOptions, EmbedOptions, Embedder, Error, Model, Pooling, Recipe};
use quernel_platforms::seeded::fixture;
use quernel_tests::{Parts, bits, checkpoint, on_threads, relative_error, tokens};

/// The positions of the seeded encoders.
const CAPACITY: usize = 160;

fn load(name: &str) -> Model {
    Parts::of(name, Recipe::F32).load(&on_threads(1)).unwrap()
}

fn floats(path: PathBuf) -> Vec<f32> {
    fs::read(path).unwrap().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
}

/// The last but one has over 128 tokens, and the last is too long.
fn texts() -> Vec<String> {
    serde_json::from_slice(&fs::read(fixture("bert").join("texts.json")).unwrap()).unwrap()
}

fn plain() -> EmbedOptions {
    EmbedOptions::default().normalize(false)
}

#[test]
fn encoders_are_near_transformers_also_on_long_and_truncated_texts() {
    for name in ["bert", "nomic-bert"] {
        let (model, texts) = (load(name), texts());
        assert!((129..CAPACITY - 2).contains(&model.tokenizer().unwrap().encode(&texts[4]).len()));
        let vectors = model.embedder(&plain().truncate(true)).unwrap().embed(&texts).unwrap();
        let expected = floats(fixture(name).join("results.f32"));
        assert_eq!(vectors.concat().len(), expected.len());
        for (index, (vector, expected)) in vectors.iter().zip(expected.chunks(model.width())).enumerate() {
            let error = relative_error(vector, expected);
            assert!(error < 1e-3, "{name}, text {index}: {error}");
        }
    }
}

#[test]
fn scores_are_near_transformers_whichever_text_is_truncated() {
    let (mut embedder, texts) = (load("bert-cross").embedder(&plain().truncate(true)).unwrap(), texts());
    let scores = [&texts[0], &texts[5]].map(|query| embedder.rerank(query, &texts).unwrap()).concat();
    let expected = floats(fixture("bert-cross").join("results.f32"));
    assert_eq!(scores.len(), expected.len());
    assert!(scores.iter().zip(&expected).all(|(x, y)| (x - y).abs() < 5e-4), "{scores:?} for {expected:?}");
}

#[test]
fn a_pooled_decoder_is_near_transformers() {
    let (model, folder) = (load("qwen3"), checkpoint("qwen3"));
    let ids: Vec<u32> = serde_json::from_slice(&fs::read(folder.join("ids.json")).unwrap()).unwrap();
    let expected = floats(folder.join("../../pooled/qwen3.f32"));
    // The last token is a decoder's default.
    for (options, expected) in
        [plain().pooling(Pooling::Mean), plain()].iter().zip(expected.chunks(model.width()))
    {
        let vectors = model.embedder(&options.clone().batch(16)).unwrap().embed_tokens(&[&ids]).unwrap();
        let error = relative_error(&vectors[0], expected);
        assert!(error < 2e-3, "{options:?}: {error}");
    }
}

#[test]
fn normalizing_is_the_default_and_changes_only_the_length() {
    let model = load("bert");
    let embed = |options| model.embedder(&options).unwrap().embed(&["the cat"]).unwrap().remove(0);
    let (unit, own) = (embed(EmbedOptions::default()), embed(plain()));
    let length = own.iter().map(|x| x * x).sum::<f32>().sqrt();
    assert!(
        length > 2.0 && relative_error(&unit, &own.iter().map(|x| x / length).collect::<Vec<_>>()) < 1e-6
    );
}

/// Checks that `compute` gives each text the bits that it has alone, however it is run.
fn assert_same_bits<T: Clone>(
    name: &str,
    options: &[EmbedOptions],
    texts: &[T],
    compute: impl Fn(&mut Embedder, &[T]) -> Vec<f32>,
) {
    let parts = Parts::of(name, Recipe::Q8_0);
    let first = parts.load(&on_threads(1)).unwrap();
    for options in options {
        let alone = |text| bits(&compute(&mut first.embedder(options).unwrap(), text));
        let expected: Vec<_> = texts.chunks(1).flat_map(alone).collect();
        let levels: Vec<_> = quernel::available_levels().collect();
        for (index, (threads, batch)) in [(1, 1), (2, 7), (3, 32), (2, 512)].into_iter().enumerate() {
            let mut load = on_threads(threads);
            (load.level, load.prepack) = (Some(levels[index % levels.len()]), index >= 2);
            let mut embedder = parts.load(&load).unwrap().embedder(&options.clone().batch(batch)).unwrap();
            let found = bits(&compute(&mut embedder, texts));
            assert!(found == expected, "{name}, batch {batch}, {load:?}, {options:?}");
        }
    }
}

#[test]
fn an_encoders_results_have_the_same_bits_alone_and_in_any_batch() {
    let options = [plain().truncate(true), plain().truncate(true).pooling(Pooling::First)];
    for name in ["bert", "nomic-bert"] {
        assert_same_bits(name, &options, &texts(), |embedder, texts| embedder.embed(texts).unwrap().concat());
    }
    assert_same_bits("bert-cross", &options[..1], &texts(), |embedder, texts| {
        embedder.rerank("cat", texts).unwrap()
    });
}

#[test]
fn a_decoders_embeddings_have_the_same_bits_alone_and_in_any_batch() {
    // Gemma's window is 8. Short texts follow long ones, whose caches and states they must not see.
    let texts = [5, 140, 1, 2, 33, 9, 3].map(|len| tokens(len as u32, len));
    let options =
        [Pooling::Mean, Pooling::First, Pooling::Last].map(|pooling| plain().size(150).pooling(pooling));
    for name in ["qwen3", "lfm2", "qwen35", "gemma4"] {
        assert_same_bits(name, &options, &texts, |embedder, texts| {
            embedder.embed_tokens(texts).unwrap().concat()
        });
    }
}

#[test]
fn a_text_that_is_too_long_is_refused_with_both_counts() {
    let [fits, over] = [CAPACITY - 2, CAPACITY - 1].map(|words| "cat ".repeat(words));
    let mut embedder = load("bert").embedder(&plain()).unwrap();
    let error = embedder.embed(&[&fits, &over]).unwrap_err();
    assert!(error.to_string().starts_with("text 2 has 161 tokens, but at most 160 fit"), "{error}");
    let cut = load("bert").embedder(&plain().truncate(true)).unwrap().embed(&[over]).unwrap();
    assert_eq!(embedder.embed(&[fits]).unwrap(), cut);

    let error = load("bert-cross").embedder(&plain().size(8)).unwrap().rerank("a b c", &["a b", "a b c"]);
    assert!(
        matches!(error, Err(Error::TextTooLong { index: 1, tokens: 9, most: 8, with_query: true })),
        "{error:?}"
    );
}

#[test]
fn tokens_have_to_exist() {
    let mut embedder = load("bert").embedder(&plain()).unwrap();
    assert!(matches!(embedder.embed_tokens(&[&[1][..], &[]]), Err(Error::EmptyText { index: 1 })));
    assert!(matches!(embedder.embed_tokens(&[[9999]]), Err(Error::UnknownToken { token: 9999, .. })));
}

#[test]
fn a_model_of_the_wrong_kind_is_named() {
    let error = load("bert").context(&ContextOptions::default()).err();
    assert!(matches!(error, Some(Error::Encoder { architecture: "bert", is_reranker: false })), "{error:?}");
    let error = load("bert-cross").embedder(&plain()).unwrap().embed(&["cat"]);
    assert!(matches!(error, Err(Error::Encoder { is_reranker: true, .. })), "{error:?}");
    for name in ["bert", "qwen3"] {
        let error = load(name).embedder(&plain()).unwrap().rerank("cat", &["cat"]);
        assert!(
            matches!(error, Err(Error::NotReranker { architecture }) if architecture == name),
            "{error:?}"
        );
    }
}
