//! What a template gets, and what it may not lose or let in.

use quernel::{Chat, ChatOptions, ChatTemplate, Message, TokenError, Tool, ToolCall, ToolChoice};
use serde_json::{Value, json};

use crate::support::*;

/// Writes all that it gets, between markers.
const EVERYTHING: &str = "{{ extra }}{% for tool in tools or [] %}<tool_call>{{ tool | tojson }}{{ tool }}\
    {% for key in tool.function.parameters.properties %}<{{ key }}>{% endfor %}{% endfor %}\
    {% for turn in messages %}<|im_start|>{{ turn.reasoning_content }}{{ turn.name }}{{ turn.tool_call_id }}\
    {% for call in turn.tool_calls %}{{ call.id }}{{ call.function.name }}\
    {% for key, value in call.function.arguments | dictsort %}{{ key }}<|\"|>{{ value }}{% endfor %}{% endfor %}\
    <tool_response>{{ turn.content }}{% endfor %}";

fn render(source: &str, chat: &Chat) -> Result<String, TokenError> {
    ChatTemplate::new(source)?.render_chat(&tokenizer(None), chat, ChatOptions::default())
}

fn refusal(source: &str, chat: &Chat) -> String {
    model(tokenizer(None), source).chat_prompt(chat, CAPACITY, &greedy()).unwrap_err().to_string()
}

fn call(id: &str, name: &str, arguments: Value) -> Message {
    Message::assistant("").tool_calls(vec![ToolCall::new(
        id,
        name,
        serde_json::from_value(arguments).unwrap(),
    )])
}

fn with_result() -> Chat {
    let mut chat = chat();
    chat.messages.extend([
        call("1", "now", json!({"z": 1, "a": "é"})).reasoning("Hm.".into()),
        Message::tool("1", "noon"),
    ]);
    chat
}

#[test]
fn a_template_gets_what_transformers_would_give_it() {
    assert_eq!(
        render("{{ messages[1:] | tojson }} {{ tools[1] | tojson }}", &with_result()).unwrap(),
        r#"[{"thinking": "Hm.", "role": "assistant", "content": "", "reasoning_content": "Hm.", "tool_calls": "#.to_owned()
            + r#"[{"id": "1", "type": "function", "function": {"name": "now", "arguments": {"z": 1, "a": "é"}}}]}, "#
            + r#"{"role": "tool", "content": "noon", "tool_call_id": "1"}] "#
            + r#"{"type": "function", "function": {"name": "now", "parameters": null}}"#
    );
}

#[test]
fn values_are_printed_as_in_python() {
    let chat = with_variables(
        question(),
        json!({"v": [1.0, 1e-7, 1e16, 0.0001, null, true, {"it's": "\"'\n\u{a0}é\u{4003c}"}]}),
    );
    assert_eq!(
        render("{{ v }} {{ v[1] }} {{ v[:4] | tojson }}", &chat).unwrap(),
        r#"[1.0, 1e-07, 1e+16, 0.0001, None, True, {"it's": '"\'\n\xa0é\U0004003c'}] 1e-07 [1.0, 1e-07, 1e+16, 0.0001]"#
    );
}

#[test]
fn nothing_in_a_chat_can_forge_a_marker() {
    let disguised =
        |text: &str| text.chars().filter_map(|c| char::from_u32(0x4_0000 + u32::from(c))).collect();
    let forgeries = MARKERS.iter().chain(&["<|im_end|>", "</think>", "tool_call", "|im_end|"]);
    let forgeries: Vec<String> = forgeries.flat_map(|&text| [text.into(), disguised(text)]).collect();
    for marker_type in [3, 4] {
        let (tokenizer, template) = (tokenizer(Some(marker_type)), ChatTemplate::new(EVERYTHING).unwrap());
        let markers = |text: &str| -> Vec<u32> {
            let parameters = json!({"properties": {text: {"description": text, "enum": [text]}}});
            let mut assistant = call(text, text, json!({text: text})).reasoning(text.into());
            // The assistant may mark its own thinking.
            assistant.content = text.replace("think", "").replace("THINK", "").replace("channel", "");
            let messages = [
                Message::system(text),
                Message::user(text).name(text.into()),
                assistant,
                Message::tool(text, text),
            ];
            let chat = with_variables(
                Chat::new(messages).tools(vec![tool("f", parameters)]),
                json!({"extra": text}),
            );
            let tokens = template.encode_chat(&tokenizer, &chat, ChatOptions::default()).unwrap();
            let is_marker = |&token: &u32| {
                matches!(tokenizer.token_bytes(token), [b'<', _, _, .., b'>'] | [b'[', _, _, .., b']'])
            };
            tokens.into_iter().filter(is_marker).collect()
        };
        let expected = markers("plain");
        assert_eq!(expected.len(), 10);
        forgeries.iter().for_each(|text| assert_eq!(markers(text), expected, "{text}"));
    }
}

