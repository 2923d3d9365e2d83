//! Any request, through the server's routes with no socket. It gets a well-formed reply, or an error that is put
//! down to the client. A stream adds up to the whole reply, and no unknown parameter passes.
#![no_main]

use std::collections::BTreeSet;
use std::sync::{LazyLock, OnceLock};

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::Request;
use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use quernel::{ContextOptions, Sampling};
use quernel_engine::internal::FAMILIES;
use quernel_fuzz::{END, JsonMutator, Shape, Syntax, examples, join_line, load, set_vocabulary, split_line};
use quernel_server::{ServerOptions, without_socket};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use tower_service::Service;

const CONTEXT: usize = 100;
/// One for each syntax, then an encoder, a reranker, and one that wants a key.
const SERVERS: usize = Syntax::ALL.len() + 3;
const GUARDED: usize = SERVERS - 1;

/// These have to succeed, or the fuzzer would start from requests that reach nothing.
static EXAMPLES: LazyLock<BTreeSet<Vec<u8>>> =
    LazyLock::new(|| examples::requests().into_iter().map(join_line).collect());

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_current_thread().enable_time().thread_stack_size(16 << 20).build().unwrap()
});

fn server(index: usize) -> Router {
    let family = if (Syntax::ALL.len()..GUARDED).contains(&index) { "bert" } else { "llama" };
    let shape = Shape::of([FAMILIES.iter().position(|it| it.name == family).unwrap() as u8]);
    let mut parts = if index == Syntax::ALL.len() { shape } else { shape.with_head() }.build();
    let vocab_size = set_vocabulary(&mut parts.metadata, Some(3), &[]);
    parts.set_vocab_size(vocab_size);
    parts.metadata.remove("tokenizer.ggml.scores");
    parts.metadata.set("tokenizer.ggml.bos_token_id", END);
    parts.metadata.set("tokenizer.chat_template", Syntax::ALL[index % Syntax::ALL.len()].template());

    // Replies are short, and the same each time.
    let mut sampling = Sampling::default();
    (sampling.seed, sampling.logit_bias) = (Some(1), [(END, 8.0)].into());
    let options =
        ServerOptions::default().context(ContextOptions::default().size(CONTEXT)).sampling(sampling);
    let mut options = options.alias("m".into()).cache_bytes(1 << 18);
    if index == GUARDED {
        options = options.api_key("key".into()).allowed_origins(vec!["http://page.test".into()]);
    }
    without_socket(&load(&parts), &options).unwrap()
}

/// The first line of an input, as [`examples::requests`] describes it.
struct Head<'a> {
    server: usize,
    method: &'a str,
    path: &'a str,
    headers: Vec<(&'a str, &'a str)>,
}

impl<'a> Head<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        let mut parts = str::from_utf8(line).ok()?.split('\t');
        let server = usize::from(parts.next()?.bytes().next()?.wrapping_sub(b'a')) % SERVERS;
        let (method, path) = (parts.next()?, parts.next()?);
        Some(Self { server, method, path, headers: parts.filter_map(|it| it.split_once(": ")).collect() })
    }

    /// The status and the body of the response, unless HTTP cannot carry the request.
    fn send(&self, body: impl Into<Body>) -> Option<(u16, String)> {
        static ROUTERS: [OnceLock<Router>; SERVERS] = [const { OnceLock::new() }; _];
        let mut router = ROUTERS[self.server].get_or_init(|| server(self.server)).clone();
        let start = Request::builder().method(self.method).uri(self.path);
        let request = self.headers.iter().fold(start, |request, &(name, value)| request.header(name, value));
        let request = request.body(body.into()).ok()?;
        RUNTIME.block_on(async {
            let (head, body) = router.call(request).await.unwrap().into_parts();
            let body = to_bytes(body, usize::MAX).await.unwrap();
            Some((head.status.as_u16(), String::from_utf8(body.into()).unwrap()))
        })
    }

    /// The response to `request` with these members put in.
    fn send_with(&self, request: &Value, members: Value) -> (u16, String) {
        let mut request = request.as_object().unwrap().clone();
        request.extend(members.as_object().unwrap().clone());
        self.send(json!(request).to_string()).unwrap()
    }
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// How many texts a `prompt` or an `input` has.
fn texts(field: &Value) -> usize {
    if field.is_string() || field[0].is_number() { 1 } else { items(field).len() }
}

fn check_error(error: &Value) {
    assert!(error["message"].as_str().is_some_and(|message| !message.is_empty()), "{error}");
    assert!(error["code"].is_string() && error["type"] != "server_error", "{error}");
}

/// The text, the reasoning, the calls, the scored tokens and the ending of each choice, from a reply or its chunks.
fn choices(replies: &[Value]) -> Vec<[String; 5]> {
    let mut choices = Vec::<[String; 5]>::new();
    for choice in replies.iter().flat_map(|reply| items(&reply["choices"])) {
        let index = choice["index"].as_u64().unwrap() as usize;
        choices.resize(choices.len().max(index + 1), Default::default());
        let [text, reasoning, calls, scores, ending] = &mut choices[index];
        assert!(ending.is_empty(), "a choice goes on after its end");
        let (message, logprobs) = (choice.get("delta").unwrap_or(&choice["message"]), &choice["logprobs"]);
        text.extend(choice["text"].as_str().or(message["content"].as_str()));
        reasoning.extend(message["reasoning_content"].as_str());
        for call in items(&message["tool_calls"]) {
            assert!(parse(call["function"]["arguments"].as_str().unwrap()).is_object());
            *calls += &format!("{}{}", call["id"], call["function"]);
        }
        scores.extend(
            items(&logprobs["content"])
                .iter()
                .chain(items(&logprobs["token_logprobs"]))
                .map(Value::to_string),
        );
        ending.extend(choice["finish_reason"].as_str());
    }
    choices
}

