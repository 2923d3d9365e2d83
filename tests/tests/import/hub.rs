//! Downloads, from a mock.

use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use quernel::{ImportError, ImportOptions, ImportProgress, ModelFile, Recipe, quantize, resolve_model};
use serde_json::json;

use crate::mock::{REPO, Reply, Request, Server, file_name, listing, serve};
use crate::support::{Scratch, assert_fails};

/// From `sha256sum`.
const PAYLOAD_SHA256: &str = "2a2adcfff2f81a199acfa6bd37b9f975e277b1a6f99a81d0d66377ea721d11bf";
const TARGET: &str = "cache/hub/owner/repo/c0ffee/m.gguf";
const PARTIAL: &str = "cache/hub/owner/repo/c0ffee.partial/m.gguf";

fn payload() -> Vec<u8> {
    b"0123456789".repeat(50_000)
}

/// A hub that lists the payload as `m.gguf`, and answers for it as told.
fn payload_hub(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Server {
    Server::start(move |request| match request.path.starts_with("/api/") {
        true => {
            listing([json!({ "rfilename": "m.gguf", "size": 500_000, "lfs": { "sha256": PAYLOAD_SHA256 } })])
        }
        false => answer(request),
    })
}

fn honestly(request: &Request) -> Reply {
    Reply::file(&payload(), request.start)
}

fn options<'a>(scratch: &Scratch, hub: &Server) -> ImportOptions<'a> {
    let mut options = scratch.options();
    (options.hub.endpoint, options.hub.offline) = (hub.url.clone(), false);
    options
}

fn get(hub: &Server, id: &str) -> Result<PathBuf, ImportError> {
    resolve_model(id, &options(&Scratch::empty(), hub))
}

fn assert_gets_payload(options: &ImportOptions) {
    assert!(fs::read(resolve_model(REPO, options).unwrap()).unwrap() == payload());
}

fn named(names: &[&str]) -> Vec<(String, Vec<u8>)> {
    names.iter().map(|&name| (name.into(), name.into())).collect()
}

fn files_in(folder: &Path) -> Vec<(String, Vec<u8>)> {
    let files = fs::read_dir(folder).unwrap().map(Result::unwrap);
    files.map(|file| (file.file_name().into_string().unwrap(), fs::read(file.path()).unwrap())).collect()
}

#[test]
fn a_gguf_is_chosen_by_type_with_all_its_shards() {
    let shards = ["Q8_0/m-Q8_0-00001-of-00002.gguf", "Q8_0/m-Q8_0-00002-of-00002.gguf"];
    let others =
        ["m-Q4_K_M.gguf", "m 2-BF16.gguf", "mmproj-F16.gguf", "m-Q6_K.gguf", "m-UD-Q6_K.gguf", "README.md"];
    let hub = serve(named(&[&shards[..], &others].concat()));
    for (id, downloads) in [
        ("owner/repo", &["m-Q4_K_M.gguf"][..]),
        ("owner/repo:q8_0", &shards),
        ("hf.co/owner/repo:BF16", &["m%202-BF16.gguf"]),
        ("owner/repo:UD-Q6_K", &["m-UD-Q6_K.gguf"]),
        ("owner/repo:m-Q6_K.gguf", &["m-Q6_K.gguf"]),
    ] {
        assert!(get(&hub, id).unwrap().ends_with(downloads[0].replace("%20", " ")));
        assert_eq!(hub.take_downloads(), downloads);
    }
    assert_fails(get(&hub, "owner/repo:F16"), &["it has `BF16`, `Q4_K_M`, `Q6_K`, `Q8_0`"]);
    assert_fails(get(&hub, "owner/repo:Q6_K"), &["`m-Q6_K.gguf`, `m-UD-Q6_K.gguf`"]);
}

#[test]
fn a_checkpoint_is_fetched_sparingly_and_then_needs_no_network() {
    let scratch = Scratch::of("qwen2");
    let hub =
        serve([files_in(&scratch.folder), named(&["pytorch_model.bin", "onnx/model.safetensors"])].concat());
    let mut options = options(&scratch, &hub);
    let path = resolve_model(REPO, &options).unwrap();
    assert_eq!(ModelFile::open(&path).unwrap().get("general.name").unwrap().as_str(), Some("repo"));
    let downloads = hub.take_downloads();
    assert_eq!(downloads.len(), 7, "four descriptions, an index and two shards: {downloads:?}");

    assert_eq!(resolve_model(REPO, &options).unwrap(), path);
    quantize(REPO, scratch.folder.join("out.gguf"), Recipe::F16, &options).unwrap();
    options.hub.offline = true;
    assert_ne!(resolve_model("owner/repo:Q4_0", &options).unwrap(), path);
    assert_fails(resolve_model("owner/other", &options), &["HF_HUB_OFFLINE"]);
    assert_eq!(hub.take_requests().len(), 0);
}

#[test]
fn what_cannot_be_converted_is_refused_before_its_weights_are_fetched() {
    let scratch = Scratch::of("llama");
    scratch.edit("config.json", |config| config["model_type"] = json!("mamba"));
    let hub = serve(files_in(&scratch.folder));
    assert_fails(get(&hub, REPO), &["`mamba` is not supported"]);
    assert!(hub.take_downloads().iter().all(|name| !name.ends_with(".safetensors")));
    assert_fails(get(&serve(named(&["config.json", "pytorch_model.bin"])), REPO), &["pickle"]);
}

#[test]
fn a_broken_connection_resumes() {
    let hub = payload_hub(|request| Reply { cut: Some(200_000), ..honestly(request) });
    assert_gets_payload(&options(&Scratch::empty(), &hub));
    let starts: Vec<_> = hub.take_requests()[1..].iter().map(|request| request.start).collect();
    assert_eq!(starts, [None, Some(200_000), Some(400_000)]);
}

#[test]
fn a_cancelled_download_resumes_even_where_ranges_are_ignored_or_it_was_damaged() {
    for (ignores_ranges, damaged) in [(false, false), (true, false), (false, true)] {
        let hub =
            payload_hub(move |request| Reply::file(&payload(), request.start.filter(|_| !ignores_ranges)));
        let scratch = Scratch::empty();
        let mut options = options(&scratch, &hub);
        options.progress = Some(&|event: ImportProgress| {
            assert_eq!((event.name, event.total), ("m.gguf", 500_000));
            if event.done > 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        assert!(matches!(resolve_model(REPO, &options), Err(ImportError::Cancelled)));
        assert!(!scratch.root.path().join(TARGET).exists());
        if damaged {
            fs::write(scratch.root.path().join(PARTIAL), "x").unwrap();
        }
        hub.take_requests();
        options.progress = None;
        assert_gets_payload(&options);
        assert!(hub.take_requests()[1].start.is_some());
    }
}

#[test]
fn wrong_bytes_never_get_the_final_name() {
    for (length, property) in [(500_000, "checksum"), (9, "size"), (600_000, "size")] {
        let hub = payload_hub(move |_| Reply::file(&vec![b'x'; length], None));
        let scratch = Scratch::empty();
        assert_fails(resolve_model(REPO, &options(&scratch, &hub)), &["m.gguf", property]);
        assert!([TARGET, PARTIAL].iter().all(|path| !scratch.root.path().join(path).exists()));
    }
}

#[test]
fn checksums_come_from_the_paged_tree_where_the_listing_has_none() {
    let hub = Server::start(|request| match &*request.path {
        "/page2" => Reply::json(
            json!([{ "type": "file", "path": "m.gguf", "size": 1, "lfs": { "oid": PAYLOAD_SHA256 } }]),
        ),
        path if path.contains("/tree/c0ffee") => {
            Reply::json(json!([])).with("Link", "</page2>; rel=\"next\"")
        }
        _ if file_name(request).is_some() => Reply::file(b"x", None),
        _ => listing([json!({ "rfilename": "m.gguf" })]),
    });
    assert_fails(get(&hub, REPO), &["checksum"]);
}

#[test]
fn several_at_once_download_one_copy() {
    let (hub, scratch) = (payload_hub(honestly), Scratch::empty());
    let options = options(&scratch, &hub);
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| assert_gets_payload(&options))));
    assert_eq!(hub.take_downloads(), ["m.gguf"]);
}

