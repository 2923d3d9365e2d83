//! Embeddings and reranking, against the library.

use quernel::EmbedOptions;
use serde_json::{Value, json};

use crate::support::{CHAT, COMPLETIONS, Served, model, question, sized};

const EMBEDDINGS: &str = "/v1/embeddings";
const RERANK: &str = "/v1/rerank";

/// Enough for several turns at the embedder.
fn texts() -> Vec<String> {
    (1..40).map(|count| "the row a star ".repeat(count % 7 + 1) + &"b".repeat(count / 7)).collect()
}

fn floats(list: &Value) -> Vec<f32> {
    list.as_array().unwrap().iter().map(|value| value.as_f64().unwrap() as f32).collect()
}

#[test]
fn embeddings_are_the_librarys_for_texts_and_ids() {
    for name in ["bert", "qwen3"] {
        let (model, texts) = (model(name), texts());
        let (server, tokenizer) = (Served::new(&model, &sized(256)), model.tokenizer().unwrap());
        let expected = model.embedder(&EmbedOptions::default()).unwrap().embed(&texts).unwrap();
        let end = tokenizer.eos().filter(|_| name == "bert");
        let encode = |text: &String| {
            tokenizer.wanted_bos().into_iter().chain(tokenizer.encode(text)).chain(end).collect()
        };
        let ids: Vec<Vec<u32>> = texts.iter().map(encode).collect();
        for (input, count) in [(json!(texts), 39), (json!(ids), 39), (json!(texts[0]), 1), (json!(ids[0]), 1)]
        {
            let reply = server.ask(EMBEDDINGS, &json!({"input": input, "dimensions": model.width()}));
            let data = reply["data"].as_array().unwrap();
            assert_eq!(
                data.iter().map(|entry| floats(&entry["embedding"])).collect::<Vec<_>>(),
                expected[..count]
            );
            assert!(data.iter().enumerate().all(|(index, entry)| entry["index"] == index));
            assert_eq!(reply["usage"]["prompt_tokens"], ids[..count].concat().len());
        }
    }
}

#[test]
fn base64_has_the_same_bits() {
    const DIGITS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let server = Served::new(&model("bert"), &sized(64));
    let [float, base64] = ["float", "base64"].map(|format| {
        server.ask(EMBEDDINGS, &json!({"input": "a star", "encoding_format": format}))["data"][0]["embedding"].take()
    });
    let digits = base64.as_str().unwrap().trim_end_matches('=').chars();
    let sent: String = digits.map(|digit| format!("{:06b}", DIGITS.find(digit).unwrap())).collect();
    let expected: String =
        floats(&float).iter().map(|it| format!("{:032b}", it.to_bits().swap_bytes())).collect();
    assert_eq!(sent[..sent.len() / 8 * 8], expected);
}

#[test]
fn reranking_sorts_the_librarys_scores() {
    let (model, texts) = (model("bert-cross"), texts());
    let (server, tokenizer) = (Served::new(&model, &sized(256)), model.tokenizer().unwrap());
    let scores = model.embedder(&EmbedOptions::default()).unwrap().rerank("a boat", &texts).unwrap();
    let reply = server.ask(RERANK, &json!({"query": "a boat", "documents": texts}));
    let result =
        |it: &Value| (it["index"].as_u64().unwrap() as usize, it["relevance_score"].as_f64().unwrap() as f32);
    let results: Vec<_> = reply["results"].as_array().unwrap().iter().map(result).collect();
    let mut expected: Vec<_> = scores.into_iter().enumerate().collect();
    expected.sort_by(|left, right| right.1.total_cmp(&left.1));
    assert_eq!(results, expected);
    let tokens = texts.iter().map(|text| tokenizer.encode("a boat").len() + tokenizer.encode(text).len() + 3);
    assert_eq!(reply["usage"]["total_tokens"], tokens.sum::<usize>());

    let documents: Vec<_> = texts.iter().map(|text| json!({"text": text})).collect();
    let best = server.ask(
        RERANK,
        &json!({"query": "a boat", "documents": documents, "top_n": 1, "return_documents": true}),
    );
    assert_eq!(best["results"].as_array().unwrap().len(), 1);
    assert_eq!(best["results"][0]["document"], documents[expected[0].0]);
}

#[test]
fn a_text_that_is_too_long_is_refused_unless_the_server_truncates() {
    let (model, request) = (model("bert"), json!({"input": ["a", "q ".repeat(200)]}));
    let server = Served::new(&model, &sized(64));
    let error = server.post(EMBEDDINGS, &request).error(400);
    assert!(
        error["code"] == "context_length_exceeded" && error["message"].as_str().unwrap().contains("input[1]")
    );
    for (request, param) in [
        (json!({"input": vec![1; 200]}), "input"),
        (json!({"input": vec!["a"; 2049]}), "input"),
        (json!({"input": [[1], []]}), "input[1]"),
        (json!({"input": "a", "dimensions": 2}), "dimensions"),
        (json!({"input": "a", "encoding_format": "int8"}), "encoding_format"),
    ] {
        assert_eq!(server.post(EMBEDDINGS, &request).error(400)["param"], param);
    }
    let server = Served::new(&model, &sized(64).embedding(EmbedOptions::default().truncate(true).size(20)));
    assert_eq!(server.ask(EMBEDDINGS, &json!({"input": "q ".repeat(200)}))["usage"]["prompt_tokens"], 20);
}

#[test]
fn a_route_that_the_model_cannot_serve_says_which_can() {
    let ranking = json!({"query": "a", "documents": ["b"]});
    for (name, path, request, advice) in [
        ("bert", CHAT, question("Hi"), EMBEDDINGS),
        ("bert", RERANK, ranking.clone(), EMBEDDINGS),
        ("bert-cross", COMPLETIONS, json!({"prompt": "a"}), RERANK),
        ("bert-cross", EMBEDDINGS, json!({"input": "a"}), RERANK),
        ("llama", RERANK, ranking, "not a cross-encoder"),
    ] {
        let server = Served::new(&model(name), &sized(64));
        let error = server.post(path, &request).error(400);
        assert!(error["param"] == "model" && error["message"].as_str().unwrap().contains(advice), "{error}");
        assert_eq!(server.metric("running"), 0);
    }
}
