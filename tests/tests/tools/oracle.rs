//! Real templates, against what `scripts/compare_tool_prompts.py` recorded of transformers.

use quernel::{Chat, ChatOptions, Message, Model, ModelFile, Tokenizer, Tool, ToolCall, ToolChoice};
use serde_json::{Value, json};

use crate::support::*;

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn message(json: &Value) -> Message {
    let content = text(&json["content"]);
    let mut message = match text(&json["role"]) {
        "system" => Message::system(content),
        "user" => Message::user(content),
        "tool" => Message::tool(text(&json["tool_call_id"]), content),
        _ => Message::assistant(content),
    };
    message.reasoning = json["reasoning_content"].as_str().map(String::from);
    let call = |call: &Value| {
        let function = &call["function"];
        ToolCall::new(
            text(&call["id"]),
            text(&function["name"]),
            function["arguments"].as_object().unwrap().clone(),
        )
    };
    message.tool_calls(items(&json["tool_calls"]).map(call).collect())
}

fn chat_of(case: &Value) -> Chat {
    let tools = items(&case["tools"]).map(|tool| Tool::new(tool.clone()).unwrap());
    let chat = Chat::new(Vec::from_iter(items(&case["messages"]).map(message))).tools(tools.collect());
    with_variables(chat, case["variables"].clone()).continues_last(case["continues"] == true)
}

/// The first fault, or else whether the prompt was refused because the template ignores its tools.
fn check_prompt(model: &Model, case: &Value) -> Result<bool, String> {
    let (chat, template, tokenizer) =
        (chat_of(case), model.chat_template().unwrap(), model.tokenizer().unwrap());
    let ours = template.render_chat(tokenizer, &chat, ChatOptions::default());
    let Some(expected) = case["text"].as_str() else {
        return ours.map_or(Ok(false), |_| Err("transformers refuses it".into()));
    };
    let ours = ours.map_err(|error| error.to_string())?;
    if ours != expected {
        let same = ours.chars().zip(expected.chars()).take_while(|(a, b)| a == b).count().saturating_sub(20);
        let [ours, expected] =
            [&*ours, expected].map(|it| it.chars().skip(same).take(90).collect::<String>());
        return Err(format!("{ours:?} is not {expected:?}"));
    }
    let mut tokens = tokenizer.encode_with_controls(expected);
    tokens.splice(
        ..0,
        tokenizer.wanted_bos().filter(|bos| tokens.first() != Some(bos)).into_iter().collect::<Vec<_>>(),
    );
    match model.chat_prompt(&chat, CAPACITY, &greedy()) {
        Ok(prompt) if prompt.tokens() == tokens => Ok(false),
        Ok(_) => Err("the ids differ".into()),
        Err(_) if case["ignores_tools"] == true => Ok(true),
        Err(error) => Err(error.to_string()),
    }
}

fn check_call(model: &Model, case: &Value) -> Result<(), String> {
    let (chat, reply) = (chat_of(case), text(&case["reply"]));
    let expected: Value = items(&case["calls"])
        .map(|it| json!([it["function"]["name"], it["function"]["arguments"]]))
        .collect();
    let strictly = chat.clone().tools(chat.tools.iter().map(strict).collect());
    for (mode, chat) in
        [("auto", chat.clone()), ("strict", strictly), ("required", chat.tool_choice(ToolChoice::Required))]
    {
        let script = Script::new(model, &chat, greedy().draft(false));
        let read = script.read(reply);
        if read != expected || !script.allows(reply) {
            return Err(format!("{mode}: {reply:?} gives {read}"));
        }
    }
    Ok(())
}

#[test]
#[ignore = "scripts/compare_tool_prompts.py runs it"]
fn real_templates_give_the_prompts_of_transformers_and_their_calls_are_read() {
    let path = std::env::var("QUERNEL_TOOL_CASES").expect("QUERNEL_TOOL_CASES names the script's file");
    let (templates, mut faults): (Value, _) =
        (serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap(), 0);
    for template in items(&templates) {
        let tokenizer = match template["vocabulary"].as_str() {
            Some(path) => Tokenizer::from_file(&ModelFile::open(path).unwrap()).unwrap(),
            None => tokenizer(Some(3)),
        };
        let (model, name) = (model(tokenizer, text(&template["source"])), text(&template["name"]));
        let prompts: Vec<_> = items(&template["prompts"]).map(|case| check_prompt(&model, case)).collect();
        let calls: Vec<_> = items(&template["calls"]).map(|case| check_call(&model, case)).collect();
        let refused = prompts.iter().filter(|outcome| **outcome == Ok(true)).count();
        println!(
            "{name}: {} prompts ({refused} refused for ignoring the tools), {} replies",
            prompts.len(),
            calls.len()
        );
        for (index, outcome) in prompts.into_iter().map(|it| it.map(drop)).chain(calls).enumerate() {
            faults += outcome.map_err(|fault| println!("  case {index}: {fault}")).map_or(1, |()| 0);
        }
    }
    assert_eq!(faults, 0);
}
