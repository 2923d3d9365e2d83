//! Calls that are enforced, and how that goes with reasoning and the caller's constraint.

use quernel::{Constraint, Event, GenerateOptions, Message, Sampling, StopReason, ToolChoice};
use serde_json::{Value, json};

use crate::support::*;

fn each_model(mut check: impl FnMut(&Family, &quernel::Model)) {
    FAMILIES
        .iter()
        .for_each(|family| MARKER_TYPES.into_iter().for_each(|it| check(family, &family.model(it))));
}

#[test]
fn a_required_call_fits_its_schema() {
    each_model(|family, model| {
        let script = Script::new(model, &chat().tool_choice(ToolChoice::Required), greedy());
        assert!(script.allows(family.one), "{}", family.one);
        assert_eq!(script.allows(family.two), family.one != LLAMA.one, "{}", family.two);
        for (right, wrong) in
            [("weather", "other"), ("2", "8"), ("city", "town"), (family.one, "No."), (family.one, "")]
        {
            assert!(!script.allows(&family.one.replace(right, wrong)), "{wrong}");
        }
    });
}

#[test]
fn a_named_tool_is_called_once() {
    each_model(|family, model| {
        let named =
            |name: &str| Script::new(model, &chat().tool_choice(ToolChoice::Named(name.into())), greedy());
        assert!(!named("weather").allows(family.two));
        assert_eq!(named("weather").read(family.one), json!([["weather", arguments()]]));
        assert_eq!(named("now").read(family.one), json!([["now", {}]]), "{}", family.one);
    });
}

#[test]
fn a_strict_tool_is_enforced_when_the_model_chooses() {
    each_model(|family, model| {
        let mut chat = chat();
        chat.tools[0] = strict(&chat.tools[0]);
        let script = Script::new(model, &chat, greedy());
        for text in ["No <b> need.", "", family.one, &format!("<think>a</think>\n\n{}", family.one)] {
            assert!(script.allows(text), "{text} for {}", family.one);
        }
        assert!(!script.allows(
            &family.one.replace(" 2", " 8").replace(":2", ":8").replace("=2", "=8").replace("\n2", "\n8")
        ));
    });
}

#[test]
fn with_a_constraint_the_reply_is_calls_or_the_constrained_text() {
    each_model(|family, model| {
        let schema = r#"{"type": "object", "properties": {"name": {"type": "string"}}}"#;
        let options =
            greedy().constraint(Constraint::json_schema(model.tokenizer().unwrap(), schema).unwrap());
        let script = Script::new(model, &chat(), options);
        let call =
            if family.one == LLAMA.one { format!("<|python_tag|>{}", LLAMA.one) } else { family.one.into() };
        assert_eq!(script.read(&call), json!([["weather", arguments()]]), "{call}");
        for text in [r#"{"name": "Ann"}"#, r#"{"age": 3}"#, LLAMA.one, "{\n \"name\": \"a\"\n}"] {
            assert_eq!(script.read(text), json!([["text", text]]), "{}", family.one);
        }
        assert!(!script.allows("No."));
    });
}

#[test]
fn reasoning_that_the_prompt_opens_comes_before_what_is_enforced() {
    let (model, opens) = (QWEN.model(Some(4)), json!({"opens": true}));
    let options = greedy().constraint(Constraint::regex(model.tokenizer().unwrap(), " (yes|no)\n").unwrap());
    let script = Script::new(&model, &with_variables(question(), opens.clone()), options.clone());
    assert_eq!(script.read("Hm.\n</think>\n\n yes\n"), json!([["reasoning", "Hm."], ["text", " yes\n"]]));
    assert!(!script.allows("Hm.") && !script.allows("Hm.</think>\n\nmaybe"));

    let thought = "<think>Hm.</think>\n\n no\n";
    assert!(!Script::new(&model, &question(), options.clone()).allows(thought));
    assert!(Script::new(&model, &question(), options.thinking(true)).allows(thought));

    let script =
        Script::new(&model, &with_variables(chat().tool_choice(ToolChoice::Required), opens), greedy());
    assert_eq!(
        script.read(&format!("Hm.</think>\n\n{}", QWEN.one)),
        json!([["reasoning", "Hm."], ["weather", arguments()]])
    );
}

