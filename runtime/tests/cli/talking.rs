//! `run` and `chat`.

use quernel::{ContextOptions, GenerateOptions, Message, Model};

use crate::support::{ARCHITECTURES, Desk};

fn utf16(text: &str) -> Vec<u8> {
    [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

fn shown(reply: &str) -> String {
    let is_kept = |c: char| !c.is_control() || "\n\t\r".contains(c);
    reply
        .chars()
        .map(|c| if is_kept(c) { c.to_string() } else { c.escape_default().to_string() })
        .collect::<String>()
        + "\n"
}

/// The counts that each turn reports as evaluated and as reused.
pub fn prompt_counts(stderr: &str) -> Vec<[usize; 2]> {
    let counts = |line: &str| {
        let words: Vec<_> = line.strip_prefix("prompt: ")?.split(' ').collect();
        Some([words[0], words[2]].map(|word| word.parse().unwrap()))
    };
    stderr.lines().filter_map(counts).collect()
}

#[test]
fn run_says_what_the_library_says_with_control_characters_escaped() {
    let flags = "-n 60 --temp 1.5 --top-k 90 --top-p 0.9 --min-p 0.02 --repeat-penalty 1.3 --seed 5";
    let mut options = GenerateOptions::default();
    let sampling = &mut options.sampling;
    (sampling.temperature, sampling.top_k, sampling.top_p, sampling.min_p) = (1.5, 90, 0.9, 0.02);
    (sampling.repeat_penalty, sampling.seed, options.max_tokens) = (1.3, Some(5), Some(60));
    let mut escaped = false;
    for desk in ARCHITECTURES.map(Desk::with) {
        let model = Model::open(desk.path().join("m.gguf")).unwrap();
        let mut context = model.context(&ContextOptions::default()).unwrap();
        let messages = [Message::system("Rhyme."), Message::user("Why?")];
        let answer = context.answer(&messages, &options).unwrap().remaining_text().unwrap();
        assert_eq!(desk.run(&format!("run m.gguf Why? --system Rhyme. {flags}")).text(), shown(&answer));
        let sequel = context.complete("Once", &options).unwrap().remaining_text().unwrap();
        assert_eq!(desk.run(&format!("run m.gguf Once --raw --no-draft {flags}")).text(), shown(&sequel));
        escaped |= shown(&answer).contains("\\u{");
    }
    assert!(escaped);
}

#[test]
fn a_prompt_is_the_same_from_anywhere_in_any_encoding() {
    let (desk, line) = (Desk::with("qwen2"), "run m.gguf -n 12 --temp 0");
    let expected = desk.run_with(line, &["Café?"], b"");
    for bytes in ["Café?".into(), "\u{feff}Café?".into(), utf16("Café?")] {
        assert_eq!(desk.run_with(line, &[], &bytes).text(), expected.text());
        desk.write("prompt", bytes);
        assert_eq!(desk.run_with(line, &["-f", "prompt"], b"").text(), expected.text());
    }
    desk.run_with(line, &[], b"Caf\xe9?").assert_fails(1, "not valid UTF-8");
    desk.run(line).assert_fails(1, "empty");
}

#[test]
fn run_ends_before_a_stop_string() {
    let (desk, line) = (Desk::with("llama"), "run m.gguf Hi -n 60 --temp 3 --seed 1");
    let whole = desk.run(line);
    let stop = whole.text().chars().skip(3).find(char::is_ascii_uppercase).unwrap().to_string();
    let cut = desk.run_with(line, &["--stop", "--never", "--stop", &stop], b"");
    assert_eq!(cut.text(), format!("{}\n", whole.text().split(&stop).next().unwrap()));
}

#[test]
fn run_says_when_the_context_is_too_small() {
    let desk = Desk::with("qwen2");
    desk.run("run m.gguf --raw 1,2,3,4,5 --ctx 4").assert_fails(1, "9 tokens, but the context holds 4");
    let cut = desk.run("run m.gguf --raw 1,2,3,4,5 --ctx 10 --temp 0");
    assert!(cut.text().len() > 1 && cut.stderr.contains("the context is full"), "{}", cut.stderr);
}

#[test]
fn a_model_without_a_template_is_pointed_to_raw() {
    let desk = Desk::with("llama");
    desk.patch("m.gguf", "base.gguf", b"tokenizer.chat_template", b"x");
    desk.run("run base.gguf Hi").assert_fails(1, "--raw");
    assert!(!desk.run("run base.gguf Hi --raw -n 2").text().is_empty());
}

#[test]
fn chat_evaluates_only_what_is_new() {
    for desk in ARCHITECTURES.map(Desk::with) {
        let ran = desk.run_with("chat m.gguf -n 6 --temp 0", &[], b"One\n\nTwo\r\nThree");
        assert!(ran.text().starts_with(desk.run("run m.gguf One -n 6 --temp 0").text()));
        let counts = prompt_counts(&ran.stderr);
        assert_eq!((counts.len(), counts[0][1]), (3, 0));
        for turns in counts.windows(2) {
            assert!(turns[1][1] >= turns[0][0] + turns[0][1], "{counts:?}");
        }
    }
}

#[test]
fn chat_can_undo_clear_and_exit() {
    let desk = Desk::with("lfm2");
    let chat = |input: &[u8]| desk.run_with("chat m.gguf -n 6 --temp 0 --system Rhyme.", &[], input);
    let (one, both) = (chat(b"One"), chat(&utf16("One\r\nTwo\r\n")));
    let (one, two) = both.text().split_at(one.text().len());
    let ran = chat(b"/undo\nOne\nTwo\n/undo\nTwo\n/clear\nOne\n/exit\nThree\n");
    assert_eq!(ran.text(), [one, two, two, one].concat());
    let unmarked = &utf16("Привет\nПока\n")[2..];
    assert_eq!(chat(unmarked).text(), chat("Привет\nПока\n".as_bytes()).text());
}

#[test]
fn chat_says_when_the_context_is_full() {
    let ran = Desk::with("qwen3").run_with("chat m.gguf --ctx 64 -n 6 --temp 0", &[], &b"More\n".repeat(9));
    ran.assert_fails(1, "the context is full");
    assert!(!ran.stdout.is_empty());
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_the_answer_and_not_the_chat() {
    use std::io::{Read, Write};

    let desk = Desk::with("llama");
    let mut child = desk.command("chat m.gguf --temp 0 -n 1000000 --ctx 1000000", &[]).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all(b"Hi\n/clear\n/help\n").unwrap();
    drop(input);
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    assert!(
        std::process::Command::new("kill")
            .args(["-INT", &child.id().to_string()])
            .status()
            .unwrap()
            .success()
    );
    let output = child.wait_with_output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && stderr.contains("interrupted") && stderr.contains("/undo"),
        "{stderr}"
    );
}
