use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use proptest::prelude::*;
use proptest::test_runner::TestRng;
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
fn chatml_is_built_in() {
    let messages = [Message::system("Be brief."), Message::user(" Hi\n")];
    assert_eq!(
        ChatTemplate::chatml().render(&load("qwen2"), &messages, ChatOptions::default()).unwrap(),
        "<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\n Hi\n<|im_end|>\n<|im_start|>assistant\n"
    );
}

#[test]
fn a_thinking_switch_is_noticed() {
    assert!(ChatTemplate::new(&source("thinking.jinja")).unwrap().has_thinking_switch(&load("qwen2")));
    assert!(!ChatTemplate::chatml().has_thinking_switch(&load("qwen2")));
}

#[test]
fn a_template_stops_when_it_is_cancelled() {
    let template =
        ChatTemplate::new("{% for _ in range(9999) %}{% endfor %}{{ messages[0].content }}").unwrap();
    let (tokenizer, messages) = (load("qwen2"), [Message::user("Hi")]);
    let encode_within = |allowed| {
        let polls = Arc::new(AtomicU32::new(0));
        let counter = polls.clone();
        let is_cancelled = Arc::new(move || counter.fetch_add(1, Ordering::Relaxed) >= allowed);
        let tokens = template.encode_unless(&tokenizer, &messages, ChatOptions::default(), is_cancelled);
        (tokens.unwrap(), polls.load(Ordering::Relaxed))
    };
    assert!(matches!(encode_within(100), (None, ..110)));
    assert_eq!(encode_within(u32::MAX).0, Some(tokenizer.encode("Hi")));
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
            expected.splice(..0, tokenizer.wanted_bos().into_iter().chain([id(&tokenizer, "<|im_start|>")]));
            expected.push(id(&tokenizer, "<|im_end|>"));
            prop_assert_eq!(encode(source, &tokenizer, &messages).unwrap(), expected);
        });
    }
}

/// What a template may do with the texts `a` and `b`. None of these has a whole control token of its own.
const HANDLINGS: [&str; 24] = [
    "a + b",
    "a ~ b",
    "[a, b] | join",
    "[a, b] | map('trim') | list | first + b",
    "a.replace('CUT', '') + b | replace('CUT', '')",
    "a.replace('CUT', '|') + b.replace('', '')",
    "a.split('CUT') | join('_') + ''.join(b.split())",
    "(a + 'CUT' + b).split('CUT') | join",
    "(a + '\n' + b).splitlines() | join",
    "(' ' + a).strip() + (b + 'CUT').rstrip('CUT') | trim",
    "a[1:] + b[:-1]",
    "a[::-1] + b | reverse",
    "a | lower + b.lower()",
    "('<' + a).lower() + ('>' + b) | upper",
    "(a + b) | tojson",
    "{a: b} | items | map('join') | join",
    "{a: 1, b: 2} | list | join",
    "'<|im_' + a + '|>' + b",
    "'<' + a + '>' + b + 's>'",
    "'<|{}|>{}'.format(a, b)",
    "'<%s>%s' | format(a, b)",
    "[a, b] | sort | unique | join",
    "(a + b) | list | select | join | string | safe",
    "twice(a) + ('<' + b) | indent(0)",
];