#[test]
fn free_text_and_reasoning_are_guessed_under_a_grammar() {
    let text = "The rain in Spain stays mainly in the plain, they say.";
    let mut chat = chat();
    chat.tools[0] = strict(&chat.tools[0]);
    chat.messages.insert(0, Message::system(text));
    let reasons = with_variables(chat.clone().tool_choice(ToolChoice::Required), json!({"opens": true}));
    for chat in [chat, reasons] {
        let script = Script::new(&QWEN.model(Some(4)), &chat, greedy());
        let tokens = script.tokenizer().encode(text);
        let script = Script { options: greedy().max_tokens(tokens.len()), ..script };
        let (_, reply) = script.play(&tokens);
        assert_eq!(reply.decoder().tokens(), tokens);
        assert!(reply.decoder().counts().accepted > 0);
    }
}

#[test]
fn json_between_tags_may_hold_their_closing() {
    let schema = json!({"properties": {"v": {"type": ["array", "object"]}, "w": {"type": "string"}}});
    let chat = question().tools(vec![tool("f", schema)]).tool_choice(ToolChoice::Required);
    for (marker_type, value) in
        [(Some(3), r#"["a</parameter>b"]"#), (None, r#"{"\"</parameter>": "</function></tool_call>\\"}"#)]
    {
        let call = format!(
            "<tool_call>\n<function=f>\n<parameter=v>\n{value}\n</parameter>\n<parameter=w>\n[\"\\\n</parameter>\n\
            </function>\n</tool_call>"
        );
        let arguments = json!({"v": value.parse::<Value>().unwrap(), "w": "[\"\\"});
        assert_eq!(
            Script::new(&XML.model(marker_type), &chat, greedy()).read(&call),
            json!([["f", arguments]])
        );
    }
}

/// A schema for one parameter, and whether a value fits it.
type Case = (Value, fn(&Value) -> bool);

fn is_tree(value: &Value) -> bool {
    value.as_object().is_some_and(|it| it.len() == 1) && (value["next"].is_null() || is_tree(&value["next"]))
}

fn cases() -> Vec<Case> {
    fn len(value: &Value) -> Option<usize> {
        value.as_str().map(|text| text.chars().count())
    }
    let range = |least, most| json!({"type": "integer", "minimum": least, "maximum": most});
    let pair = |a: Value, b: u32| json!({"type": "object", "properties": {"a": a, "b": {"const": b}}, "required": ["a", "b"], "additionalProperties": false});
    vec![
        (json!({"type": "string", "minLength": 2, "maxLength": 3}), |it| matches!(len(it), Some(2..=3))),
        (json!({"type": "string", "pattern": "^a\\d$|^[b'|]$"}), |it| {
            matches!(it.as_str().map(str::as_bytes), Some([b'a', b'0'..=b'9'] | [b'b' | b'\'' | b'|']))
        }),
        (json!({"type": "string", "format": "date"}), |it| len(it) == Some(10)),
        (json!({"enum": ["it's \"x\"", "", 3, null, [1, {"k": "v"}]]}), |it| {
            [json!("it's \"x\""), json!(""), json!(3), Value::Null, json!([1, {"k": "v"}])].contains(it)
        }),
        (json!({"type": "number", "exclusiveMinimum": 0, "maximum": 1}), |it| {
            it.as_f64().is_some_and(|it| it > 0.0 && it <= 1.0)
        }),
        (
            json!({"anyOf": [{"type": "string", "maxLength": 1}, {"type": "integer", "minimum": 70, "maximum": 79}, {"type": "boolean"}]}),
            |it| matches!(len(it), Some(..=1)) || matches!(it.as_i64(), Some(70..=79)) || it.is_boolean(),
        ),
        (
            json!({"type": "array", "items": {"type": ["integer", "null"]}, "minItems": 1, "maxItems": 2}),
            |it| {
                it.as_array().is_some_and(|items| {
                    matches!(items.len(), 1..=2) && items.iter().all(|it| it.is_number() || it.is_null())
                })
            },
        ),
        (
            json!({"type": "object", "properties": {"z": {"const": 1}, "a": {"const": 2}, "m": {"const": 3}}, "additionalProperties": false}),
            |it| {
                it.as_object().is_some_and(|it| {
                    it.iter().all(|(key, value)| json!({"z": 1, "a": 2, "m": 3})[key] == *value)
                })
            },
        ),
        (json!({"$ref": "#/$defs/tree"}), is_tree),
        // Alternatives that start alike.
        (json!({"anyOf": [range(10, 12), range(11, 130), {"const": 1}, {"const": 12}]}), |it| {
            matches!(it.as_i64(), Some(1 | 10..=130))
        }),
        (json!({"anyOf": [range(1, 2), {"type": "integer"}]}), Value::is_number),
        (json!({"anyOf": [pair(range(1, 2), 1), pair(range(2, 3), 2), {"const": {"a": 2, "b": 3}}]}), |it| {
            matches!(
                (it["a"].as_i64(), it["b"].as_i64()),
                (Some(1..=2), Some(1)) | (Some(2..=3), Some(2)) | (Some(2), Some(3))
            )
        }),
    ]
}

#[test]
fn whatever_a_model_samples_is_a_valid_call() {
    let next = json!({"anyOf": [{"$ref": "#/$defs/tree"}, {"type": "null"}]});
    let tree = json!({"type": "object", "properties": {"next": next}, "required": ["next"], "additionalProperties": false});
    for (family, marker_type) in
        [QWEN, XML, GEMMA, LFM].iter().flat_map(|it| [Some(4), None].map(|kind| (it, kind)))
    {
        let model = family.model(marker_type);
        for (schema, fits) in cases() {
            let parameters = json!({"properties": {"v": schema}, "required": ["v"], "$defs": {"tree": tree}});
            let chat =
                question().tools(vec![tool("f", parameters)]).tool_choice(ToolChoice::Named("f".into()));
            let (mut script, mut ended) = (Script::new(&model, &chat, greedy()), 0);
            for seed in 0..6 {
                let sampling = Sampling::default().top_k(0).top_p(1.0).seed(seed);
                script.options = GenerateOptions::default().sampling(sampling).max_tokens(300).draft(false);
                let (events, reply) = script.run(|_, _| {});
                if reply.decoder().stop_reason() != Some(StopReason::Length) {
                    let is_valid = matches!(&events[..], [Event::ToolCall(call)] if call.arguments.len() == 1 && fits(&call.arguments["v"]));
                    assert!(is_valid, "{events:?} for {schema} in {}", family.one);
                    ended += 1;
                }
            }
            assert!(ended > 0, "{schema} in {}", family.one);
        }
    }
}

#[test]
fn what_cannot_be_enforced_is_named() {
    let refusal = |family: &Family, schema: &Value, choice| {
        let chat =
            question().tools(vec![tool("f", json!({"properties": {"v": schema}}))]).tool_choice(choice);
        family.model(Some(3)).chat_prompt(&chat, CAPACITY, &greedy()).err().map(|error| error.to_string())
    };
    let everywhere =
        [("`not`", json!({"not": {"const": 1}})), ("`uniqueItems`", json!({"uniqueItems": true}))];
    let outside_json = [
        ("`format`", json!({"type": "string", "format": "email"})),
        ("`oneOf`", json!({"oneOf": [{"type": "string"}, {"type": "null"}]})),
        ("`pattern`", json!({"type": "string", "pattern": "(^a|b)c"})),
    ];
    for family in [QWEN, XML, GEMMA, LFM] {
        for (keyword, schema) in
            everywhere.iter().chain(outside_json.iter().filter(|_| family.one != QWEN.one))
        {
            let message = refusal(&family, schema, ToolChoice::Required).unwrap_or_default();
            assert!(message.contains(keyword), "{keyword}: {message}");
            assert_eq!(refusal(&family, schema, ToolChoice::Auto), None);
        }
    }
}
