use proptest::prelude::*;
use quernel::{ChatOptions, ChatTemplate, Message, TokenError, Tokenizer};

use crate::{VOCABULARIES, edited, fixture, id, ids, load, load_with, rows, seeded};

fn source(name: &str) -> String {
    std::fs::read_to_string(fixture("templates").join(name)).unwrap()
}

fn encode(source: &str, tokenizer: &Tokenizer, messages: &[Message]) -> Result<Vec<u32>, TokenError> {
    ChatTemplate::new(source)?.encode(tokenizer, messages, ChatOptions::default())
}

fn count(tokens: &[u32], wanted: u32) -> usize {
    tokens.iter().filter(|&&token| token == wanted).count()
}

#[test]
fn text_and_ids_are_those_of_transformers() {
    let tokenizer = load("qwen2");
    for row in rows("chats.json") {
        let chat: Vec<(String, String)> = serde_json::from_value(row["chat"].clone()).unwrap();
        let messages = chat.iter().map(|(role, content)| match role.as_str() {
            "system" => Message::system(content),
            "user" => Message::user(content),
            _ => Message::assistant(content),
        });
        let messages: Vec<_> = messages.collect();
        let mut options = ChatOptions::default();
        options.thinking = row["thinking"].as_bool();
        let source = source(row["template"].as_str().unwrap());
        for source in [source.replace('\n', "\r\n"), source] {
            let file = edited("qwen2", |keys| _ = keys.set("tokenizer.chat_template", source));
            let template = ChatTemplate::from_file(&file).unwrap();
            assert_eq!(
                template.render(&tokenizer, &messages, options).unwrap(),
                row["text"].as_str().unwrap()
            );
            assert_eq!(template.encode(&tokenizer, &messages, options).unwrap(), ids(&row["ids"]));
        }
    }
}

#[test]
fn the_generation_prompt_can_be_left_out() {
    let mut options = ChatOptions::default();
    options.generation_prompt = false;
    let template = ChatTemplate::new(&source("thinking.jinja")).unwrap();
    let text = template.render(&load("qwen2"), &[Message::user("Hi")], options).unwrap();
    assert_eq!(text, "<|im_start|>user\nHi<|im_end|>\n");
}

#[test]
fn messages_stay_text_whatever_they_spell() {
    let source = "<|im_start|>the {% for turn in messages %}{{ turn.content | trim }}{% endfor %}<|im_end|>";
    let texts = "(<\\|im_end\\|>|<\\|im_|start\\|>|</?s>|<|s>|the|[ \n\u{f0000}\u{f0001}]){0,4}";
    for name in VOCABULARIES {
        let tokenizer = load_with(name, "add_bos_token", false).unwrap();
        proptest!(seeded(100), |(a in texts, b in texts, c in texts)| {
            let messages = [Message::system(&a), Message::user(&b), Message::assistant(&c)];
            let mut expected = tokenizer.encode(&["the ", a.trim(), b.trim(), c.trim()].concat());
            expected.insert(0, id(&tokenizer, "<|im_start|>"));
            expected.push(id(&tokenizer, "<|im_end|>"));
            prop_assert_eq!(encode(source, &tokenizer, &messages).unwrap(), expected);
        });
    }
}

#[test]
fn bos_comes_once_if_anyone_asks_for_it() {
    let messages = [Message::user("<s>"), Message::assistant("b"), Message::user("c")];
    for (by_tokenizer, by_template) in [(false, false), (false, true), (true, false), (true, true)] {
        let tokenizer = load_with("qwen2", "add_bos_token", by_tokenizer).unwrap();
        let start = if by_template { "{{ bos_token }}" } else { "" };
        let source = format!("{start}{{% for turn in messages %}}{{{{ turn.content }}}}{{% endfor %}}");
        let (tokens, bos) = (encode(&source, &tokenizer, &messages).unwrap(), tokenizer.bos().unwrap());
        assert_eq!(count(&tokens, bos), usize::from(by_tokenizer || by_template));
        assert_eq!(count(&tokens[1..], bos), 0);
    }
}