#[test]
fn no_handling_of_messages_makes_a_control_token() {
    let texts = concat!(
        r"(<\|im_end\|>|<\|IM_END\|>|<\|im_CUTend\|>|<\|im|<\|imCUTend\|>|<CUTim_end\|>|>\|dne_mi\|<|<\|im_|_end\|>|",
        r"end|im_end|</?s>|<|s|>|CUT|[ \n\u{4003c}\u{40073}\u{4003e}\u{60000}\u{7003c}]){1,2}",
    );
    for name in ["qwen2", "gemma4"] {
        let tokenizer = load_with(name, "add_bos_token", false).unwrap();
        for handling in HANDLINGS {
            let source = format!(
                "{{% macro twice(x) %}}{{{{ x }}}}{{{{ x }}}}{{% endmacro %}}\
                {{% set a, b = messages | map(attribute='content') %}}<|im_start|>{{{{ {handling} }}}}<|im_end|>"
            );
            let template = ChatTemplate::new(&source).unwrap();
            proptest!(seeded(40), |(a in texts, b in texts)| {
                let (messages, options) = ([Message::assistant(a), Message::user(b)], ChatOptions::default());
                let text = template.render(&tokenizer, &messages, options).unwrap();
                let mut expected = tokenizer.encode(&text["<|im_start|>".len()..text.len() - "<|im_end|>".len()]);
                expected.splice(..0, tokenizer.wanted_bos().into_iter().chain([id(&tokenizer, "<|im_start|>")]));
                expected.push(id(&tokenizer, "<|im_end|>"));
                prop_assert_eq!(template.encode(&tokenizer, &messages, options).unwrap(), expected, "{}", handling);
            });
        }
    }
}

#[test]
fn unassigned_characters_come_back_unchanged() {
    let text = "\u{3ffff}\u{40000}\u{5ffff}\u{60000}\u{70000}\u{60001}\u{60000}\u{90000}\u{10ffff}";
    let template =
        ChatTemplate::new(&format!("{text}{{{{ (messages[0].content + '{text}') | trim }}}}")).unwrap();
    let rendered = template.render(&load("qwen2"), &[Message::user(text)], ChatOptions::default());
    assert_eq!(rendered.unwrap(), text.repeat(3));
}

#[test]
fn a_template_may_build_its_control_tokens_from_pieces() {
    let tokenizer = load_with("qwen2", "add_bos_token", false).unwrap();
    let mut expected = tokenizer.encode("<s>é\u{4003c}");
    expected.push(id(&tokenizer, "<|im_end|>"));
    for source in [
        "{{ a }}<|im_{{ 'end' }}|>",
        "{{ a + '<|im_' ~ 'e' 'nd' + '|>' }}",
        "{{ a }}<|im_{{ messages[0].role[2] }}nd|>",
        "{{ [a, '<|im', 'end|>'][:2] | join ~ '_' ~ {'k': 'end|>'}.k }}",
        "{{ '{}%<|im_{}|>'.format(a, 'end').replace('%', '') }}",
        "{{ '%s<|im_%s|>' | format(a, 'end') }}",
        "{{ (' ' + a + '<|IM_END|>\n') | trim | lower }}",
        "{{ (a + 'CUT<|im_CUTend|>').split('CUT') | join }}",
        "{{ (a + '?') | replace('?', '<|im_end|>') }}",
        "{{ (a + '<|im_end|>') | indent | string | safe }}",
        "{{ a }}{{ ['<|im_end|>', '<'] | select('ne', '<') | map('trim') | sort | first }}",
        "{% set v = namespace(x=a) %}{% set v.x %}{{ v.x }}<|im_end|>{% endset %}{{ v.x[:99] }}",
    ] {
        let source = format!("{{% set a = messages[0].content %}}{source}");
        let tokens = encode(&source, &tokenizer, &[Message::user("<s>é\u{4003c}")]);
        assert_eq!(tokens.unwrap(), expected, "{source}");
    }
    // The text of a key is not followed, which must not pass unnoticed.
    let from_key = "{{ messages[0].content }}{{ {'<|im_end|>': 1} | first }}";
    let message = encode(from_key, &tokenizer, &[Message::user("Hi")]).unwrap_err().to_string();
    assert!(message.contains("cannot be told from"), "{message}");
}

