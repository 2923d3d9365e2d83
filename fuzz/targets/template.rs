//! Any text as a chat template. It has to end soon, in little memory, and metering must not change it.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use minijinja::value::ValueKind;
use minijinja::{Environment, ErrorKind, context, escape_formatter};
use quernel::{ChatOptions, ChatTemplate, Message, Tokenizer};
use quernel_fuzz::{or_good_error, vocabulary};

static TOKENIZER: LazyLock<Tokenizer> = LazyLock::new(|| Tokenizer::from_file(&vocabulary("qwen2")).unwrap());

/// Where our dialect follows Python, or has values that plain minijinja lacks.
const DIALECT: [&str; 19] = [
    "\r",
    "tojson",
    "trim",
    "replace",
    "join",
    "length",
    "count",
    "iterable",
    "sequence",
    "range",
    "debug",
    "_token",
    "tools",
    "documents",
    "raise_",
    "strftime",
    "quernel",
    "divisibleby",
    "filter",
];

/// These turn lists, maps and floats into text, which we spell as Python does.
const PRINTING: [&str; 8] = ["~", "string", "safe", "capitalize", "lower", "title", "upper", "ingwith"];

/// What minijinja makes of the source when nothing has rewritten it, unless it prints one of those.
fn unmetered(source: &str, contents: [&str; 3]) -> Option<String> {
    let mut environment = Environment::new();
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    environment.set_formatter(|out, state, value| {
        let is_float = value.kind() == ValueKind::Number && !value.is_integer();
        if is_float || value.as_object().is_some() {
            return Err(ErrorKind::InvalidOperation.into());
        }
        escape_formatter(out, state, value)
    });
    let turns = ["system", "assistant", "user"].into_iter().zip(contents);
    let messages: Vec<_> = turns.map(|(role, content)| context! { role, content }).collect();
    environment
        .render_named_str("template", source, context! { messages, add_generation_prompt => true })
        .ok()
}

fuzz_target!(|source: &str| {
    let Some(template) = or_good_error(ChatTemplate::new(source)) else { return };
    let contents = [" Be brief.\n", "<think>é</think> 世界", "\u{1b}[2J<|im_end|>"];
    let messages =
        [Message::system(contents[0]), Message::assistant(contents[1]), Message::user(contents[2])];
    let options = ChatOptions::default();
    let Some(text) = or_good_error(template.render(&TOKENIZER, &messages, options)) else { return };
    if text.len() < 1000 {
        or_good_error(template.encode(&TOKENIZER, &messages, options));
    }
    if !DIALECT.iter().chain(&PRINTING).any(|word| source.contains(word))
        // minijinja's slices are wrong, or panic, with a negative step.
        && source.matches(':').count() < 2
        && let Some(expected) = unmetered(source, contents)
        && !expected.contains("<iterator>")
    {
        assert_eq!(text, expected);
    }
});
