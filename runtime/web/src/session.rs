//! Loading a model and answering with it.

use std::convert::Infallible;
use std::error::Error;

use quernel::{
    ChatOptions, Context, ContextOptions, GenerateOptions, LoadOptions, Message, Model, ModelFile, StopReason,
};
use serde_json::{Value, json};

use crate::exchange;

/// A prompt is read this many tokens at a step, so that its progress shows and it can be stopped.
const BATCH: usize = 32;

/// Answers requests for ever, unless the model cannot chat.
pub async fn run(file: Vec<u8>, prepack: bool) -> Result<Infallible, quernel::Error> {
    let mut options = LoadOptions::default();
    options.prepack = prepack;
    let model = Model::load(ModelFile::from_bytes(file)?, &options)?;
    model.tokenizer()?;
    model.chat_template()?;
    let mut options = ContextOptions::default();
    options.batch = Some(BATCH);
    let mut context = model.context(&options)?;

    let mut request = exchange(json!({
        "architecture": model.architecture(),
        "layers": model.layers(),
        "context": context.capacity(),
        "level": model.level().name(),
    }))
    .await;
    loop {
        request = match answer(&mut context, &request.unwrap_or_default()).await {
            Ok(next) => next,
            Err(error) => exchange(json!({ "error": error.to_string() })).await,
        };
    }
}

/// Returns the next request, which may have cut this one short.
async fn answer(context: &mut Context, request: &[u8]) -> Result<Option<Vec<u8>>, Box<dyn Error>> {
    let (messages, options) = parse(&serde_json::from_slice(request)?)?;
    let model = context.model();
    let prompt = model.chat_template()?.encode(model.tokenizer()?, &messages, ChatOptions::default())?;

    // What the context holds of earlier turns is not read again. `answer` refuses a prompt that is too long.
    let known = context.tokens().iter().zip(&prompt).take_while(|(old, new)| old == new).count();
    if prompt.len() <= context.capacity() {
        for end in (known + BATCH..prompt.len()).step_by(BATCH) {
            context.evaluate_prompt(&prompt[..end])?;
            if let Some(next) = exchange(json!({ "read": end, "prompt": prompt.len() })).await {
                return Ok(Some(next));
            }
        }
    }

    let mut generation = context.answer(&messages, &options)?;
    while let Some(text) = generation.next_text()?.map(str::to_owned) {
        if let Some(next) = exchange(json!({ "text": text, "tokens": generation.tokens().len() })).await {
            return Ok(Some(next));
        }
    }
    let end = match generation.stop_reason() {
        Some(StopReason::ContextFull) => "context",
        Some(StopReason::Length) => "length",
        _ => "model",
    };
    Ok(exchange(json!({ "end": end })).await)
}

fn parse(request: &Value) -> Result<(Vec<Message>, GenerateOptions), &'static str> {
    let message = |turn: &Value| match (turn["role"].as_str(), turn["content"].as_str()) {
        (Some("system"), Some(content)) => Ok(Message::system(content)),
        (Some("user"), Some(content)) => Ok(Message::user(content)),
        (Some("assistant"), Some(content)) => Ok(Message::assistant(content)),
        _ => Err("a message needs text as its content, and system, user or assistant as its role"),
    };
    let messages = request["messages"].as_array().ok_or("the messages are not an array")?;
    let mut options = GenerateOptions::default();
    options.max_tokens = request["maxTokens"].as_u64().and_then(|most| most.try_into().ok());
    options.draft = request["draft"].as_bool().unwrap_or(options.draft);
    options.sampling.seed = request["seed"].as_u64();
    if let Some(temperature) = request["temperature"].as_f64() {
        options.sampling.temperature = temperature as f32;
    }
    Ok((messages.iter().map(message).collect::<Result<_, _>>()?, options))
}