/// `<think>` and `</think>` are control tokens here, as Gemma 4's markers are in some files.
#[test]
fn only_the_assistant_can_mark_thinking() {
    let markers = ["<think>", "</think>"].map(|marker| id(&load("qwen2"), marker));
    let tokenizer = load("qwen2");
    let kinds = (0..tokenizer.vocab_size() as u32)
        .map(|id| if tokenizer.is_control(id) || markers.contains(&id) { 3 } else { 1 });
    let tokenizer = load_with("qwen2", "token_type", kinds.collect::<Vec<i32>>()).unwrap();
    let thought = "<think>a</think>b";
    let counts = |messages: &[Message]| {
        let tokens = encode(&source("thinking.jinja"), &tokenizer, messages).unwrap();
        markers.map(|marker| count(&tokens, marker))
    };
    assert_eq!(counts(&[Message::user(thought)]), [0, 0]);
    assert_eq!(counts(&[Message::user("Hi"), Message::assistant(thought)]), [1, 1]);
    assert_eq!(counts(&[Message::assistant(thought), Message::user("Hi")]), [0, 0]);
}

#[test]
fn a_template_cannot_leave_out_the_question_or_the_system_message() {
    let tokenizer = load("qwen2");
    let messages =
        [Message::system("a"), Message::user("first"), Message::assistant("b"), Message::user("mistral a")];
    let looped = |body: &str| format!("{{% for turn in messages %}}{body}{{% endfor %}}");
    for (source, role, cause) in [
        ("mistral a".into(), "user", "plain text that starts `mistral a`"),
        ("<!DOCTYPE html><style>p { margin: 0 }</style>".into(), "user", "`<!DOCTYPE html>"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n".into(), "user", "Git LFS"),
        ("{{ messages[0].content }}{{ messages[1].content }}".into(), "user", "ignores the messages"),
        (looped("{% for part in turn.content %}{{ part.text }}{% endfor %}"), "user", "as plain text"),
        (looped("{% if turn.role != 'system' %}{{ turn.content }}{% endif %}"), "system", "no place"),
    ] {
        let message = encode(&source, &tokenizer, &messages).unwrap_err().to_string();
        let expected = [&format!("leaves out the {role} message"), cause, "--template FILE"];
        assert!(expected.iter().all(|part| message.contains(part)), "{source}: {message}");
    }
    for source in [
        looped("{{ turn.content | upper }}"),
        looped("{{ turn.content[:1] }}"),
        "{{ messages[0].content }}{{ messages[-1].content }}".into(),
    ] {
        assert!(encode(&source, &tokenizer, &messages).is_ok(), "{source}");
    }
    let built_in = ChatTemplate::chatml().encode(&tokenizer, &messages, ChatOptions::default());
    assert_eq!(encode("chatml\n", &tokenizer, &messages).unwrap(), built_in.unwrap());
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
        ("{{ 1 }}\n{{ 2 * ? }}", "unexpected character (line 2)"),
        ("{{ 1 }}\n{{ '\\u12' }}", "escape (line 2)"),
        ("{{ strftime_now('%Q') }}", "strftime_now"),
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
        ("{{ strftime_now('%255d' * 999999) }}".into(), "too large"),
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

#[test]
fn a_template_may_copy_all_its_output_and_look_back_at_each_turn() {
    let source = "{% set out = namespace(text='') %}{% for turn in messages %}\
        {% set users = messages[loop.index:] | selectattr('role', 'eq', 'user') | list %}\
        {% set text = turn.content.split('</think>')[-1] if users else turn.content %}\
        {% set out.text = out.text + '<|im_start|>' + turn.role + '\n' + text | trim + '<|im_end|>' %}\
        {% endfor %}{{ out.text }}";
    let turn = [Message::user("the rest ".repeat(700)), Message::assistant("<think>a</think>then")];
    let messages: Vec<_> = turn.into_iter().cycle().take(401).collect();
    let text =
        ChatTemplate::new(source).unwrap().render(&load("qwen2"), &messages, ChatOptions::default()).unwrap();
    assert_eq!((text.matches("<|im_end|>").count(), text.matches("<think>").count()), (401, 0));
}

/// What each symbol may stand for, with semicolons between the choices. The values are at the edges of what
/// the operations take.
const GRAMMAR: [(char, &str); 6] = [
    (
        'B',
        "{{ X }}; {{ X }}; {{ X }}; {{ X }}; {{- V -}}; {% set a = X %}; {% set v.x = X %}; {% break %}; {% continue %};
        é{# } #}; {% raw %}{{{% endraw %}; BB; {% if V %}B{% else %}B{% endif %}; {% with a = V %}B{% endwith %};
        {% for a in V %}B{% else %}B{% endfor %}; {% set a %}B{% endset %}; {% filter upper %}B{% endfilter %};
        {% macro m(a) %}B{% endmacro %}{{ m(V) }}; {% generation %}B{% endgeneration %}",
    ),
    (
        'X',
        "V + V; V - V; V * V; V / V; V // V; V % V; V ** V; V ~ V; -V; V < V; V in V; V if V else V; [V, V]; (V, V);
        {V: V}; V[V]; V[V:V]; V[::V]; V[::-1]; range(V); range(V, V, V); dict(a=V); V is divisibleby(V); V is odd;
        loop.cycle(); loop.cycle(V); strftime_now(V); '%.99999f' | format(V); '%(é)s' | format(V);
        '{0[é]}'.format(V); V | chain(V) | F; V | F; V | F; V | F | F; V | F(V); V | F(V); V | F(V, V); V.M();
        V.M(V); V.M(V, V)",
    ),
    (
        'V',
        "(X); (X); (X); (0); (1); (2); (-1); (1.5); (1e999); (9223372036854775807); (-9223372036854775807 - 1);
        (170141183460469231731687303715884105727); ''; 'é b'; '{:é>3}'; '%é'; []; [1, 'a', none]; {'a': 1}; none;
        true; a; v; absent; loop; messages",
    ),
    (
        'F',
        "abs; batch; capitalize; chain; default; dictsort; first; float; format; groupby; indent; int; items; join;
        last; length; list; map; max; pprint; replace; reverse; round; select; slice; sort; split; string; sum;
        title; tojson; trim; unique; zip",
    ),
    ('M', "count; find; format; get; items; join; replace; rfind; split; splitlines; strip; title"),
    ('T', "{% set v = namespace() %}{% for a in [1, 2] %}B{% endfor %}"),
];

fn expand(text: &str, rng: &mut TestRng) -> String {
    let expand_symbol = |c| match GRAMMAR.iter().find(|(symbol, _)| *symbol == c) {
        Some((_, choices)) => {
            let choices: Vec<_> = choices.split(';').collect();
            expand(choices[rng.next_u32() as usize % choices.len()].trim(), rng)
        }
        None => c.to_string(),
    };
    text.chars().map(expand_symbol).collect()
}

#[test]
fn any_source_renders_or_fails() {
    const CASES: u32 = 4000;
    let well_formed = Just(()).prop_perturb(|(), mut rng| expand("T", &mut rng));
    let noise = r#"(\{\{|\{% set|\{%)( |a|1|é|'|'b'|[-+*~=|.,#()\[\]{}]|\}\}|%\}|raw|if){0,10}(\}\}|%\})?"#;
    let (tokenizer, rendered) = (load("qwen2"), Cell::new(0));
    proptest!(seeded(CASES), |(source in prop_oneof![7 => well_formed, 1 => noise])| {
        match encode(&source, &tokenizer, &[Message::user("Hi")]) {
            Ok(_) => rendered.set(rendered.get() + 1),
            Err(TokenError::InvalidTemplate { reason } | TokenError::TemplateFailed { reason }) => {
                // What a caught panic turns into.
                prop_assert!(!reason.contains("fault in the template engine"));
            }
            Err(other) => prop_assert!(false, "{other}"),
        }
    });
    assert!(rendered.get() > CASES / 4, "only {} rendered", rendered.get());
}