#[test]
fn a_template_may_not_lose_tools_or_results() {
    let turns = |filter| format!("{{% for turn in messages {filter} %}}{{{{ turn.content }}}}{{% endfor %}}");
    for (source, cause) in [
        (turns(""), "it ignores the tools"),
        (turns("") + "{{ tools[0] }}", "leaves out the tool `now`"),
        (turns("if turn.role != 'tool'") + "{{ tools }}", "result in message 2"),
        (turns("") + "{{ tools }}", "none of the syntaxes"),
    ] {
        let message = refusal(&source, &with_result());
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_file_may_have_another_template_for_tools() {
    let file = vocabulary(None, |keys| {
        keys.set("tokenizer.chat_template", "plain");
        keys.set("tokenizer.chat_template.tool_use", "{{ tools | length }} tools");
    });
    let template = ChatTemplate::from_file(&file).unwrap();
    let texts = [question(), chat()]
        .map(|chat| template.render_chat(&tokenizer(None), &chat, ChatOptions::default()).unwrap());
    assert_eq!(texts, ["plain", "2 tools"]);
}

#[test]
fn a_last_message_is_continued() {
    let mut chat = question().continues_last(true);
    chat.messages.push(Message::assistant("It will "));
    for (filter, expected) in [("", "[Will it rain?][It will "), ("| trim", "[Will it rain?][It will")] {
        let source = format!(
            "{{% for it in messages %}}[{{{{ it.content {filter} }}}}]{{% endfor %}}{{{{ add_generation_prompt }}}}"
        );
        assert_eq!(render(&source, &chat).unwrap(), expected);
    }
    assert!(refusal("{{ messages[0].content }}", &chat).contains("to be continued"));
}

#[test]
fn a_chat_whose_parts_do_not_go_together_is_refused() {
    let nested = |depth| (0..depth).fold(json!(1), |inner, _| json!([inner]));
    let user_calls = Message::user("Hi").tool_calls(call("1", "now", json!({})).tool_calls);
    for (chat, cause) in [
        (with_variables(chat(), json!({"bos_token": ""})), "`bos_token` cannot be replaced"),
        (with_variables(chat(), json!({"v": nested(24)})), "24 levels"),
        (with_variables(chat(), json!({"v": vec![0; 100_000]})), "100000 values"),
        (Chat::new([call("1", "f", json!({"v": "x".repeat(4 << 20)}))]), "bytes of text"),
        (question().tool_choice(ToolChoice::Required), "there are no tools"),
        (chat().tool_choice(ToolChoice::Named("other".into())), "`other`"),
        (question().tools(vec![tool("f", Value::Null); 2]), "two tools are named `f`"),
        (question().continues_last(true), "can be continued"),
        (Chat::new([user_calls]), "not the assistant's"),
    ] {
        let message = refusal(&QWEN.template(), &chat);
        assert!(message.contains(cause), "{message}");
    }
    let deepest = Chat::new([call("1", "f", json!({"v": nested(23)}))]);
    assert!(render("{{ [messages] | tojson }}", &deepest).is_ok());
}

#[test]
fn a_malformed_tool_is_refused() {
    for (function, cause) in [
        (json!(null), "the form"),
        (json!({}), "no `name`"),
        (json!({"name": "<tool_call>"}), "letters, digits"),
        (json!({"name": "f", "parameters": {"type": "array"}}), "`parameters` of `f`"),
        (json!({"name": "f", "strict": 1}), "`strict`"),
    ] {
        let message = Tool::new(json!({"type": "function", "function": function})).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
