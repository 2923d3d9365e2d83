//! What a file says of sampling, templates and tokens, and the options that replace it.

use crate::support::Desk;

#[test]
fn the_file_s_sampling_is_the_default_and_options_replace_it() {
    let desk = Desk::with("qwen2");
    let run = |arguments: &str| desk.run(&format!("run {arguments} Hi -n 30 --seed 2"));
    desk.edit("hot.gguf", |keys| {
        keys.set("general.sampling.temp", 3.0f32).set("general.sampling.top_k", -1i32);
        keys.set("general.sampling.top_p", 0.99f32).set("general.sampling.min_p", 0.0f32);
        keys.set("general.sampling.penalty_repeat", 1.5f32);
    });
    let rest = "--top-k 0 --top-p 0.99 --min-p 0 --repeat-penalty 1.5";
    assert_eq!(run("hot.gguf").text(), run(&format!("m.gguf --temp 3 {rest}")).text());
    assert_eq!(run("hot.gguf --temp 0.7").text(), run(&format!("m.gguf {rest}")).text());
    assert_ne!(run("hot.gguf").text(), run("m.gguf").text());

    for (key, value, cause) in [("top_p", 7.0f32, "top-p is 7"), ("mirostat", 2.0, "mirostat` is not used")] {
        desk.edit("odd.gguf", |keys| _ = keys.set(format!("general.sampling.{key}"), value));
        let ran = run("odd.gguf");
        assert!(ran.text() == run("m.gguf").text() && ran.stderr.contains(cause), "{}", ran.stderr);
    }
}

#[test]
fn a_template_can_be_given_and_chatml_stands_in_for_none() {
    let desk = Desk::with("qwen2");
    let run = |flags: &[&str]| desk.run_with("run -n 8 --temp 0", flags, b"");
    desk.edit("base.gguf", |keys| _ = keys.remove("tokenizer.chat_template"));
    let guessed = run(&["base.gguf", "Hi"]);
    let spelled =
        run(&["base.gguf", "--raw", "--special", "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n"]);
    assert_eq!((guessed.text(), guessed.prompt_lengths()), (spelled.text(), spelled.prompt_lengths()));
    assert!(["ChatML", "--template", "--raw"].iter().all(|word| guessed.stderr.contains(word)));

    desk.write("t.jinja", "\u{feff}Q: {{ messages[0].content }} A:");
    let expected = run(&["m.gguf", "--raw", "Q: Hi A:"]);
    for model in ["m.gguf", "base.gguf"] {
        let ran = run(&[model, "Hi", "--template", "t.jinja"]);
        assert_eq!((ran.text(), ran.prompt_lengths()), (expected.text(), expected.prompt_lengths()));
        assert!(!ran.stderr.contains("warning"));
    }
    run(&["m.gguf", "Hi", "--template", "absent.jinja"]).assert_fails(1, "absent.jinja");
}

#[test]
fn a_template_that_would_drop_the_question_is_an_error() {
    let desk = Desk::with("qwen2");
    for (template, cause) in [
        ("mistral-v3", "no Jinja template"),
        ("{{ prompt }} Answer:", "never reads `messages`"),
        ("{% for turn in messages %}{{ turn.role }}{% endfor %}", "ignores the messages"),
    ] {
        desk.edit("odd.gguf", |keys| _ = keys.set("tokenizer.chat_template", template));
        for command in ["run", "chat"] {
            desk.run_with(&format!("{command} odd.gguf"), &[], b"Hi").assert_fails(1, cause);
        }
    }
}

#[test]
fn a_pre_tokenizer_can_be_named() {
    let desk = Desk::with("qwen2");
    desk.edit("old.gguf", |keys| _ = keys.remove("tokenizer.ggml.pre"));
    desk.write("text", "It's 1234 words.\n");
    for line in ["run MODEL -f text -n 4 --temp 0", "tokenize MODEL -f text", "perplexity MODEL -f text"] {
        let named = desk.run(&line.replace("MODEL", "old.gguf --pre-tokenizer qwen2"));
        assert_eq!(named.text(), desk.run(&line.replace("MODEL", "m.gguf")).text());
        desk.run(&line.replace("MODEL", "old.gguf")).assert_fails(1, "--pre-tokenizer");
    }
}

#[test]
fn quantizing_calibrates_with_a_named_pre_tokenizer_and_records_it() {
    let desk = Desk::with("qwen2");
    desk.edit("old.gguf", |keys| _ = keys.remove("tokenizer.ggml.pre"));
    desk.edit("wrong.gguf", |keys| _ = keys.set("tokenizer.ggml.pre", "gpt-2"));
    desk.edit("right.gguf", |keys| _ = keys.set("tokenizer.ggml.pre", "qwen2"));
    desk.write("text", "It's 1234 words.\n");
    let quantize = |input: &str| desk.run(&format!("quantize {input} out.gguf cq4 --calibrate text"));
    let written = |input| {
        quantize(input).text();
        std::fs::read(desk.path().join("out.gguf")).unwrap()
    };
    quantize("old.gguf").assert_fails(1, "--pre-tokenizer");
    desk.run("quantize old.gguf out.gguf q8_0 --pre-tokenizer none-such").assert_fails(1, "none-such");
    desk.edit("other.gguf", |keys| _ = keys.set("tokenizer.ggml.model", "llama"));
    quantize("other.gguf --pre-tokenizer qwen2").assert_fails(1, "byte-level BPE");
    assert!(!desk.path().join("out.gguf").exists());
    assert!(written("wrong.gguf --pre-tokenizer qwen2") == written("right.gguf"));
    written("old.gguf --pre-tokenizer qwen2");
    assert_eq!(desk.run("tokenize out.gguf -f text").text(), desk.run("tokenize m.gguf -f text").text());
}

#[test]
fn control_tokens_are_spelled_only_when_asked_and_bos_comes_once() {
    let desk = Desk::with("llama");
    let tokenizer =
        quernel::Tokenizer::from_file(&quernel::ModelFile::open(desk.path().join("m.gguf")).unwrap())
            .unwrap();
    let bos = tokenizer.wanted_bos().unwrap();
    let spelling = str::from_utf8(tokenizer.token_bytes(bos)).unwrap();
    assert_eq!(desk.run(&format!("tokenize m.gguf --special {spelling}")).text(), format!("[{bos}]\n"));
    let length = |flags: &str| desk.run(&format!("run m.gguf --raw -n 1 {flags}")).prompt_lengths()[0];
    assert_eq!([length("--special a"), length(&format!("--special {spelling}a"))], [2, 2]);
    assert!(length(&format!("{spelling}a")) > 3);
    desk.run("run m.gguf Hi --special").assert_fails(2, "--raw");
}
