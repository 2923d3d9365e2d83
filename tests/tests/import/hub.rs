//! Downloads, from a mock.

use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use quernel::{
    Activity, ImportError, ImportOptions, ImportProgress, ModelFile, Recipe, quantize, resolve_model,
};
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

pub fn options<'a>(scratch: &Scratch, hub: &Server) -> ImportOptions<'a> {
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

pub fn files_in(folder: &Path) -> Vec<(String, Vec<u8>)> {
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
        ("owner/repo:Q6_K", &["m-Q6_K.gguf"]),
        ("hf://owner/repo/m-UD-Q6_K.gguf", &["m-UD-Q6_K.gguf"]),
        ("https://huggingface.co/owner/repo/blob/main/README.md", &["m-Q4_K_M.gguf"]),
        ("https://huggingface.co/owner/repo/tree/main/Q8_0", &shards),
        (&format!("https://hf.co/owner/repo/blob/main/{}", shards[1]), &shards),
        (&format!("{}/owner/repo/resolve/main/m%202-BF16.gguf?download=true", hub.url), &["m%202-BF16.gguf"]),
    ] {
        assert!(get(&hub, id).unwrap().ends_with(downloads[0].replace("%20", " ")));
        assert_eq!(hub.take_downloads(), downloads);
    }
    assert_fails(get(&hub, "owner/repo:F16"), &["it has `BF16`, `Q4_K_M`, `Q6_K`, `Q8_0`"]);
    assert_fails(
        get(&serve(named(&["a-Q6_K.gguf", "b-Q6_K.gguf"])), REPO),
        &["`a-Q6_K.gguf`, `b-Q6_K.gguf`"],
    );
    assert_fails(get(&serve(named(&shards[..1])), REPO), &["lacks its file", shards[1]]);
}

#[test]
fn an_address_on_another_host_is_not_asked_at_all() {
    let (hub, other, scratch) = (payload_hub(honestly), payload_hub(honestly), Scratch::empty());
    let mut options = options(&scratch, &hub);
    options.hub.token = Some("made-up".into());
    let address = format!("{}/owner/repo/resolve/main/m.gguf", other.url);
    assert_fails(resolve_model(address, &options), &["is not the hub", "HF_ENDPOINT"]);
    assert_eq!(hub.take_requests().len() + other.take_requests().len(), 0);
}

#[test]
fn each_revision_keeps_its_own_commit() {
    let hub = Server::start(|request| {
        let commit = match request.path.strip_prefix("/api/models/owner/repo") {
            None => return Reply::file(request.path.split('/').nth(4).unwrap().as_bytes(), None),
            Some("?blobs=true") => "aaaaaaaa",
            Some("/revision/refs%2Fpr%2F1?blobs=true") => "bbbbbbbb",
            Some(_) => return Reply::status(404).with("X-Error-Code", "RevisionNotFound"),
        };
        Reply::json(json!({ "sha": commit, "siblings": [{ "rfilename": "m-F16.gguf", "size": 8 }] }))
    });
    let scratch = Scratch::empty();
    let mut options = options(&scratch, &hub);
    let read = |id, options: &_| fs::read_to_string(resolve_model(id, options).unwrap()).unwrap();
    assert_eq!(read("owner/repo@refs/pr/1:F16", &options), "bbbbbbbb");
    assert_eq!(read(REPO, &options), "aaaaaaaa");
    assert_fails(resolve_model("owner/repo@v9", &options), &["no branch, tag or commit `v9`"]);
    options.hub.offline = true;
    assert_eq!(read("hf://owner/repo@refs/pr/1", &options), "bbbbbbbb");
    assert_eq!(read("owner/repo@bbbbbbb", &options), "bbbbbbbb");
    assert_eq!(read("owner/repo@main", &options), "aaaaaaaa");
    assert_fails(resolve_model("owner/repo@v9", &options), &["owner/repo@v9 is not in the cache"]);
}

/// A hub of the payload that gives the `refusal` to its first two requests for the listing, and for the file.
fn busy_hub(refusal: fn() -> Reply) -> Server {
    let count = AtomicUsize::new(0);
    Server::start(move |request| match count.fetch_add(1, Ordering::Relaxed) % 3 {
        0 | 1 => refusal(),
        _ if file_name(request).is_some() => honestly(request),
        _ => listing([json!({ "rfilename": "m.gguf", "size": 500_000 })]),
    })
}

#[test]
fn listings_and_files_are_asked_for_again() {
    for refusal in [|| Reply::status(502), || Reply::status(429).with("Retry-After", 0)] {
        let hub = busy_hub(refusal);
        assert_gets_payload(&options(&Scratch::empty(), &hub));
        assert_eq!(hub.take_requests().len(), 6);
    }
}