fn check_generation(head: &Head, request: &Value, first: String) {
    let streams = request["stream"] == true;
    let (status, second) = head.send_with(request, json!({"stream": !streams, "stream_options": null}));
    let (whole, stream) = if streams { (second, first) } else { (first, second) };
    let events = stream.split_terminator("\n\n").map(|event| event.strip_prefix("data: ").expect(event));
    let (chunks, whole): (Vec<_>, _) =
        (events.filter(|&event| event != "[DONE]").map(parse).collect(), parse(&whole));
    if !stream.ends_with("data: [DONE]\n\n") {
        // A constraint can fail in the middle of a reply.
        assert_eq!(status, 400, "{stream}");
        return [&whole, chunks.last().unwrap()].into_iter().for_each(|reply| check_error(&reply["error"]));
    }
    let expected = choices(std::slice::from_ref(&whole));
    assert_eq!(choices(&chunks), expected, "{whole}");
    let count = request["n"].as_f64().unwrap_or(1.0) as usize * texts(&request["prompt"]).max(1);
    assert_eq!(expected.len(), count);
    let usage = |name| whole["usage"][name].as_u64().unwrap() as usize;
    let most = request["max_tokens"].as_f64().map_or(CONTEXT, |most| CONTEXT.min(most as usize));
    assert!(usage("completion_tokens") <= count * most);
    assert_eq!(usage("prompt_tokens") + usage("completion_tokens"), usage("total_tokens"));

    let is_unstopped =
        request["stop"].is_null() && request["echo"] != true && request["continue_final_message"] != true;
    let wants_json = request["response_format"]["type"].as_str().is_some_and(|kind| kind != "text");
    let must_call = request["tool_choice"] == "required" || request["tool_choice"].is_object();
    for [text, _, _, _, ending] in &expected {
        assert!(["stop", "length", "tool_calls"].contains(&&**ending));
        if ending == "stop" && is_unstopped {
            assert!(!must_call, "{whole}");
            // This does not convert numbers, which JSON lets be of any size.
            assert!(
                !wants_json || serde_json::from_str::<serde_core::de::IgnoredAny>(text).is_ok(),
                "{whole}"
            );
            let listed = &request["structured_outputs"]["choice"];
            assert!(listed.is_null() || items(listed).contains(&json!(text)), "{whole}");
        }
    }
}

fn check_vectors(request: &Value, reply: &Value) {
    let entries = items(&reply["data"]);
    assert_eq!(entries.len(), texts(&request["input"]));
    for (index, entry) in entries.iter().enumerate() {
        let vector = &entry["embedding"];
        assert!(entry["index"] == index && vector.is_string() == (request["encoding_format"] == "base64"));
        assert!(items(vector).iter().all(Value::is_number));
    }
}

fn check_ranking(request: &Value, reply: &Value) {
    let (documents, results) = (items(&request["documents"]), items(&reply["results"]));
    assert_eq!(results.len(), documents.len().min(request["top_n"].as_f64().unwrap_or(f64::MAX) as usize));
    assert!(results.iter().rev().is_sorted_by_key(|result| result["relevance_score"].as_f64().unwrap()));
    for result in results.iter().filter(|_| request["return_documents"] == true) {
        let document = &documents[result["index"].as_u64().unwrap() as usize];
        assert_eq!(&result["document"]["text"], document.get("text").unwrap_or(document));
    }
}

fuzz_target!(|input: &[u8]| {
    let (line, body) = split_line(input);
    let Some(head) = Head::parse(line) else { return };
    let Some((status, reply)) = head.send(body.to_vec()) else { return };
    match status {
        200 => {}
        204 => return assert_eq!(head.method, "OPTIONS"),
        _ if EXAMPLES.contains(input) => panic!("an example was refused: {reply}"),
        400..500 if head.method == "HEAD" => return,
        400..500 => return check_error(&parse(&reply)["error"]),
        _ => panic!("{status}: {reply}"),
    }
    let has_key = head.headers.iter().any(|(_, value)| value.contains("key"));
    assert!(head.server != GUARDED || has_key || head.path.contains("/health"));
    if head.method != "POST" {
        return;
    }
    let request = parse(str::from_utf8(body).unwrap().trim_start_matches('\u{feff}'));
    if request["query"].is_string() {
        check_ranking(&request, &parse(&reply));
    } else if !request["input"].is_null() {
        check_vectors(&request, &parse(&reply));
    } else {
        check_generation(&head, &request, reply);
    }
    let (status, refusal) = head.send_with(&request, json!({"unheard_of": 1}));
    assert!(status == 400 && parse(&refusal)["error"]["param"] == "unheard_of", "{refusal}");
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    static MUTATOR: LazyLock<JsonMutator> =
        LazyLock::new(|| JsonMutator::new(examples::requests().into_iter().map(|(_, body)| body)));
    MUTATOR.mutate(data, size, max_size, seed)
});
