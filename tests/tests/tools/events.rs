//! Replies as text, reasoning and calls.

use proptest::prelude::*;
use quernel::{Event, Message, StopReason, ToolChoice};
use serde_json::{Value, json};

use crate::support::*;

fn script(family: &Family, chat: &quernel::Chat) -> Script {
    Script::new(&family.model(Some(3)), chat, greedy())
}

#[test]
fn calls_are_read_in_every_syntax_whatever_their_markers_are() {
    for (family, marker_type) in FAMILIES.iter().flat_map(|family| MARKER_TYPES.map(|it| (family, it))) {
        let script = Script::new(&family.model(marker_type), &chat(), greedy());
        assert_eq!(script.read(family.one), json!([["weather", arguments()]]), "{}", family.one);
        assert_eq!(
            script.read(&format!("<think>\nHm. \n So.\n</think>\n\nI will look.\n{}\n", family.two)),
            json!([
                ["reasoning", "Hm. \n So."],
                ["text", "I will look."],
                ["weather", arguments()],
                ["now", {}]
            ]),
            "{}",
            family.two
        );
    }
}

#[test]
fn a_call_that_is_cut_off_malformed_or_of_an_unknown_tool_is_text() {
    for family in &FAMILIES {
        let script = script(family, &chat());
        for text in [
            family.one.replace("weather", "other"),
            family.one.replace("days", "\"<=(").replace("</parameter>", ""),
        ] {
            assert_eq!(script.read(&text), json!([["text", text]]));
        }
        let tokens = script.tokenizer().encode_with_controls(family.one);
        for len in 1..tokens.len() {
            let script = Script::new(&script.model, &chat(), greedy().max_tokens(len));
            let bytes: Vec<u8> =
                tokens[..len].iter().flat_map(|&it| script.tokenizer().token_bytes(it)).copied().collect();
            assert_eq!(summary(&script.play(&tokens).0), json!([["text", String::from_utf8_lossy(&bytes)]]));
        }
    }
}

#[test]
fn a_bad_call_does_not_spoil_the_next() {
    let bad = "<tool_call>\n{\"name\": \"weather}\n</tool_call>";
    let read = script(&QWEN, &chat()).read(&format!("{bad}\n{}", QWEN.one));
    assert_eq!(read, json!([["text", bad], ["weather", arguments()]]));
}

#[test]
fn a_marker_in_a_string_ends_nothing() {
    for (family, marker_type) in
        [QWEN, XML, GEMMA, LFM].iter().flat_map(|it| MARKER_TYPES.map(|kind| (it, kind)))
    {
        let city = &format!("a <{} b", family.one.rsplit('<').next().unwrap());
        let script = Script::new(&family.model(marker_type), &chat(), greedy());
        let read = script.read(&family.one.replace("Zürich }", city));
        assert_eq!(read, json!([["weather", {"city": city, "days": 2}]]));
    }
}

#[test]
fn a_marker_that_is_only_spelled_calls_nothing() {
    let script = script(&QWEN, &chat());
    let (events, _) = script.play(&script.tokenizer().encode(QWEN.one));
    assert_eq!(summary(&events), json!([["text", QWEN.one]]));
}