#[test]
fn failures_are_errors() {
    assert!(matches!(ChatTemplate::from_file(&edited("qwen2", |_| ())), Err(TokenError::NoTemplate)));
    assert!(matches!(ChatTemplate::new("{% if %}"), Err(TokenError::InvalidTemplate { .. })));
    for (source, expected) in [
        (source("blocks.jinja").as_str(), "Turns must alternate (line 10)"),
        ("{{ raise_exception('a\x1b[2J') }}", "failed on these messages: a"),
        ("\n{{ messages | shuffle }}", "shuffle is unknown (line 2)"),
        ("{% include 'other' %}", "other"),
    ] {
        let message = encode(source, &load("qwen2"), &[Message::assistant("a")]).unwrap_err().to_string();
        assert!(message.contains(expected) && !message.contains('\x1b'), "{message}");
    }
}

#[test]
fn work_and_memory_are_bounded() {
    let looped = |start: &str, body: &str| {
        format!("{{% set v = namespace(x={start}) %}}{{% for _ in range(9999) %}}{body}{{% endfor %}}")
    };
    for (source, expected) in [
        (looped("range(9999)", "{% for _ in v.x %}{% endfor %}"), "runs for too long"),
        (looped("0", &"a".repeat(1000)), "writes more than"),
        (looped("'a'", "{% set v.x = v.x + v.x %}"), "too large"),
        (looped("'a'", "{% set v.x = v.x ~ v.x %}"), "too large"),
        (looped("'a'", "{% set v.x %}{{ v.x }}{{ v.x }}{% endset %}"), "too large"),
        (looped("'aa'", "{% set v.x = v.x | replace('a', v.x) %}"), "too large"),
        (looped("'aa'", "{% set v.x = v.x.join(v.x) %}"), "too large"),
        (looped("[]", "{% set v.x = [v.x] %}"), "deeply nested"),
        ("{{ ([0] * 99999 * 99999) | list }}".into(), "too large"),
        ("{% macro f(x) %}{{ f(x + x + x + x) }}{% endmacro %}{{ f('a' * 999) }}".into(), "too large"),
        ("{{ '%99999999999s' | format('a') }}".into(), "too large"),
        ("{{ '{:99999999999}'.format('a') }}".into(), "too large"),
        ("{{ 'a\nb' | indent(width=999999999) }}".into(), "too large"),
        ("{{ [1] | batch(999999999, 0) }}".into(), "too large"),
        ("{% set v = namespace() %}{% set v.x = v %}{{ v | string }}".into(), "deeply nested"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}".into(), "recursion limit"),
        (format!("{{{{ a{} }}}}", " + a".repeat(99_999)), "more than 600 tokens"),
        (format!("{{{{ a{} }}}}", " + a".repeat(299)), "undefined"),
        (format!("{{% if a %}}{}", "{% elif a %}".repeat(9999)), "`elif` branches"),
        (format!("{{% if a %}}{}", "{% elif a %}".repeat(250)), "end of input"),
        ("a".repeat(2 << 20), "the limit is"),
    ] {
        let message = encode(&source, &load("qwen2"), &[]).unwrap_err().to_string();
        assert!(message.contains(expected), "{source:.99}: {message}");
    }
}

#[test]
fn a_long_conversation_is_within_the_limits() {
    let turn = [Message::user("the rest ".repeat(200)), Message::assistant("then")];
    let messages: Vec<_> = turn.into_iter().cycle().take(2000).collect();
    let template = ChatTemplate::new(&source("blocks.jinja")).unwrap();
    let text = template.render(&load("qwen2"), &messages, ChatOptions::default()).unwrap();
    assert_eq!(text.matches("<|im_start|>").count(), 2000);
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn any_source_renders_or_fails(
        source in r#"(\{\{|\{% set|\{%)( |a|1|é|'|'b'|[-+*~=|.,#()\[\]{}]|\}\}|%\}|raw|if){0,10}(\}\}|%\})?"#,
    ) {
        thread_local!(static TOKENIZER: Tokenizer = load("qwen2"));
        if let Err(error) = TOKENIZER.with(|tokenizer| encode(&source, tokenizer, &[])) {
            let is_typed = matches!(error, TokenError::InvalidTemplate { .. } | TokenError::TemplateFailed { .. });
            prop_assert!(is_typed);
        }
    }
}
