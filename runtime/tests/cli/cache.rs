//! `pull`, `list` and `rm`, and the variables that steer downloads.

#[allow(dead_code, reason = "the library's tests use the rest")]
#[path = "../../../tests/tests/import/mock.rs"]
mod mock;

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use self::mock::{Reply, Server, serve};
use crate::support::{Desk, Ran, fixture};

/// Runs with no variables but the home, the cache and these.
fn run_in(desk: &Desk, line: &str, variables: &[(&str, &str)]) -> Ran {
    let mut command = desk.command(line, &[]);
    command.env_clear().env("QUERNEL_CACHE", desk.path().join("cache"));
    command.env("HOME", desk.path()).env("USERPROFILE", desk.path());
    let output = command.envs(variables.iter().copied()).output().unwrap();
    Ran {
        status: output.status.code(),
        stdout: output.stdout,
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

fn online(desk: &Desk, hub: &Server, line: &str) -> Ran {
    run_in(desk, line, &[("HF_ENDPOINT", &hub.url)])
}

/// The name and the condition on each line of the list.
fn listed(desk: &Desk) -> Vec<String> {
    let ends =
        |line: &str| format!("{} {}", line.split(' ').next().unwrap(), line.rsplit(' ').next().unwrap());
    desk.run("list").text().lines().map(ends).collect()
}

fn checkpoint() -> Vec<(String, Vec<u8>)> {
    let files = fs::read_dir(fixture("models/llama")).unwrap().map(Result::unwrap);
    files.map(|file| (file.file_name().into_string().unwrap(), fs::read(file.path()).unwrap())).collect()
}

fn copies(desk: &Desk, names: &[&str]) -> Vec<(String, Vec<u8>)> {
    names.iter().map(|&name| (name.into(), desk.read("m.gguf"))).collect()
}

#[test]
fn what_is_pulled_is_listed_and_removed_by_that_name() {
    let desk = Desk::with("llama");
    let hub = serve(copies(&desk, &["m-Q4_0.gguf", "m-Q4_0-hip.gguf", "m-Q8_0.gguf"]));
    assert_eq!(listed(&desk), [""; 0]);
    for id in ["owner/repo", "owner/repo:q4_0-hip", "owner/repo:q8_0"] {
        assert!(
            fs::read(online(&desk, &hub, &format!("pull {id}")).text().trim_end()).unwrap()
                == desk.read("m.gguf")
        );
    }
    let names = ["Q4_0", "Q8_0", "m-Q4_0-hip.gguf"].map(|name| format!("owner/repo:{name} downloaded"));
    assert_eq!(listed(&desk), names);

    let removed = desk.run("rm owner/repo:q4_0");
    let size = format!("{:.1} kB", desk.read("m.gguf").len() as f64 / 1e3);
    assert_eq!(
        (removed.text(), &*removed.stderr),
        ("", &*format!("removed owner/repo:Q4_0: freed {size}\n"))
    );
    assert_eq!(listed(&desk), names[1..]);
    desk.run("rm owner/repo:Q4_0").assert_fails(1, "has no owner/repo:Q4_0");
    desk.run("rm owner/repo@v2").assert_fails(1, "has no owner/repo@v2");
    desk.run("rm https://huggingface.co/owner/repo/blob/main/m-Q8_0.gguf").bytes();
    assert_eq!(listed(&desk), names[2..]);
    desk.run("rm owner/repo").bytes();
    assert_eq!(fs::read_dir(desk.path().join("cache/hub")).unwrap().count(), 0);
}

#[test]
fn a_pulled_checkpoint_runs_without_its_download() {
    let (desk, hub) = (Desk::with("llama"), serve(checkpoint()));
    online(&desk, &hub, "pull owner/repo:F16 --keep-download").bytes();
    assert_eq!(listed(&desk), ["owner/repo:F16 converted", "owner/repo:safetensors downloaded"]);
    let pulled = desk.run("pull owner/repo");
    assert!(pulled.stderr.contains("removed owner/repo:safetensors: freed"), "{}", pulled.stderr);
    assert_eq!(listed(&desk), ["owner/repo:F16 converted", "owner/repo:Q8_0 converted"]);
    assert_eq!(
        desk.run("logits owner/repo:F16 --ids 1,2").bytes(),
        desk.run("logits m.gguf --ids 1,2").bytes()
    );

    let path = pulled.text().trim_end();
    fs::rename(path, format!("{}.gguf", path.rsplit_once(".r").unwrap().0)).unwrap();
    assert_eq!(listed(&desk)[1], "owner/repo:Q8_0 outdated");
    let ran = desk.run("logits owner/repo --ids 1");
    assert!(
        !ran.bytes().is_empty() && ran.stderr.starts_with("warning: using what an older"),
        "{}",
        ran.stderr
    );
    desk.run("pull owner/repo").assert_fails(1, "HF_HUB_OFFLINE");
    assert_eq!(online(&desk, &hub, "pull owner/repo").text().trim_end(), path);
    assert_eq!(listed(&desk), ["owner/repo:F16 converted", "owner/repo:Q8_0 converted"]);
}

#[test]
fn pull_follows_the_repository_and_fetches_weights_only_if_the_model_changed() {
    /// Of the llama fixture's weights, from `sha256sum`.
    const SHA256: &str = "e005f19ee4ea6fd6d6cc2013a8beb9490f7bd54a708f79581a48ea154d9e07b8";
    let (desk, commit) = (Desk::with("llama"), Arc::new(AtomicUsize::new(0)));
    let head = commit.clone();
    let hub = Server::start(move |request| {
        let (commit, mut files) = (head.load(Ordering::Relaxed), checkpoint());
        files.retain(|(name, _)| name != "chat_template.jinja");
        // The first two commits have one template.
        files.push(("chat_template.jinja".into(), (commit / 2).to_string().into()));
        if let Some((_, bytes)) = files.iter().find(|(name, _)| request.path.ends_with(&format!("/{name}"))) {
            return Reply::file(bytes, None);
        }
        let entry = |(name, bytes): &(String, Vec<u8>)| json!({ "rfilename": name, "size": bytes.len(), "lfs": { "sha256": (name == "model.safetensors").then_some(SHA256) } });
        Reply::json(
            json!({ "sha": format!("c{commit}"), "siblings": files.iter().map(entry).collect::<Vec<_>>() }),
        )
    });
    for (number, fetches_weights) in [(0, true), (1, false), (2, true)] {
        commit.store(number, Ordering::Relaxed);
        assert!(online(&desk, &hub, "pull owner/repo").text().contains(&format!("c{number}.converted")));
        assert_eq!(
            hub.take_requests().iter().any(|request| request.path.ends_with(".safetensors")),
            fetches_weights
        );
    }
    let names = ["", "@c0", "@c1"].map(|revision| format!("owner/repo{revision}:Q8_0 converted"));
    assert_eq!(listed(&desk), names);
    desk.run("rm owner/repo@c0:Q8_0 owner/repo@c1").bytes();
    assert_eq!(listed(&desk), names[..1]);
}

#[test]
fn rm_spares_all_that_is_outside_the_cache() {
    let desk = Desk::with("llama");
    fs::create_dir(desk.path().join("folder")).unwrap();
    checkpoint().iter().for_each(|(name, bytes)| desk.write(&format!("folder/{name}"), bytes));
    let path = desk.run("pull folder").text().trim_end().to_owned();
    desk.run("pull folder:F16").bytes();
    let folder = desk.path().canonicalize().unwrap().join("folder");
    assert_eq!(listed(&desk), ["F16", "Q8_0"].map(|kind| format!("{}:{kind} converted", folder.display())));
    for outside in ["m.gguf", "folder/config.json", ".", "cache", "cache/../m.gguf", "../.."] {
        desk.run(&format!("rm {outside}")).assert_fails(1, "nothing outside it is deleted");
    }
    desk.run(&format!("rm {path}")).bytes();
    assert_eq!(listed(&desk).len(), 1);
    desk.run("rm folder").bytes();
    assert_eq!((listed(&desk).len(), fs::read_dir(&folder).unwrap().count()), (0, checkpoint().len()));

    desk.run("pull folder").bytes();
    fs::remove_dir_all(folder).unwrap();
    desk.run("rm folder:q8_0").bytes();
    assert_eq!(fs::read_dir(desk.path().join("cache/converted")).unwrap().count(), 0);
    assert!(desk.path().join("m.gguf").exists());
}

#[cfg(unix)]
#[test]
fn rm_follows_no_link_out_of_the_cache() {
    let desk = Desk::with("llama");
    let hub = serve(copies(&desk, &["m.gguf"]));
    let theirs = desk.path().join(".cache/huggingface/hub/models--owner--repo/snapshots/c0ffee");
    fs::create_dir_all(&theirs).unwrap();
    std::os::unix::fs::symlink(desk.path().join("m.gguf"), theirs.join("m.gguf")).unwrap();
    online(&desk, &hub, "pull owner/repo").bytes();
    assert_eq!(hub.take_downloads().len(), 0);
    assert!(desk.run("rm owner/repo").stderr.contains("the rest was shared"));
    assert!(theirs.join("m.gguf").exists());

    online(&desk, &hub, "pull owner/repo").bytes();
    let (inside, moved) = (desk.path().join("cache/hub/owner"), desk.path().join("moved"));
    fs::rename(&inside, &moved).unwrap();
    std::os::unix::fs::symlink(&moved, inside).unwrap();
    desk.run("rm owner/repo").assert_fails(1, "a link leads out of the cache");
    assert!(moved.join("repo/c0ffee/m.gguf").exists());
}

#[test]
fn tokens_and_being_offline_are_read_as_huggingface_hub_reads_them() {
    let desk = Desk::with("llama");
    let hub = serve(copies(&desk, &["m.gguf"]));
    desk.write("token", "saved\n");
    desk.write("other", "elsewhere");
    let withheld = ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "Yes");
    for (variables, expected) in [
        (&[][..], Some(Some("saved"))),
        (&[("HF_TOKEN_PATH", "${HOME}/other")], Some(Some("elsewhere"))),
        (&[("HUGGING_FACE_HUB_TOKEN", "old")], Some(Some("old"))),
        (&[("HUGGING_FACE_HUB_TOKEN", "old"), ("HF_TOKEN", "new")], Some(Some("new"))),
        (&[withheld], Some(None)),
        (&[withheld, ("HF_TOKEN", "new")], Some(None)),
        (&[("HF_HUB_OFFLINE", "on")], None),
        (&[("TRANSFORMERS_OFFLINE", "TRUE")], None),
        (&[("TRANSFORMERS_OFFLINE", "1"), ("HF_HUB_OFFLINE", "0")], Some(Some("saved"))),
    ] {
        run_in(
            &desk,
            "pull owner/repo",
            &[&[("HF_ENDPOINT", &*hub.url), ("HF_HOME", "~")], variables].concat(),
        )
        .bytes();
        let sent = hub.take_requests().pop().map(|request| request.authorization);
        assert_eq!(sent, expected.map(|token| token.map(|token| format!("Bearer {token}"))), "{variables:?}");
    }
}

#[test]
fn hugging_faces_cache_is_found_by_each_of_its_variables() {
    let desk = Desk::with("llama");
    let repository = "x/huggingface/hub/models--owner--repo";
    for folder in ["refs", "snapshots/c0ffee"] {
        fs::create_dir_all(desk.path().join(repository).join(folder)).unwrap();
    }
    desk.write(&format!("{repository}/refs/main"), "c0ffee");
    desk.write(&format!("{repository}/snapshots/c0ffee/m.gguf"), desk.read("m.gguf"));
    for variable in [
        ("XDG_CACHE_HOME", "x"),
        ("HF_HOME", "$HOME/x/huggingface"),
        ("HF_HUB_CACHE", "~/x/huggingface/hub"),
        ("HUGGINGFACE_HUB_CACHE", "x/huggingface/hub"),
    ] {
        assert!(
            run_in(&desk, "pull owner/repo", &[("HF_HUB_OFFLINE", "1"), variable])
                .text()
                .replace('\\', "/")
                .contains(repository)
        );
    }
}

#[test]
fn a_socks_all_proxy_leaves_the_other_proxy_in_use() {
    let desk = Desk::with("llama");
    let [hub, proxy, socks] = [(); 3].map(|()| Server::start(|_| Reply::status(403)));
    let all = socks.url.replace("http", "socks5");
    run_in(
        &desk,
        "pull owner/repo",
        &[("HF_ENDPOINT", &hub.url), ("all_proxy", &all), ("http_proxy", &proxy.url)],
    )
    .assert_fails(1, "proxy");
    assert!(proxy.take_requests()[0].path.contains(hub.url.trim_start_matches("http://")));
    assert_eq!(hub.take_requests().len(), 0);
}

#[test]
fn a_wait_is_announced() {
    let (desk, count) = (Desk::with("llama"), AtomicUsize::new(0));
    let hub = Server::start(move |_| match count.fetch_add(1, Ordering::Relaxed) {
        0 => Reply::status(429).with("Retry-After", 1),
        _ => Reply::status(404),
    });
    let ran = online(&desk, &hub, "pull owner/repo");
    ran.assert_fails(1, "no such model");
    assert_eq!(ran.stderr.matches("127.0.0.1 is busy; waiting 1 s\n").count(), 1, "{}", ran.stderr);
}

#[test]
fn rm_spares_the_commits_that_are_listed_under_other_names() {
    let (desk, count) = (Desk::with("llama"), AtomicUsize::new(0));
    let model = desk.read("m.gguf");
    let hub = Server::start(move |request| {
        if !request.path.starts_with("/api/") {
            return Reply::file(&model, None);
        }
        let commit = ["c0", "c0", "c1", "c2"][count.fetch_add(1, Ordering::Relaxed)];
        Reply::json(
            json!({ "sha": commit, "siblings": [{ "rfilename": "m-Q8_0.gguf", "size": model.len() }] }),
        )
    });
    for revision in ["", "@v1", "", ""] {
        online(&desk, &hub, &format!("pull owner/repo{revision}")).bytes();
    }
    assert!(desk.run("rm owner/repo:Q8_0").stderr.starts_with("removed owner/repo:Q8_0: freed"));
    assert_eq!(listed(&desk), ["owner/repo:Q8_0 downloaded", "owner/repo@v1:Q8_0 downloaded"]);
}

#[test]
fn commits_whose_ids_start_alike_have_their_own_names() {
    let (desk, count) = (Desk::with("llama"), AtomicUsize::new(0));
    let model = desk.read("m.gguf");
    let hub = Server::start(move |request| {
        if !request.path.starts_with("/api/") {
            return Reply::file(&model, None);
        }
        let commit =
            ["0123456789ab", "0123456789abcde", "0123456789abfff"][count.fetch_add(1, Ordering::Relaxed)];
        Reply::json(
            json!({ "sha": commit, "siblings": [{ "rfilename": "m-Q8_0.gguf", "size": model.len() }] }),
        )
    });
    for _ in 0..3 {
        online(&desk, &hub, "pull owner/repo").bytes();
    }
    let names = ["owner/repo:Q8_0", "owner/repo@0123456789ab:Q8_0", "owner/repo@0123456789abc:Q8_0"];
    let mut lines = names.map(|name| format!("{name} downloaded")).to_vec();
    for _ in 0..2 {
        assert_eq!(listed(&desk), lines);
        desk.run(&format!("rm {}", lines.remove(1).trim_end_matches(" downloaded"))).bytes();
    }
    assert_eq!(listed(&desk), lines);
}

#[test]
fn a_download_and_a_conversion_of_one_type_have_their_own_names() {
    let desk = Desk::with("llama");
    let hub = serve([checkpoint(), copies(&desk, &["x-m-Q8_0.gguf"])].concat());
    for id in ["owner/repo:safetensors", "owner/repo"] {
        online(&desk, &hub, &format!("pull {id}")).bytes();
    }
    assert_eq!(listed(&desk), ["owner/repo:Q8_0 converted", "owner/repo:x-m-Q8_0.gguf downloaded"]);
    desk.run("rm owner/repo:m-Q8_0.gguf").assert_fails(1, "has no");
    desk.run("rm owner/repo:Q8_0").bytes();
    assert_eq!(listed(&desk), ["owner/repo:Q8_0 downloaded"]);

    fs::create_dir_all(desk.path().join("owner/repo")).unwrap();
    desk.run("rm owner/repo:Q8_0").assert_fails(1, "write hf.co/owner/repo:Q8_0");
    desk.run("rm hf.co/owner/repo:Q8_0").bytes();
}

#[test]
fn pull_makes_a_damaged_conversion_again() {
    let (desk, hub) = (Desk::with("llama"), serve(checkpoint()));
    let path = online(&desk, &hub, "pull owner/repo --keep-download").text().trim_end().to_owned();
    let whole = fs::read(&path).unwrap();
    fs::write(&path, &whole[..whole.len() / 2]).unwrap();
    desk.run("pull owner/repo").bytes();
    assert!(fs::read(path).unwrap() == whole);
}

#[test]
fn a_checkpoint_with_a_shard_not_begun_is_incomplete() {
    let (desk, mut files) = (Desk::with("llama"), checkpoint());
    files.retain(|(name, _)| name != "model.safetensors");
    let index = json!({ "weight_map": { "a": "1.safetensors", "b": "2.safetensors" } });
    files.push(("model.safetensors.index.json".into(), index.to_string().into()));
    files.extend(copies(&desk, &["1.safetensors", "2.safetensors"]));
    online(&desk, &serve(files), "pull owner/repo");
    assert_eq!(listed(&desk), ["owner/repo:safetensors downloaded"]);
    fs::remove_file(desk.path().join("cache/hub/owner/repo/c0ffee/2.safetensors")).unwrap();
    assert_eq!(listed(&desk), ["owner/repo:safetensors incomplete"]);
}

#[test]
fn a_model_whose_listing_lacks_a_shard_is_incomplete() {
    let desk = Desk::with("llama");
    let mut shards = copies(&desk, &["m-Q8_0-00001-of-00002.gguf", "m-Q8_0-00002-of-00002.gguf"]);
    online(&desk, &serve(shards.clone()), "pull owner/repo");
    assert_eq!(listed(&desk), ["owner/repo:Q8_0 downloaded"]);
    shards.pop();
    assert!(online(&desk, &serve(shards), "pull owner/repo").stderr.contains("lacks its file"));
    assert_eq!(listed(&desk), ["owner/repo:Q8_0 incomplete"]);

    let (desk, mut files) = (Desk::with("llama"), checkpoint());
    files
        .iter_mut()
        .filter(|(name, _)| name == "model.safetensors")
        .for_each(|it| it.0 = "a.safetensors".into());
    let index = json!({ "weight_map": { "a": "a.safetensors", "b": "b.safetensors" } });
    files.push(("model.safetensors.index.json".into(), index.to_string().into()));
    assert!(online(&desk, &serve(files), "pull owner/repo").stderr.contains("lacks its file"));
    assert_eq!(listed(&desk), ["owner/repo:safetensors incomplete"]);
}

#[test]
fn pull_warns_of_a_file_that_cannot_run() {
    let desk = Desk::with("llama");
    let ran = desk.run_with("pull", &[&fixture("text/qwen2.gguf")], b"");
    assert!(
        !ran.bytes().is_empty() && ran.stderr.contains("warning: this model cannot run: "),
        "{}",
        ran.stderr
    );
    assert_eq!(desk.run("pull m.gguf").stderr, "");
}
