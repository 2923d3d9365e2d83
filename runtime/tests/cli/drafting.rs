//! `--draft-model`.

use crate::support::Desk;

#[test]
fn a_draft_model_changes_no_reply_and_no_state() {
    let desk = Desk::with("qwen3");
    desk.write("d.gguf", Desk::with("qwen2").read("m.gguf"));
    for (case, sampling) in ["--temp 0", "--temp 1.5 --seed 4"].into_iter().enumerate() {
        for (command, input) in [("run m.gguf Hi", ""), ("chat m.gguf", "Hi\nWhy?\n/undo\nHow?\n")] {
            let outcome = |name: &str, flag: &str| {
                let state = format!("{name}-{case}-{}", input.len());
                let line = format!("{command} -n 30 {sampling} {flag} --state {state}");
                (desk.run_with(&line, &[], input.as_bytes()).text().to_owned(), desk.read(&state))
            };
            let plain = outcome("plain", "--no-draft");
            assert!(outcome("other", "--draft-model d.gguf") == plain, "{command} {sampling}");
            assert!(outcome("same", "--draft-model m.gguf") == plain, "{command} {sampling}");
        }
    }
}

#[test]
fn a_draft_that_cannot_serve_is_refused() {
    let desk = Desk::with("llama");
    desk.write("d.gguf", Desk::with("gemma4").read("m.gguf"));
    for command in ["run m.gguf Hi", "chat m.gguf"] {
        let run = |flags: &str| desk.run(&format!("{command} --draft-model {flags}"));
        run("d.gguf").assert_fails(1, "the draft model has another vocabulary: token 0 is `");
        run("absent.gguf").assert_fails(1, "--draft-model: ");
        run("m.gguf --no-draft").assert_fails(2, "--no-draft");
        run("absent.gguf -b 1").assert_fails(2, "--draft-model needs a --batch of at least 2");
    }
}

#[test]
fn a_damaged_draft_gets_one_warning_and_spoils_nothing() {
    let (desk, line) = (Desk::with("llama"), "run m.gguf Hi -n 30 --temp 1.5 --seed 4");
    desk.poison("m.gguf", "d.gguf", "blk.0.ffn_up.weight", 0);
    let ran = desk.run(&format!("{line} --draft-model d.gguf"));
    assert_eq!(ran.text(), desk.run(line).text());
    assert_eq!(ran.stderr.matches("warning: the draft model is no longer used").count(), 1, "{}", ran.stderr);
}
