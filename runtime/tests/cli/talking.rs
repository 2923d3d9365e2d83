//! The replies of `run`.

use quernel::{ContextOptions, GenerateOptions, Message, Model};

use crate::support::{ARCHITECTURES, Desk};

fn shown(reply: &str) -> String {
    let is_kept = |c: char| !c.is_control() || "\n\t\r".contains(c);
    reply
        .chars()
        .map(|c| if is_kept(c) { c.to_string() } else { c.escape_default().to_string() })
        .collect::<String>()
        + "\n"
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
fn llama_cpp_s_spellings_mean_the_same() {
    let desk = Desk::with("qwen2");
    let ours = desk.run("run m.gguf Hi --ctx 60 --batch 4 --temp 1.5 --seed 3");
    let theirs = desk.run("run -m m.gguf -c 60 -b 4 --temperature 1.5 -s 3 -n -1 -p Hi");
    assert_eq!(theirs.text(), ours.text());
    assert!(!desk.run("run m.gguf Hi -n 2 --seed -1").text().is_empty());
    desk.run("run m.gguf Hi -n -5").assert_fails(2, "-5");
}

#[test]
fn options_that_cannot_work_as_hoped_get_a_warning() {
    let desk = Desk::with("llama");
    let trained = Model::open(desk.path().join("m.gguf")).unwrap().trained_context();
    desk.write("switch", "{{ messages[0].content }}{% if enable_thinking %}!{% endif %}");
    for (flags, warning) in [
        (format!("--ctx {trained}"), None),
        (format!("--ctx {}", trained + 1), Some(format!("the model was trained on {trained}"))),
        ("--think --template switch".into(), None),
        ("--think".into(), Some("--think has no effect".into())),
        ("--no-think".into(), Some("--no-think has no effect".into())),
    ] {
        let ran = desk.run(&format!("run m.gguf Hi -n 1 {flags}"));
        ran.text();
        let first = ran.stderr.lines().find(|line| line.starts_with("warning"));
        assert_eq!(first.is_some(), warning.is_some(), "{}", ran.stderr);
        assert!(first.zip(warning).is_none_or(|(line, warning)| line.contains(&warning)), "{}", ran.stderr);
    }
}