#[test]
fn a_file_that_other_tools_have_fetched_is_fetched_again_only_if_damaged() {
    for (bytes, downloads) in [(payload(), 0), (vec![0; payload().len()], 1)] {
        let (hub, scratch) = (payload_hub(honestly), Scratch::empty());
        let theirs = scratch.folder.join("models--owner--repo/snapshots/c0ffee");
        fs::create_dir_all(&theirs).unwrap();
        fs::write(theirs.join("m.gguf"), bytes).unwrap();
        let mut options = options(&scratch, &hub);
        options.hub.shared_cache = Some(scratch.folder.clone());
        assert_gets_payload(&options);
        assert_eq!(hub.take_downloads().len(), downloads);
    }
}

#[test]
fn the_token_goes_to_the_hub_alone() {
    let storage = Server::start(honestly);
    let elsewhere = format!("{}/blob", storage.url);
    let hub = payload_hub(move |request| match &*request.path {
        "/moved" => Reply::status(302).with("Location", &elsewhere),
        _ => Reply::status(307).with("Location", "/moved"),
    });
    let scratch = Scratch::empty();
    let mut options = options(&scratch, &hub);
    options.hub.token = Some("made-up\n".into());
    assert_gets_payload(&options);
    let tokens =
        |server: &Server| server.take_requests().into_iter().map(|r| r.authorization).collect::<Vec<_>>();
    assert_eq!(tokens(&hub), vec![Some("Bearer made-up".to_owned()); 3]);
    assert_eq!(tokens(&storage), [None]);
    assert!(!format!("{options:?}").contains("made-up"));
}

