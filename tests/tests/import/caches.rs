//! Caches that others wrote: Hugging Face's tools, and earlier releases.

use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use quernel::{Activity, ImportOptions, ImportProgress, ModelFile, resolve_model};
use serde_json::json;

use crate::hub::{files_in, options};
use crate::mock::{REPO, Reply, Server, file_name, listing, serve};
use crate::support::{Scratch, assert_fails, fixture};

fn write(path: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

/// Every path below a folder.
fn tree(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = paths.flat_map(|path| [tree(&path), vec![path]].concat()).collect();
    paths.sort();
    paths
}

/// Puts a revision into the scratch folder as `huggingface_hub` would. Returns its snapshot's folder.
fn share(scratch: &Scratch, revision: &str, commit: &str, files: Vec<(String, Vec<u8>)>) -> PathBuf {
    let repository = scratch.folder.join("models--owner--repo");
    write(&repository.join("refs").join(revision), commit);
    let snapshot = repository.join("snapshots").join(commit);
    files.iter().for_each(|(name, bytes)| write(&snapshot.join(name), bytes));
    snapshot
}

fn sharing<'a>(scratch: &Scratch, mut options: ImportOptions<'a>) -> ImportOptions<'a> {
    options.hub.shared_cache = Some(scratch.folder.clone());
    options
}

#[test]
fn hugging_faces_cache_serves_in_place_unless_the_hub_answers() {
    let scratch = Scratch::empty();
    let empty = |names: &[&str]| names.iter().map(|&name| (name.into(), Vec::new())).collect();
    let main = share(&scratch, "main", "aaaaaaaa", empty(&["x/m-Q8_0.gguf", "m-Q4_0-00001-of-00002.gguf"]));
    let other = share(&scratch, "refs/pr/1", "bbbbbbbb", empty(&["m-F16.gguf"]));
    let offline = sharing(&scratch, scratch.options());
    assert_eq!(resolve_model(REPO, &offline).unwrap(), main.join("x/m-Q8_0.gguf"));
    for id in ["owner/repo@refs/pr/1", "owner/repo@bbbbbbb"] {
        assert_eq!(resolve_model(id, &offline).unwrap(), other.join("m-F16.gguf"));
    }
    assert_fails(resolve_model("owner/repo:Q4_0", &offline), &["owner/repo:Q4_0 is not in the cache"]);

    let down = Server::start(|_| Reply::status(503));
    assert!(resolve_model(REPO, &sharing(&scratch, options(&scratch, &down))).unwrap().starts_with(main));
    assert_eq!(down.take_requests().len(), 3);
    let hub = serve(empty(&["m-Q8_0.gguf", "m-Q4_K_M.gguf"]));
    assert!(
        resolve_model(REPO, &sharing(&scratch, options(&scratch, &hub))).unwrap().ends_with("m-Q4_K_M.gguf")
    );
}

#[test]
fn a_checkpoint_in_hugging_faces_cache_is_converted_into_ours() {
    let scratch = Scratch::empty();
    share(&scratch, "main", "c0ffee", files_in(&fixture("qwen2")));
    let (before, offline) = (tree(&scratch.folder), sharing(&scratch, scratch.options()));
    let path = resolve_model(REPO, &offline).unwrap();
    assert!(path.starts_with(offline.cache.as_ref().unwrap()));
    assert_eq!(ModelFile::open(&path).unwrap().get("general.name").unwrap().as_str(), Some("repo"));
    assert_eq!(tree(&scratch.folder), before);

    fs::remove_dir_all(&scratch.folder).unwrap();
    assert_eq!(resolve_model(REPO, &offline).unwrap(), path);
    let hub = serve(files_in(&fixture("qwen2")));
    assert_eq!(resolve_model(REPO, &options(&scratch, &hub)).unwrap(), path);
    assert_eq!(hub.take_downloads().len(), 0);
}

/// The hash in the releases' names.
fn fnv(text: impl AsRef<[u8]>) -> String {
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", text.as_ref().iter().fold(0xcbf2_9ce4_8422_2325, step))
}

/// Writes a conversion of the llama fixture in `folder` under the name that the releases gave it.
fn released_conversion(scratch: &Scratch, folder: &Path, name: &str, kind: &str) -> PathBuf {
    let inputs = [
        "model.safetensors",
        "config.json",
        "generation_config.json",
        "tokenizer.json",
        "tokenizer_config.json",
        "chat_template.jinja",
    ];
    let part = |name| Some(format!("/{name} {}", fnv(fs::read(folder.join(name)).ok()?)));
    let state = fnv(format!("0.1.0{}", inputs.into_iter().filter_map(part).collect::<String>()));
    let place = fnv(folder.canonicalize().unwrap().to_str().unwrap());
    let path = scratch.root.path().join(format!("cache/converted/{name}-{place}/{state}-{kind}.gguf"));
    write(&path, "old");
    path
}

/// A cache as the releases left it after running the repository as Q8_0 and as F16. Returns the download's
/// folder and the conversions.
fn released_cache(scratch: &Scratch) -> (PathBuf, [PathBuf; 2]) {
    let (folder, files) =
        (scratch.root.path().join("cache/hub/owner/repo/c0ffee"), files_in(&fixture("llama")));
    files.iter().for_each(|(name, bytes)| write(&folder.join(name), bytes));
    let entry = |(name, bytes): &(_, Vec<u8>)| json!({ "rfilename": name, "size": bytes.len(), "lfs": { "sha256": null } });
    let listing = json!({ "sha": "c0ffee", "siblings": files.iter().map(entry).collect::<Vec<_>>() });
    write(&folder.with_extension("json"), listing.to_string());
    let conversions = ["Q8_0", "F16"].map(|kind| released_conversion(scratch, &folder, "repo", kind));
    (folder, conversions)
}