#[test]
fn a_wait_is_told_and_can_be_cancelled_and_one_too_long_is_not_begun() {
    let (hub, scratch) = (busy_hub(|| Reply::status(429).with("Retry-After", 200)), Scratch::empty());
    let mut options = options(&scratch, &hub);
    options.progress = Some(&|event: ImportProgress| {
        assert_eq!((event.activity, event.name, event.total), (Activity::Waiting, "127.0.0.1", 200_000));
        if event.done > 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    assert!(matches!(resolve_model(REPO, &options), Err(ImportError::Cancelled)));
    assert_eq!(hub.take_requests().len(), 1);
    assert_fails(get(&busy_hub(|| Reply::status(503).with("Retry-After", 3600)), REPO), &["busy", "3600 s"]);
}

/// The payload, for a listing that gives nothing to verify it by.
fn gguf_payload() -> Vec<u8> {
    [b"GGUF", &payload()[4..]].concat()
}

/// A hub whose listing has this `size` for `m.gguf`, and no checksum.
fn careless_hub(size: Option<usize>, answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Server {
    Server::start(move |request| match file_name(request) {
        Some(_) => answer(request),
        None => listing([json!({ "rfilename": "m.gguf", "size": size })]),
    })
}

fn with_partial(bytes: &[u8]) -> Scratch {
    let scratch = Scratch::empty();
    let path = scratch.root.path().join(PARTIAL);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
    scratch
}

#[test]
fn another_answer_than_the_file_is_not_kept_and_spares_the_partial_download() {
    let answers: [fn(&Request) -> Reply; 6] = [
        |_| Reply::file(b"<!DOCTYPE html><p>Sign in", None),
        |_| Reply::file(&b"\n<html>   ".repeat(50_000), None),
        |_| Reply::file(b"Sign in", None),
        |_| Reply { hides_length: true, ..Reply::file(b"Sign in", None) },
        |_| Reply::file(b"", None),
        |_| Reply::file(&gguf_payload(), Some(400_000)),
    ];
    let begun = &gguf_payload()[..1000];
    for (index, answer) in answers.into_iter().enumerate() {
        for size in [Some(500_000), None] {
            let (hub, scratch) = (careless_hub(size, answer), with_partial(begun));
            assert!(resolve_model(REPO, &options(&scratch, &hub)).is_err(), "{index} {size:?}");
            assert!(fs::read(scratch.root.path().join(PARTIAL)).unwrap() == begun, "{index} {size:?}");
            assert!(!scratch.root.path().join(TARGET).exists());
        }
    }
    for answer in [answers[0], answers[3]] {
        assert_fails(get(&careless_hub(Some(500_000), answer), REPO), &["in place of m.gguf", "sign in"]);
    }
}

#[test]
fn a_short_range_is_followed_by_a_request_for_the_rest() {
    for (size, rounds_down) in [(Some(500_000), false), (None, false), (None, true)] {
        let hub = careless_hub(size, move |request| {
            let start = request.start.filter(|&start| !rounds_down || start > 1000).unwrap_or(0);
            let end = (start + 100_000).min(500_000);
            Reply { body: gguf_payload()[start..end].into(), ..Reply::status(206) }
                .with("Content-Range", format!("bytes {start}-{}/500000", end - 1))
        });
        let scratch = with_partial(&gguf_payload()[..1000]);
        assert!(fs::read(resolve_model(REPO, &options(&scratch, &hub)).unwrap()).unwrap() == gguf_payload());
        assert_eq!(hub.take_downloads().len(), 5);
    }
}

#[test]
fn a_restart_that_breaks_off_loses_nothing() {
    let hub = payload_hub(|_| Reply { cut: Some(1000), ..Reply::file(&payload(), None) });
    let scratch = with_partial(&payload()[..300_000]);
    assert_fails(resolve_model(REPO, &options(&scratch, &hub)), &["run again to resume"]);
    assert!(fs::read(scratch.root.path().join(PARTIAL)).unwrap() == payload()[..300_000]);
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
    let (named, blob) = ("snapshots/c0ffee/m.gguf", &*format!("blobs/{PAYLOAD_SHA256}"));
    for (place, bytes, downloads) in
        [(named, payload(), 0), (blob, payload(), 0), (named, vec![0; 500_000], 1)]
    {
        let (hub, scratch) = (payload_hub(honestly), Scratch::empty());
        let theirs = scratch.folder.join("models--owner--repo").join(place);
        fs::create_dir_all(theirs.parent().unwrap()).unwrap();
        fs::write(theirs, bytes).unwrap();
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

#[test]
fn an_address_of_a_file_means_that_very_file() {
    let others = named(&["old/m-Q8_0.gguf", "x-m-Q4_0.gguf", "model-v2.safetensors"]);
    let hub = serve([files_in(&crate::support::fixture("llama")), others].concat());
    let get_file = |file| get(&hub, &format!("hf.co/owner/repo/blob/main/{file}"));
    for absent in ["m-Q8_0.gguf", "m-Q4_0.gguf", "other.safetensors"] {
        assert_fails(get_file(absent), &[absent, "is missing"]);
    }
    assert_fails(get_file("model-v2.safetensors"), &["no part of the checkpoint"]);
    get_file("model.safetensors").unwrap();
    assert!(get(&hub, "owner/repo:SAFETENSORS").unwrap().parent().unwrap().ends_with("c0ffee.converted"));
}