#[test]
fn each_refusal_says_what_to_do() {
    let fails =
        |answer: fn(&Request) -> Reply, phrase| assert_fails(get(&Server::start(answer), REPO), &[phrase]);
    fails(|_| Reply::status(401), "no such model");
    fails(|_| Reply::status(404), "no such model");
    fails(|_| Reply::status(403), "HF_TOKEN is valid");
    fails(|_| Reply::status(503), "HTTP 503");
    fails(|_| Reply::file(b"<html>", None), "check HF_ENDPOINT");
    fails(|_| Reply::status(302).with("Location", "/again"), "without end");
    let gated = payload_hub(|_| Reply::status(401).with("X-Error-Code", "GatedRepo"));
    assert_fails(get(&gated, REPO), &[&format!("accept its terms at {}/owner/repo", gated.url), "HF_TOKEN"]);
}

#[test]
fn a_silent_hub_times_out() {
    let (hub, scratch) =
        (payload_hub(|r| Reply { cut: Some(0), stalls: true, ..honestly(r) }), Scratch::empty());
    let mut options = options(&scratch, &hub);
    options.hub.timeout = Duration::from_millis(100);
    assert_fails(resolve_model(REPO, &options), &["cannot download from 127.0.0.1", "timeout"]);
}

#[test]
fn a_listing_cannot_reach_outside_its_folder() {
    for name in ["../m.gguf", "a/../../m.gguf", "a\\..\\..\\m.gguf", "m\u{1b}[2J.gguf"] {
        let hub = serve(named(&[name]));
        assert_fails(get(&hub, REPO), &["not a plain path"]);
        assert_eq!(hub.take_downloads().len(), 0);
    }
    let hub = Server::start(|_| {
        Reply::json(json!({ "sha": "..", "siblings": [{ "rfilename": "m.gguf", "size": 1 }] }))
    });
    assert_fails(get(&hub, REPO), &["not a model's listing"]);
}
