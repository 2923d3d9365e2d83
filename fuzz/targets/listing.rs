//! Any listing from a mock hub within the process, as a model is fetched, listed and removed. Nothing is written
//! outside its repository's folder, the token goes only to the hub, and the cache can find and remove what came.
#![no_main]

use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use quernel::{HubSettings, ImportOptions, resolve_model};
use quernel_convert::{Condition, MOCK_HUB, cached_models, pull, remove};
use quernel_fuzz::{Files, JsonMutator, examples, files_in, fixture, or_good_error, split_line};
use serde_json::Value;
use ureq::http::{HeaderValue, Request, Response};
use ureq::{Body, SendBody};

const HUB: &str = "hub.invalid";
/// The folders around the cache, in which a name that climbs out would land.
const DEPTH: &str = "1/2/3/4/5/6/7/8";

static ANSWERS: Mutex<Value> = Mutex::new(Value::Null);
static CHECKPOINT: LazyLock<Files> = LazyLock::new(|| files_in(&fixture("models/llama")));

fn answer(request: Request<SendBody>) -> Response<Body> {
    let (answers, path) = (ANSWERS.lock().unwrap(), request.uri().path());
    let is_hub = request.uri().host().is_some_and(|host| host.eq_ignore_ascii_case(HUB));
    assert!(is_hub || !request.headers().contains_key("authorization"), "{}", request.uri());
    let with_header = |response: ureq::http::response::Builder, name| match answers[name]
        .as_str()
        .and_then(|value| HeaderValue::from_str(value).ok())
    {
        Some(value) => response.header(name, value),
        None => response,
    };
    let (mut response, is_api) = (Response::builder(), path.starts_with("/api/"));
    let described = CHECKPOINT.iter().find(|(name, _)| name.ends_with(".json") && path.ends_with(name));
    let body = if is_api && request.uri().query() == Some("blobs=true") {
        answers["info"].to_string().into()
    } else if is_api || path == "/next" {
        response = if is_api { with_header(response, "link") } else { response };
        answers["tree"].to_string().into()
    } else if path.ends_with(".index.json") {
        answers["index"].to_string().into()
    } else if let Some((_, bytes)) = described {
        bytes.clone()
    } else {
        if is_hub && answers["location"].is_string() && path.contains("/resolve/0") {
            response = with_header(response.status(302), "location");
        }
        Vec::from("GGUF")
    };
    response.body(Body::builder().data(body)).unwrap()
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

/// Whether `file` is one of the cache's records, or lies in a commit's folder of a repository.
fn is_in_place(file: &Path, cache: &Path) -> bool {
    let Ok(inner) = file.strip_prefix(cache.join("hub")) else { return false };
    let parts: Vec<_> = inner.iter().map(|part| part.to_str().unwrap()).collect();
    let commit = |name: &str| name.split('.').next().unwrap().to_owned();
    match parts[..] {
        [_, _, record] => record.starts_with("known-revisions.") || record == commit(record) + ".json",
        [owner, repo, folder, _, ..] => {
            cache.join(format!("hub/{owner}/{repo}/{}.json", commit(folder))).is_file()
        }
        _ => false,
    }
}

fuzz_target!(init: MOCK_HUB.set(answer).unwrap(), |input: &[u8]| {
    let (line, answers) = split_line(input);
    let (Ok(name), Ok(answers)) = (str::from_utf8(line), serde_json::from_slice::<Value>(answers)) else { return };
    // A commit whose id is the name of a revision has no name of its own.
    let is_revision = |key| answers[key]["sha"].as_str().is_some_and(|id| id == "main" || name.contains(id));
    let has_names = !(is_revision("info") || is_revision("later"));
    *ANSWERS.lock().unwrap() = answers;
    // A name may also be a path, and must not be that of a file or a folder of this machine.
    let is_local = |end| end > 0 && Path::new(&name[..end]).exists();
    if name.match_indices([':', '/']).map(|(at, _)| at.max(1)).chain([name.len()]).any(is_local) {
        return;
    }
    let (root, model) = (tempfile::tempdir().unwrap(), Path::new(name));
    let cache = root.path().join(DEPTH);
    let hub = HubSettings::default().endpoint(format!("http://{HUB}")).token("made-up".into());
    let online = ImportOptions::default().cache(&cache).hub(hub.clone());
    let offline = online.clone().hub(hub.offline(true));

    if let Some(path) = or_good_error(resolve_model(model, &online)) {
        assert!(path.is_file() && is_in_place(&path.canonicalize().unwrap(), &cache.canonicalize().unwrap()));
        assert_eq!(resolve_model(model, &offline).unwrap(), path);
    }
    let later = ANSWERS.lock().unwrap().get("later").cloned();
    if let Some(later) = later {
        ANSWERS.lock().unwrap()["info"] = later;
        or_good_error(pull(model, false, &online));
    }
    for file in files_under(root.path()) {
        assert!(is_in_place(&file, &cache), "{file:?}");
    }
    // The name that a model is listed under runs it, and removes it.
    while let Some(listed) = cached_models(&offline).unwrap().pop().filter(|_| has_names) {
        let name = Path::new(&listed.name);
        if listed.condition == Condition::Downloaded && !listed.name.ends_with(":safetensors") {
            resolve_model(name, &offline).expect(&listed.name);
        }
        let removed = remove(name, &offline).unwrap().models;
        assert!(removed.iter().any(|model| model.name == listed.name), "{listed:?} stays");
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    static MUTATOR: LazyLock<JsonMutator> =
        LazyLock::new(|| JsonMutator::new(examples::listings().into_iter().map(|(_, answers)| answers)));
    MUTATOR.mutate(data, size, max_size, seed)
});
