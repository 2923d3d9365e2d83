//! `--state`.

use std::io::{BufRead, BufReader, Write};

use crate::support::{ARCHITECTURES, Desk, prompt_counts};

#[test]
fn a_second_run_evaluates_one_token_and_says_the_same() {
    for desk in ARCHITECTURES.map(Desk::with) {
        let line = "run m.gguf Why?Why?Why? -n 50 --seed 1";
        let [plain, first] = ["", "--state s"].map(|flag| desk.run(&format!("{line} {flag}")));
        let state = desk.read("s");
        let second = desk.run(&format!("{line} --state s --batch 7 --ctx 300 --isa scalar -t 1 --no-draft"));
        assert_eq!([first.text(), second.text()], [plain.text(); 2]);
        let prompt = prompt_counts(&first.stderr)[0][0];
        assert_eq!(prompt_counts(&second.stderr), [[1, prompt - 1]]);
        assert!(desk.read("s") == state);
    }
}

#[test]
fn chat_takes_up_the_conversation_of_a_chat_or_a_run() {
    for desk in ARCHITECTURES.map(Desk::with) {
        let chat = |flags: &str, input: &str| {
            desk.run_with(&format!("chat m.gguf -n 20 --temp 0 {flags}"), &[], input.as_bytes())
        };
        let whole = chat("--system Rhyme.", "One\nTwo\nThree\n");
        let parts = [
            desk.run("run m.gguf One -n 20 --temp 0 --system Rhyme. --state s"),
            chat("--state s", "Two\n"),
            chat("--state s --system Rhyme.", "Three\n"),
        ];
        assert_eq!(parts.iter().map(|part| part.text()).collect::<String>(), whole.text());
        let lengths = whole.prompt_lengths();
        for turn in 1..3 {
            let [evaluated, reused] = prompt_counts(&parts[turn].stderr)[0];
            assert!(evaluated + reused == lengths[turn] && reused >= lengths[turn - 1]);
        }

        let state = desk.read("s");
        let aside = desk.run("run m.gguf Aside -n 2 --state s");
        assert!(aside.stderr.contains("left as it is") && aside.status == Some(0) && desk.read("s") == state);

        let holds =
            |context_size: usize| chat(&format!("--state s --ctx {context_size}"), "").status == Some(0);
        assert!(!holds(lengths[2] - 5));
        chat("--state s", "/undo\n").text();
        assert!(holds(lengths[2] - 5) && !holds(lengths[1] - 5));
        assert_eq!(chat("--state s", "Three\n").text(), parts[2].text());
        chat("--state s", "/clear\n").text();
        assert!(holds(lengths[0] - 5));
    }
}

#[test]
fn a_file_that_cannot_be_used_is_named_and_left_alone() {
    let (desk, other) = (Desk::with("llama"), Desk::with("qwen2"));
    desk.run("run m.gguf Why? -n 5 --state s").text();
    let state = desk.read("s");
    desk.write("other.gguf", other.read("m.gguf"));
    desk.write("cut", &state[..state.len() / 2]);
    desk.patch("s", "changed", b"Why?", b"Who?");
    desk.write("empty", "");
    for (arguments, name, cause) in [
        ("other.gguf", "s", "cannot load s: the state was saved with another model, `llama`"),
        ("m.gguf --ctx 4", "s", "but the context holds 4; raise --ctx"),
        ("m.gguf", "cut", "cannot load cut: the state is truncated"),
        ("m.gguf", "changed", "cannot load changed: the state is damaged"),
        ("m.gguf", "empty", "not a state file"),
        ("m.gguf", "m.gguf", "not a state file"),
    ] {
        let before = desk.read(name);
        for command in ["run", "chat"] {
            desk.run_with(&format!("{command} {arguments} --state {name}"), &[], b"Hi\n")
                .assert_fails(1, cause);
        }
        assert!(desk.read(name) == before, "{name}");
    }
    for place in ["absent/s", "."] {
        let ran = desk.run(&format!("run m.gguf Why? --state {place}"));
        ran.assert_fails(1, &format!("cannot write {place}"));
        assert!(ran.stdout.is_empty());
    }
}

#[test]
fn a_chat_that_is_killed_keeps_its_answered_turns() {
    let desk = Desk::with("llama");
    let mut child = desk.command("chat m.gguf -n 5 --temp 0 --state s", &[]).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"Remember me\n/help\n").unwrap();
    let mut notes = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(notes.any(|line| line.unwrap().contains("/undo")));
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(desk.read("s").windows(11).any(|bytes| bytes == b"Remember me"));
}
