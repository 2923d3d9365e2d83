//! What holds for every command: streams, exit statuses and messages.

use crate::support::{Desk, fixture};

const EVERY_COMMAND: [&str; 9] = [
    "run MODEL Hi -n 4",
    "chat MODEL -n 4",
    "bench MODEL -p 2 -n 2 -r 1",
    "inspect MODEL",
    "perplexity MODEL -f text",
    "tokenize MODEL -f text",
    "logits MODEL --ids 1,2",
    "dump MODEL output.weight",
    "quantize MODEL out.gguf Q8_0",
];

fn desk() -> Desk {
    let desk = Desk::with("llama");
    desk.write("text", "Some words to read.");
    desk
}

#[test]
fn a_missing_or_truncated_model_gets_one_line_and_status_1() {
    let desk = desk();
    desk.write("cut.gguf", &desk.read("m.gguf")[..50_000]);
    for line in EVERY_COMMAND {
        for (model, phrase) in [("absent.gguf", "absent.gguf"), ("cut.gguf", "truncated")] {
            let ran = desk.run(&line.replace("MODEL", model));
            ran.assert_fails(1, phrase);
            assert!(ran.stdout.is_empty() && ran.stderr.lines().count() == 1, "{line}: {}", ran.stderr);
        }
    }
}

#[test]
fn bad_usage_gets_status_2_before_the_model_is_looked_for() {
    let desk = desk();
    for (line, phrase) in [
        ("walk absent.gguf", "walk"),
        ("run absent.gguf Hi --temp=-1", "temperature"),
        ("run absent.gguf Hi --top-p nan", "top-p"),
        ("run absent.gguf Hi --raw --system Hi", "--system"),
        ("run absent.gguf Hi --isa mmx", "avx2"),
        ("chat absent.gguf --ctx 0", "--ctx"),
        ("bench absent.gguf -r 0", "--runs"),
        ("logits absent.gguf --ids 1,x", "--ids"),
        ("perplexity absent.gguf -f text --ctx 2", "at least 3"),
        ("quantize absent.gguf out.gguf Q9", "Q4_K_M"),
    ] {
        desk.run(line).assert_fails(2, phrase);
    }
}

#[test]
fn a_level_that_the_cpu_lacks_is_an_error() {
    let (desk, foreign) = (desk(), if cfg!(target_arch = "aarch64") { "avx2" } else { "neon" });
    for line in ["run m.gguf Hi", "inspect m.gguf"] {
        desk.run(&format!("{line} --isa {foreign}")).assert_fails(1, foreign);
    }
    assert!(!desk.run("run m.gguf Hi -n 1 --isa scalar").stderr.contains("warning"));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let desk = desk();
    for line in EVERY_COMMAND.iter().filter(|line| !line.starts_with("quantize")) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let input = std::fs::File::open(desk.path().join("text")).unwrap();
        let mut command = desk.command(&line.replace("MODEL", "m.gguf"), &[]);
        let output = command.stdin(input).stdout(writer).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && !stderr.contains("error"), "{line}: {stderr}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let output = desk().command("logits m.gguf --ids 1,2", &[]).stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write the results"));
}

#[test]
fn completions_know_the_commands_and_their_options() {
    let desk = desk();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let ran = desk.run(&format!("completions {shell}"));
        assert!(["perplexity", "drop-oldest"].iter().all(|word| ran.text().contains(word)), "{shell}");
    }
    desk.run("completions cmd").assert_fails(2, "bash");
}

#[test]
fn a_folder_is_converted_once() {
    let (desk, folder) = (desk(), fixture("models/llama"));
    let [first, second] = [(); 2].map(|()| desk.run_with("logits --ids 1,2", &[&folder], b""));
    assert!(first.stderr.contains("converting") && second.stderr.is_empty());
    assert_eq!(first.bytes(), second.bytes());
}
