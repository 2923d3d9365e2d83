//! Where text comes from, and how much of it is read.

use crate::support::{Desk, Ran, utf16};

const RUN: &str = "run m.gguf -n 12 --temp 0";

#[track_caller]
fn assert_same(ran: &Ran, expected: &Ran) {
    assert_eq!((ran.text(), ran.prompt_lengths()), (expected.text(), expected.prompt_lengths()));
    assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
}

#[test]
fn a_prompt_is_the_same_from_anywhere_in_any_encoding() {
    let desk = Desk::with("qwen2");
    let expected = desk.run_with(RUN, &["Café?"], b"");
    for (bytes, flags) in [
        ("Café?".into(), ""),
        ("\u{feff}Café?".into(), ""),
        (utf16("Café?"), ""),
        (utf16("Café?"), "--encoding latin1"),
        (utf16("Café?")[2..].into(), "--encoding UTF-16LE"),
        (b"Caf\xe9?".into(), "--encoding windows-1252"),
        (b"Caf\xa8\xa6?".into(), "--encoding gbk"),
    ] {
        for place in ["", "-", "-f -"] {
            assert_same(&desk.run_with(&format!("{RUN} {flags} {place}"), &[], &bytes), &expected);
        }
        desk.write("prompt", bytes);
        assert_same(&desk.run(&format!("{RUN} {flags} -f prompt")), &expected);
    }
    desk.run(RUN).assert_fails(1, "empty");
}

#[test]
fn bytes_that_are_not_text_point_to_the_option() {
    let desk = Desk::with("qwen2");
    let archive = [&b"notes.txt"[..], &[0; 503], b"Some words.\n", &[0; 500]].concat();
    let utf32: Vec<u8> = "Hello".chars().flat_map(|c| u32::from(c).to_le_bytes()).collect();
    for (bytes, flags, cause) in [
        (&b"caf\xe9 \0"[..], "", "byte 3, on line 1, is not valid UTF-8"),
        (&archive, "", "byte 9 is zero"),
        (&utf32, "", "byte 1 is zero"),
        (&utf32, "--encoding utf-16le", "is zero"),
        (&utf16("Hello")[2..], "", "byte 1 is zero"),
        (b"a\n\x82", "--encoding sjis", "byte 2, on line 2, is not valid Shift_JIS"),
    ] {
        desk.write("text", bytes);
        for command in [
            "run m.gguf -f",
            "tokenize m.gguf -f",
            "perplexity m.gguf -f",
            "quantize m.gguf o CQ4 --calibrate",
        ] {
            let ran = desk.run(&format!("{command} text {flags}"));
            ran.assert_fails(1, cause);
            assert!(ran.stderr.contains("--encoding"), "{}", ran.stderr);
        }
    }
    assert_eq!(
        desk.run_with("tokenize m.gguf --encoding utf-8", &[], b"a\0").json().as_array().unwrap().len(),
        2
    );
    desk.run("run m.gguf Hi --encoding utf-32").assert_fails(2, "WHATWG");
}

#[test]
fn a_question_follows_the_text_that_it_is_about() {
    let desk = Desk::with("qwen2");
    let expected = desk.run_with(RUN, &["Notes.\n\nSummarise"], b"");
    for notes in ["Notes.", "Notes.\n", "Notes.\n\n"] {
        desk.write("notes", notes);
        assert_same(&desk.run_with(RUN, &["Summarise", "-f", "notes"], b""), &expected);
        assert_same(&desk.run_with(RUN, &["Summarise", "-f", "-"], notes.as_bytes()), &expected);
        assert_same(&desk.run_with(RUN, &["-", "-f", "notes"], b"Summarise"), &expected);
    }
    desk.run_with(RUN, &["-", "-f", "-"], b"Twice").assert_fails(2, "once");
}

#[cfg(unix)]
#[test]
fn a_pipe_that_is_not_asked_for_is_not_read_and_gets_a_warning() {
    let desk = Desk::with("qwen2");
    let alone = desk.run_with(RUN, &["Summarise"], b"");
    let mut child = desk.command(RUN, &["Summarise"]).spawn().unwrap();
    let _left_open = child.stdin.take();
    for ran in [desk.run_with(RUN, &["Summarise"], b"Notes."), Ran::wait_for(child)] {
        assert!(ran.text() == alone.text() && ran.stderr.contains("standard input was not read; `-f -`"));
    }
    assert!(!alone.stderr.contains("warning"));
}

#[test]
fn an_endless_prompt_is_refused() {
    let desk = Desk::with("qwen2");
    for command in ["run m.gguf", "run m.gguf --raw", "run m.gguf Hi -f -", "chat m.gguf"] {
        desk.run_with_endless(command, b"more ").assert_fails(1, "the prompt is over 1.0 MB");
    }
    desk.write("text", "\"\"\"\n".to_owned() + &"more\n".repeat(300_000));
    let mut command = desk.command("chat m.gguf", &[]);
    let child = command.stdin(std::fs::File::open(desk.path().join("text")).unwrap()).spawn().unwrap();
    Ran::wait_for(child).assert_fails(1, "the prompt is over 1.0 MB");
}

#[test]
fn perplexity_reads_only_what_it_scores() {
    let (desk, words) = (Desk::with("qwen2"), "Some words, café and 12 more.\n");
    let line = "perplexity m.gguf --ctx 100 --chunks 3 --json -f";
    desk.write("text", words.repeat(50));
    let endless = desk.run_with_endless(&format!("{line} -"), words.as_bytes());
    assert_eq!(endless.json(), desk.run(&format!("{line} text")).json());
    assert_eq!(endless.json()["tokens"], 3 * 49);
}