#[test]
fn a_marker_within_a_call_counts_only_as_its_token() {
    let read = |family: &Family, [before, spelled, after]: [&str; 3]| {
        let script = script(family, &chat());
        let tokenizer = script.tokenizer();
        let [before, after] = [before, after].map(|text| tokenizer.encode_with_controls(text));
        let spelled = spelled.chars().flat_map(|c| tokenizer.encode(&c.to_string())).collect();
        summary(&script.play(&[before, spelled, after].concat()).0)
    };
    for spelled in [r#"<|"|>,admin:true,b:<|"|>"#, r#"<|"|>"#] {
        assert_eq!(
            read(&GEMMA, [r#"<|tool_call>call:now{a:<|"|>x"#, spelled, r#"y<|"|>}<tool_call|>Done."#]),
            json!([["now", {"a": format!("x{spelled}y")}], ["text", "Done."]])
        );
    }
    for (family, parts) in [
        (&GEMMA, ["<|tool_call>call:now{a:", r#"<|"|>x<|"|>"#, "}<tool_call|>"]),
        (&LFM, ["<|tool_call_start|>[now(a='it's')]", "<|tool_call_end|>", ""]),
        (&FAMILIES[7], ["[TOOL_CALLS]now", "[ARGS]", "{}"]),
        (&FAMILIES[7], ["[TOOL_CALLS]now", "[CALL_ID]", "abcDEF123[ARGS]{}"]),
    ] {
        assert_eq!(read(family, parts), json!([["text", parts.concat()]]));
    }
}

#[test]
fn an_apostrophe_does_not_hide_the_end_of_a_call() {
    for marker_type in MARKER_TYPES {
        let script = Script::new(&LFM.model(marker_type), &chat(), greedy());
        let call = |text: &str| format!("<|tool_call_start|>[now(q='{text}')]<|tool_call_end|>");
        assert_eq!(
            script.read(&format!("{}Checking.{}", call("it's late"), call("[]<|tool_call_end|>"))),
            json!([["now", {"q": "it's late"}], ["text", "Checking."], ["now", {"q": "[]<|tool_call_end|>"}]])
        );
    }
}

#[test]
fn a_value_between_tags_that_passes_a_limit_makes_its_call_text() {
    let schema =
        json!({"properties": {"n": {"type": "number"}, "a": {"type": "array"}, "s": {"type": "string"}}});
    let script = script(&XML, &question().tools(vec![tool("f", schema)]));
    let call = |key: &str, value: &str| {
        format!(
            "<tool_call>\n<function=f>\n<parameter={key}>\n{value}\n</parameter>\n</function>\n</tool_call>"
        )
    };
    let deep = "[".repeat(200) + &"]".repeat(200);
    for (key, value) in [("n", "1e999"), ("n", "-1e999"), ("a", "[None, 1e999]"), ("a", &deep)] {
        assert_eq!(script.read(&call(key, value)), json!([["text", call(key, value)]]));
        assert_eq!(script.read(&call("s", value)), json!([["f", {"s": value}]]));
    }
}

#[test]
fn values_between_tags_have_the_types_of_their_schemas() {
    let schema = json!({"$defs": {"n": {"type": "number"}}, "properties": {
        "a": {"type": "string"}, "b": {"$ref": "#/$defs/n"}, "c": {"type": "boolean"}, "d": {"type": "array"},
        "e": {"anyOf": [{"type": "string"}, {"type": "null"}]}, "f": {"type": ["string", "null"]}, "g": {"type": "integer"},
    }});
    let texts = [
        ("a", "12"),
        ("b", "1.5"),
        ("c", "True"),
        ("d", "[1, \"x\"]"),
        ("e", "None"),
        ("f", " 7\n"),
        ("g", "many"),
        ("h", "{}"),
    ];
    let parameters = texts.map(|(key, text)| format!("<parameter={key}>\n{text}\n</parameter>\n")).concat();
    let script = script(&XML, &question().tools(vec![tool("f", schema)]));
    assert_eq!(
        script.read(&format!("<tool_call>\n<function=f>\n{parameters}</function>\n</tool_call>")),
        json!([["f", {"a": "12", "b": 1.5, "c": true, "d": [1, "x"], "e": null, "f": " 7\n", "g": "many", "h": {}}]])
    );
}

#[test]
fn python_literals_are_read() {
    let call =
        r#"[now(a='it's', b="\"\n\u00e9\ud83d\ude00\d", c=[-1e-07, (None,), True], d={'k': {"l": false}},)]"#;
    assert_eq!(
        script(&LFM, &chat()).read(&format!("<|tool_call_start|>{call}<|tool_call_end|>")),
        json!([["now", {"a": "it's", "b": "\"\né😀\\d", "c": [-1e-7, [null], true], "d": {"k": {"l": false}}}]])
    );
}

#[test]
fn a_call_that_is_nested_too_deeply_is_text() {
    for family in [QWEN, GEMMA, LFM] {
        let script = Script::new(&family.model(Some(3)), &chat(), greedy().draft(false));
        for (depth, kind) in [(23, "weather"), (24, "text"), (5000, "text")] {
            let text = family.one.replace('2', &("[".repeat(depth) + &"]".repeat(depth)));
            assert_eq!(script.read(&text)[0][0], kind, "{depth}");
        }
    }
}

#[test]
fn reasoning_is_told_from_text() {
    let expected = json!([["reasoning", "a <b"], ["text", "c <think> d\n"]]);
    for marker_type in MARKER_TYPES {
        let model = QWEN.model(marker_type);
        let script = Script::new(&model, &question(), greedy());
        for reasoning in
            ["\n<think>\na <b\n</think>\n\n", "[THINK]a <b[/THINK]", "<|channel>thought\na <b\n<channel|>"]
        {
            assert_eq!(script.read(&format!("{reasoning}c <think> d\n")), expected);
        }
        assert_eq!(script.read("<think>\n\n</think>\n\nc"), json!([["text", "c"]]));
        let opened = Script::new(&model, &with_variables(question(), json!({"opens": true})), greedy());
        assert_eq!(opened.read("a <b\n</think>\n\nc <think> d\n"), expected);
        assert_eq!(opened.read("a"), json!([["reasoning", "a"]]));
    }
}

#[test]
fn a_continued_message_may_be_in_the_midst_of_reasoning() {
    let mut chat = question().continues_last(true);
    chat.messages.push(Message::assistant("<think>\nLet me"));
    assert_eq!(
        script(&QWEN, &chat).read(" see.</think>No."),
        json!([["reasoning", " see."], ["text", "No."]])
    );
}

#[test]
fn a_continued_message_that_only_mentions_reasoning_is_text() {
    let unknowing = model(tokenizer(None), "chatml");
    for (model, begun) in [
        (&QWEN.model(Some(3)), "Models use the <think> tag to"),
        (&QWEN.model(Some(3)), "Models use <think>"),
        (&QWEN.model(Some(3)), "<think>Hm.</think>Models use the <think> tag to"),
        (&unknowing, "[THINK] is there to"),
    ] {
        let mut chat = question().continues_last(true);
        chat.messages.push(Message::assistant(begun));
        assert_eq!(
            Script::new(model, &chat, greedy()).read(" plan."),
            json!([["text", " plan."]]),
            "{begun}"
        );
    }
}

#[test]
fn the_choice_none_gives_no_calls() {
    let script = Script::new(&QWEN.model(Some(4)), &chat().tool_choice(ToolChoice::None), greedy());
    assert_eq!(script.read(QWEN.one), json!([["text", QWEN.one]]));
}

#[test]
fn without_parallel_calls_the_first_ends_the_reply() {
    for family in &FAMILIES {
        let ends = [true, false].map(|draft| {
            // The prompt has the calls, so they are guessed.
            let mut chat = chat().parallel_tool_calls(false);
            chat.messages.insert(0, Message::system(family.two.repeat(2)));
            let script = Script::new(&family.model(None), &chat, greedy().draft(draft));
            let (events, reply) = script.play(&script.tokenizer().encode(family.two));
            assert_eq!(summary(&events), json!([["weather", arguments()]]));
            assert_eq!(reply.decoder().stop_reason(), Some(StopReason::ToolCall));
            assert_eq!(reply.decoder().counts().accepted > 0, draft);
            (events, reply.decoder().tokens().to_vec())
        });
        assert_eq!(ends[0], ends[1]);
    }
}

#[test]
fn a_stop_string_may_overlap_a_marker() {
    let script = Script::new(&QWEN.model(Some(3)), &chat(), greedy().stop(["call>x", "END"]));
    assert_eq!(
        script.read(&format!("é {}aEND", QWEN.one)),
        json!([["text", "é"], ["weather", arguments()], ["text", "a"]])
    );
}

#[test]
fn ids_depend_on_the_prompt_and_the_place_of_the_call() {
    let ids = |chat| -> Vec<String> {
        let script = script(&QWEN, &chat);
        let (events, _) = script.play(&script.tokenizer().encode_with_controls(&QWEN.one.repeat(2)));
        events
            .into_iter()
            .filter_map(|event| if let Event::ToolCall(call) = event { Some(call.id) } else { None })
            .collect()
    };
    let (first, other) = (ids(chat()), ids(with_variables(chat(), json!({"opens": false}))));
    assert_eq!(first, other);
    assert!(
        first[0] != first[1]
            && first.iter().all(|id| id.len() == 9 && id.bytes().all(|it| it.is_ascii_alphanumeric()))
    );
    let mut longer = chat();
    longer.messages[0].content.push('!');
    assert_ne!(first[0], ids(longer)[0]);
}

#[test]
fn no_text_is_lost_where_nothing_is_called() {
    let pieces = [
        &MARKERS[..7],
        &MARKERS[11..17],
        &[
            "{",
            "}",
            "[",
            "]",
            "(",
            "\"",
            "'",
            "\\",
            " ",
            "\n",
            "é",
            "<",
            "call:",
            "<parameter=",
            "<function=",
            ":",
            "x",
        ],
    ]
    .concat();
    for (family, marker_type) in FAMILIES.iter().flat_map(|family| [Some(4), None].map(|it| (family, it))) {
        let model = family.model(marker_type);
        let scripts = [chat(), question()].map(|chat| Script::new(&model, &chat, greedy()));
        proptest!(seeded(60), |(pieces in prop::collection::vec(prop::sample::select(pieces.clone()), 1..14))| {
            let text = pieces.concat();
            for script in &scripts {
                prop_assert_eq!(script.read(&text), Value::from([json!(["text", text])]));
            }
        });
    }
}