/// The model's path, and whether it was said to be outdated.
fn resolve(model: impl AsRef<Path>, options: ImportOptions<'_>) -> (PathBuf, bool) {
    let is_outdated = AtomicBool::new(false);
    let note = |event: ImportProgress| {
        is_outdated.fetch_or(event.activity == Activity::UsingOutdated, Ordering::Relaxed);
        ControlFlow::Continue(())
    };
    (resolve_model(model, &options.progress(&note)).unwrap(), is_outdated.load(Ordering::Relaxed))
}

#[test]
fn a_releases_conversion_is_made_again_from_its_download_which_can_then_go() {
    let scratch = Scratch::empty();
    let (download, [q8_0, f16]) = released_cache(&scratch);
    let (path, is_outdated) = resolve(REPO, scratch.options());
    assert!(ModelFile::open(&path).is_ok() && !is_outdated && !q8_0.exists());

    fs::remove_dir_all(download).unwrap();
    assert_eq!(resolve(REPO, scratch.options()), (path, false));
    assert_eq!(resolve("owner/repo:F16", scratch.options()), (f16, true));
}

#[test]
fn a_releases_conversion_runs_until_its_source_can_be_had() {
    let scratch = Scratch::empty();
    let (download, [q8_0, _]) = released_cache(&scratch);
    fs::remove_file(download.join("model.safetensors")).unwrap();
    assert_eq!(resolve(REPO, scratch.options()), (q8_0.clone(), true));
    for status in [404, 503] {
        let hub = Server::start(move |_| Reply::status(status));
        assert_eq!(resolve(REPO, options(&scratch, &hub)), (q8_0.clone(), true));
    }
    let hub = serve(files_in(&fixture("llama")));
    let (path, is_outdated) = resolve(REPO, options(&scratch, &hub));
    assert!(ModelFile::open(path).is_ok() && !is_outdated && !q8_0.exists());
    assert_eq!(hub.take_downloads(), ["model.safetensors"]);
}

#[test]
fn a_releases_conversion_of_a_folder_is_replaced_or_else_runs_unless_the_folder_is_refused() {
    let scratch = Scratch::of("llama");
    let old = released_conversion(&scratch, &scratch.folder, "monmodle", "Q8_0");
    let (path, is_outdated) = resolve(&scratch.folder, scratch.options());
    assert!(ModelFile::open(&path).is_ok() && !is_outdated && !old.exists());

    // A folder in the conversion's place keeps it from being written.
    fs::remove_file(&path).unwrap();
    fs::create_dir(&path).unwrap();
    let old = released_conversion(&scratch, &scratch.folder, "monmodle", "Q8_0");
    assert_eq!(resolve(&scratch.folder, scratch.options()), (old, true));

    scratch.edit("config.json", |config| config["model_type"] = json!("mamba"));
    released_conversion(&scratch, &scratch.folder, "monmodle", "Q8_0");
    assert_fails(scratch.resolve(""), &["mamba"]);
}

#[test]
fn a_releases_conversion_of_a_repository_that_is_now_refused_does_not_run() {
    let scratch = Scratch::empty();
    let (download, _) = released_cache(&scratch);
    let config = fs::read_to_string(download.join("config.json")).unwrap();
    write(&download.join("config.json"), config.replace("llama", "mamba"));
    assert_fails(resolve_model(REPO, &scratch.options()), &["mamba"]);
}

#[test]
fn a_lone_drafter_in_hugging_faces_cache_runs_only_when_asked_for() {
    let scratch = Scratch::empty();
    share(&scratch, "main", "c0ffee", vec![("m-draft-Q4_0.gguf".into(), Vec::new())]);
    let offline = sharing(&scratch, scratch.options());
    assert_fails(resolve_model(REPO, &offline), &["not in the cache"]);
    resolve_model("owner/repo:draft-Q4_0", &offline).unwrap();
    fs::rename(scratch.folder.join("models--owner--repo"), scratch.folder.join("models--owner--m-Draft"))
        .unwrap();
    resolve_model("owner/m-Draft", &offline).unwrap();
}

#[test]
fn a_spare_is_announced_and_never_replaces_a_failed_download() {
    let scratch = Scratch::empty();
    let spare =
        share(&scratch, "main", "c0ffee", vec![("m-Q2_K.gguf".into(), Vec::new())]).join("m-Q2_K.gguf");
    let is_announced = AtomicBool::new(false);
    let note = |event: ImportProgress| {
        let names_it = event.activity == Activity::UsingSpare && Path::new(event.name) == spare;
        is_announced.fetch_or(names_it, Ordering::Relaxed);
        ControlFlow::Continue(())
    };
    let get = |hub| resolve_model(REPO, &sharing(&scratch, options(&scratch, &hub)).progress(&note));
    assert_eq!(get(Server::start(|_| Reply::status(404))).unwrap(), spare);
    assert!(is_announced.load(Ordering::Relaxed));
    let broken = Server::start(|request| match file_name(request) {
        Some(_) => Reply::status(403),
        None => listing([json!({ "rfilename": "m-Q4_K_M.gguf", "size": 1 })]),
    });
    assert_fails(get(broken), &["403"]);
}
