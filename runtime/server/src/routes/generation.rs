//! Chat and plain completions.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::Response;
use quernel_api::{Error, Prompt, TokenError};
use serde_json::json;

use crate::batch::Job;
use crate::error::{ApiError, Result};
use crate::limits;
use crate::request::{self, Body, Fields, Settings, Text};
use crate::response::{ChatChoice, Names, Plan, TextChoice};
use crate::service::Service;

const CHAT: Names = Names { id: "chatcmpl", whole: "chat.completion", chunk: "chat.completion.chunk" };
const PLAIN: Names = Names { id: "cmpl", whole: "text_completion", chunk: "text_completion" };

type Planner = fn(&Service, Fields, usize) -> Result<Plan>;

pub async fn chat(State(service): State<Arc<Service>>, request: Request) -> Result<Response> {
    generate(service, request, plan_chat).await
}

pub async fn complete(State(service): State<Arc<Service>>, request: Request) -> Result<Response> {
    generate(service, request, plan_completion).await
}

async fn generate(service: Arc<Service>, request: Request, plan: Planner) -> Result<Response> {
    let body = Body::receive(request, &service).await?;
    let batcher = service.batcher()?;
    batcher.check_room()?;
    let capacity = batcher.capacity();
    let plan = service.work(move |service| plan(service, body.parse()?, capacity)).await?;
    plan.run(service).await
}

fn plan_chat(service: &Service, mut fields: Fields, capacity: usize) -> Result<Plan> {
    let mut settings = Settings::take(&mut fields, service, 1)?;
    let chat = request::chat(&mut fields, &mut settings.options)?;
    let top = fields.count("top_logprobs", 0..=limits::TOP_LOGPROBS)?.unwrap_or(0);
    settings.options.logprobs = fields.flag("logprobs", false)?.then_some(top);
    if top > 0 && settings.options.logprobs.is_none() {
        return Err(ApiError::invalid("top_logprobs", "needs `logprobs` to be true"));
    }
    fields.finish()?;
    settings.constrain(service)?;

    let blame = |error: Error| {
        let param = match &error {
            Error::Token(TokenError::InvalidConstraint { .. }) => {
                settings.constrained_by().unwrap_or("tools")
            }
            Error::Token(TokenError::InvalidTool { .. }) => "tools",
            Error::Token(TokenError::InvalidChat { reason }) if reason.contains("template variable") => {
                "chat_template_kwargs"
            }
            Error::Token(TokenError::TemplateFailed { reason })
                if reason.contains("ignores the tools") || reason.contains("leaves out the tool `") =>
            {
                "tools"
            }
            _ => "messages",
        };
        ApiError::from_library(param, error)
    };
    let prompt = service.model.chat_prompt(&chat, capacity, &settings.options).map_err(blame)?;
    let prompt = fitting(prompt, capacity).map_err(blame)?;
    check_logprobs(&settings, [&prompt].into_iter(), capacity, false)?;
    let choice = |index| {
        let reply = prompt.reply(capacity, &settings.for_choice(index)).map_err(blame)?;
        let job = Job { prompt: prompt.clone(), reply, scores_prompt: None };
        Ok((job, ChatChoice::new(index, settings.options.logprobs.is_some())))
    };
    let choices = (0..settings.n).map(choice).collect::<Result<_>>()?;
    Ok(Plan::new(&CHAT, settings, choices))
}

fn plan_completion(service: &Service, mut fields: Fields, capacity: usize) -> Result<Plan> {
    let mut settings = Settings::take(&mut fields, service, 0)?;
    let texts = request::texts(fields.require("prompt")?, limits::CHOICES, service.model.vocab_size())?;
    if texts.len() * settings.n > limits::CHOICES {
        let complaint = format!("times the number of prompts must be at most {}", limits::CHOICES);
        return Err(ApiError::invalid("n", complaint));
    }
    let (logprobs, echoes) =
        (fields.count("logprobs", 0..=limits::TOP_LOGPROBS)?, fields.flag("echo", false)?);
    settings.options.logprobs = logprobs;
    fields.neutral("suffix", &json!(""))?;
    fields.finish()?;

    let (tokenizer, blame) = (service.tokenizer()?, |error| ApiError::from_library("prompt", error));
    let encode = |text| {
        let (prompt, written) = match text {
            Text::Written(text) => (service.model.text_prompt(&text, capacity)?, Some(text)),
            Text::Tokens(tokens) => (Prompt::from_tokens(tokens), None),
        };
        let prompt = fitting(prompt, capacity)?;
        Ok((Arc::<str>::from(written.unwrap_or_else(|| tokenizer.decode(prompt.tokens()))), prompt))
    };
    let prompts = texts.into_iter().map(encode).collect::<Result<Vec<_>, Error>>().map_err(blame)?;
    check_logprobs(&settings, prompts.iter().map(|(_, prompt)| prompt), capacity, echoes)?;
    settings.constrain(service)?;

    let choice = |index: usize| {
        let (text, prompt) = &prompts[index / settings.n];
        let reply = prompt.reply(capacity, &settings.for_choice(index % settings.n)).map_err(blame)?;
        let job = Job { prompt: prompt.clone(), reply, scores_prompt: logprobs.filter(|_| echoes) };
        Ok((job, TextChoice::new(index, logprobs.is_some(), text, echoes.then(|| prompt.tokens()[0]))))
    };
    let choices = (0..prompts.len() * settings.n).map(choice).collect::<Result<_>>()?;
    Ok(Plan::new(&PLAIN, settings, choices))
}

fn fitting(prompt: Prompt, capacity: usize) -> Result<Prompt, Error> {
    match prompt.tokens().len() {
        0 => Err(Error::EmptyInput),
        needed if needed > capacity => Err(Error::ContextFull { needed, capacity }),
        _ => Ok(prompt),
    }
}

/// One choice is bounded by the context, but many could fill the memory.
fn check_logprobs<'a>(
    settings: &Settings,
    prompts: impl ExactSizeIterator<Item = &'a Prompt>,
    capacity: usize,
    echoes: bool,
) -> Result<()> {
    let Some(top) = settings.options.logprobs.filter(|_| prompts.len() * settings.n > 1) else {
        return Ok(());
    };
    let scored = |len: usize| {
        (capacity + 1 - len).min(settings.options.max_tokens.unwrap_or(usize::MAX))
            + if echoes { len } else { 0 }
    };
    let tokens: usize = prompts.map(|prompt| scored(prompt.tokens().len())).sum();
    match tokens.saturating_mul(settings.n * (top + 1)) {
        ..=limits::LOGPROBS => Ok(()),
        count => Err(ApiError::invalid(
            "logprobs",
            format!(
                "could give {count} numbers, but the limit is {}; ask for fewer choices, alternatives or `max_tokens`",
                limits::LOGPROBS
            ),
        )),
    }
}
