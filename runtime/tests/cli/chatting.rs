//! `chat`, with its input from a pipe.

use crate::support::{ARCHITECTURES, Desk, Ran, prompt_counts, utf16};

fn chat(desk: &Desk, flags: &str, input: impl AsRef<[u8]>) -> Ran {
    desk.run_with(&format!("chat m.gguf -n 6 --temp 0 {flags}"), &[], input.as_ref())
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

#[test]
fn unmarked_utf16_needs_its_encoding_named() {
    let (desk, text) = (Desk::with("qwen2"), "Привет, мир\nПока\n");
    let unmarked = &utf16(text)[2..];
    assert_eq!(chat(&desk, "--encoding utf-16le", unmarked).text(), chat(&desk, "", text).text());
    let ran = chat(&desk, "", unmarked);
    ran.assert_fails(1, "--encoding");
    assert!(ran.stdout.is_empty());
}

#[test]
fn a_line_that_is_not_understood_is_skipped_and_fails_the_status() {
    let desk = Desk::with("qwen2");
    let clean = chat(&desk, "", "One\nTwo\n");
    for (line, cause) in [
        (&b"caf\xe9 \xff noir"[..], "byte 7, on line 2, is not valid UTF-8"),
        (b"caf\xc3", "byte 7, on line 2"),
        (b"\"\"\"\n\xe9\nnoir\"\"\"", "on line 3"),
        (b"a\0b", "byte 5 is zero"),
        (b"/undo 2", "one turn"),
        (b"/udno", "there is no command /udno"),
        (b"/save", "needs the name of a file"),
    ] {
        let ran = chat(&desk, "", [b"One\n", line, b"\nTwo\n"].concat());
        ran.assert_fails(1, "skipped 1 line");
        assert!(ran.stdout == clean.stdout && ran.stderr.contains(cause), "{}", ran.stderr);
    }
    assert_eq!(chat(&desk, "", "/usr/bin\n/no_think Hi\n/help me\n").prompt_lengths().len(), 3);
}

#[test]
fn a_message_can_have_several_lines() {
    let desk = Desk::with("qwen2");
    let run = |flags: &[&str]| desk.run_with("run m.gguf -n 6 --temp 0", flags, b"");
    for (input, message) in [
        ("\"\"\"\n  a\n\n/exit\n\"\"\"\n", "  a\n\n/exit"),
        ("\"\"\"a\r\nb\"\"\"\r\n", "a\nb"),
        ("\"\"\"\n/udno", "/udno"),
        ("\"\"\"/udno\"\"\"\n", "/udno"),
        ("\"\"\"a\"\"\" is a docstring\n", "\"\"\"a\"\"\" is a docstring"),
    ] {
        let (ran, expected) = (chat(&desk, "", input), run(&[message]));
        assert_eq!(
            (ran.text(), ran.prompt_lengths()),
            (expected.text(), expected.prompt_lengths()),
            "{input}"
        );
    }
    let ran = chat(&desk, "--system Old", "/system \"\"\"Be\nbrief\"\"\"\n/system\nHi\n");
    let expected = run(&["Hi", "--system", "Be\nbrief"]);
    assert_eq!((ran.text(), ran.prompt_lengths()), (expected.text(), expected.prompt_lengths()));
    assert!(ran.stderr.contains("\nBe\nbrief\n"), "{}", ran.stderr);
}

#[test]
fn instructions_can_be_removed_and_are_refused_if_the_template_takes_none() {
    let desk = Desk::with("qwen2");
    assert_eq!(
        chat(&desk, "--system Old", "/system \"\"\nHi\n").prompt_lengths(),
        chat(&desk, "", "Hi\n").prompt_lengths()
    );
    desk.write("plain", "{% for m in messages if m.role != 'system' %}{{ m.content }}{% endfor %}");
    chat(&desk, "--template plain --state s", "Hi\n/system Rhyme.\n").assert_fails(1, "system message");
    assert_eq!(chat(&desk, "--template plain --state s", "Hi\n").status, Some(0));
}

#[test]
fn a_state_keeps_its_tokens_if_the_instructions_go_with_the_last_question() {
    let desk = Desk::with("qwen2");
    let instructions = "{% if loop.last and m.role == 'user' %}{{ messages[0].content }}{% endif %}";
    desk.write(
        "late",
        format!("{{% for m in messages[1:] %}}[{instructions}{{{{ m.content }}}}]{{% endfor %}}"),
    );
    let ran = chat(&desk, "--template late --system Rhyme. --state s", "1234\n5678\n9\n");
    assert!(prompt_counts(&ran.stderr)[2][1] > 6, "{}", ran.stderr);
}

#[test]
fn a_conversation_can_be_saved_and_loaded() {
    let desk = Desk::with("lfm2");
    let whole = chat(&desk, "--system Rhyme.", "One\nTwo\n");
    let first = chat(&desk, "--system Rhyme.", "/save my chat\nOne\n/save my chat\nLater\n/undo\n");
    let second = chat(&desk, "", "Other\n/load 'my chat'\nTwo\n");
    assert!(first.status == Some(0) && second.stderr.contains("loaded 1 turn from my chat"));
    let [evaluated, reused] = prompt_counts(&second.stderr)[1];
    assert!(evaluated + reused == whole.prompt_lengths()[1] && reused >= whole.prompt_lengths()[0]);

    desk.run("run m.gguf --raw x -n 1 --state raw").text();
    chat(&desk, "--state s", "One\nTwo\n").text();
    let state = desk.read("s");
    chat(&desk, "--state s", "/load my chat\n/load raw\n").assert_fails(1, "raw holds no conversation");
    assert!(desk.read("s") == state);

    desk.write("notes", "Mine.");
    chat(&desk, "", "/save notes\n").assert_fails(1, "notes exists");
    chat(&desk, "", "/load notes\n").assert_fails(1, "not a state file");
    assert_eq!(desk.read("notes"), b"Mine.");
}

#[test]
fn undo_after_a_question_with_no_answer_keeps_the_turn_before() {
    let desk = Desk::with("qwen2");
    let lengths = chat(&desk, "", "One\nTwo\n").prompt_lengths();
    chat(&desk, "--state s", "One\n").text();
    let undoing = |input: &str| desk.run_with("chat m.gguf -n 0 --state s", &[], input.as_bytes());
    assert_eq!(undoing("Lost\n/undo\nTwo\n").prompt_lengths()[1], lengths[1]);
    assert_eq!(undoing("Lost\n/undo\n/undo\nOne\n").prompt_lengths()[1], lengths[0]);
}

#[test]
fn the_oldest_turns_can_make_room() {
    let desk = Desk::with("qwen3");
    let input: String = (10..40).map(|turn| format!("Turn {turn}\n")).collect();
    let ran = chat(&desk, "--ctx 250 --drop-oldest --system Rhyme. --state s", input);
    let lengths = ran.prompt_lengths();
    assert!(
        ran.status == Some(0) && lengths.len() == 30 && !ran.stderr.contains("warning"),
        "{}",
        ran.stderr
    );
    let drops = lengths.windows(2).filter(|pair| pair[1] < pair[0]).count();
    assert!(
        (1..15).contains(&drops) && ran.stderr.matches("to make room").count() == drops,
        "{}",
        ran.stderr
    );
    let holds = |text: &str| desk.read("s").windows(text.len()).any(|bytes| bytes == text.as_bytes());
    assert!(holds("Rhyme.") && holds("Turn 38") && holds("Turn 39") && !holds("Turn 10"));

    let hopeless = chat(&desk, "--ctx 250 --drop-oldest --state s", "1,".repeat(200));
    hopeless.assert_fails(1, "the context is full");
    assert!(holds("Turn 38") && !hopeless.stderr.contains("forgot"));
}
