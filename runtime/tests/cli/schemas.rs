//! `--schema`, and the presence and frequency penalties.

use crate::support::{Desk, utf16};

const SCHEMA: &str = "{\r\n\"enum\": [\"café\", \"thé\"]\r\n}\r\n";

#[test]
fn replies_fit_the_schema_however_its_file_was_saved() {
    let desk = Desk::with("llama");
    for bytes in [SCHEMA.into(), format!("\u{feff}{SCHEMA}").into_bytes(), utf16(SCHEMA)] {
        desk.write("s.json", bytes);
        for (command, input, replies) in [("run m.gguf Hi", "", 1), ("chat m.gguf", "Hi\nWhy?\n", 2)] {
            let ran = desk.run_with(&format!("{command} --schema s.json --seed 1"), &[], input.as_bytes());
            assert!(ran.text().lines().all(|line| ["\"café\"", "\"thé\""].contains(&line)), "{}", ran.text());
            assert_eq!((ran.text().lines().count(), ran.stderr.lines().count()), (replies, replies));
        }
    }
    let cut = desk.run("run m.gguf Hi --schema s.json -n 1");
    assert!(cut.text().starts_with('"') && cut.stderr.contains("warning: the JSON is incomplete, since -n"));
}

#[test]
fn a_schema_that_cannot_serve_is_an_error_that_names_the_cause() {
    let desk = Desk::with("llama");
    desk.write("comma.json", "{\n\"type\": \"null\",}");
    desk.write("unique.json", r#"{"type": "array", "uniqueItems": true}"#);
    desk.write("huge.json", " ".repeat(2 << 20));
    for (line, status, phrase) in [
        ("absent.gguf Hi --schema absent.json", 1, "cannot read absent.json"),
        ("absent.gguf Hi --schema comma.json", 1, "comma.json is not JSON: trailing comma at line 2"),
        ("absent.gguf Hi --schema huge.json", 1, "more than 1048576 bytes"),
        ("m.gguf Hi --schema unique.json", 1, "`uniqueItems` at `#` cannot be enforced"),
        ("m.gguf Hi --schema -", 2, "needs a file"),
        ("m.gguf Hi --presence-penalty nan", 2, "presence penalty"),
    ] {
        desk.run(&format!("run {line}")).assert_fails(status, phrase);
    }
}

#[test]
fn each_penalty_changes_the_reply() {
    let desk = Desk::with("llama");
    let reply = |flags: &str| desk.run(&format!("run m.gguf Hi -n 20 --temp 0 {flags}")).text().to_owned();
    assert_ne!(reply("--presence-penalty -50"), reply(""));
    assert_ne!(reply("--frequency-penalty -50"), reply(""));
}
