//! What the server has, and how it is doing.

use std::sync::{Arc, PoisonError};

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::batch::Batcher;
use crate::error::{ApiError, Result};
use crate::json::Json;
use crate::service::Service;

pub async fn health() -> Json {
    json!({"status": "ok"}).into()
}

pub async fn models(State(service): State<Arc<Service>>) -> Json {
    json!({"object": "list", "data": [card(&service)]}).into()
}

pub async fn model(
    State(service): State<Arc<Service>>,
    id: Result<Path<String>, PathRejection>,
) -> Result<Json> {
    if id.is_ok_and(|Path(id)| id == service.name) {
        return Ok(card(&service).into());
    }
    let message = format!("there is no such model; this server has {:?}", service.name);
    Err(ApiError::new(StatusCode::NOT_FOUND, "model_not_found", message))
}

fn card(service: &Service) -> Value {
    json!({
        "id": service.name,
        "object": "model",
        "created": service.started,
        "owned_by": "quernel",
        "max_model_len": service.batcher().map_or(service.embedder.capacity(), Batcher::capacity),
    })
}

/// In Prometheus's text format.
pub async fn metrics(State(service): State<Arc<Service>>) -> Response {
    let stats = service.batcher().map(Batcher::stats).unwrap_or_default();
    let heading = |name: &str, help: &str| {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        format!("# HELP quernel_{name} {help}\n# TYPE quernel_{name} {kind}\n")
    };
    let mut text = String::new();
    for (name, value, help) in [
        ("running", stats.running, "Replies that are being generated."),
        ("queued", stats.queued, "Replies that wait for a place."),
        ("cache_entries", stats.cache_entries, "Entries in the prompt cache."),
        ("cache_bytes", stats.cache_bytes, "Memory that the prompt cache takes."),
        ("steps_total", stats.steps, "Steps of the model."),
        ("prompt_tokens_total", stats.prompt_tokens, "Tokens in prompts."),
        ("cached_tokens_total", stats.cached_tokens, "Tokens of prompts that were not evaluated again."),
        ("generated_tokens_total", stats.generated_tokens, "Tokens generated."),
        ("drafted_tokens_total", stats.drafted_tokens, "Guesses that were verified."),
        ("accepted_tokens_total", stats.accepted_tokens, "Guesses that were right."),
    ] {
        text += &format!("{}quernel_{name} {value}\n", heading(name, help));
    }
    text += &heading("responses_total", "Responses, by their HTTP status.");
    for (status, count) in service.responses.lock().unwrap_or_else(PoisonError::into_inner).iter() {
        text += &format!("quernel_responses_total{{status=\"{status}\"}} {count}\n");
    }
    ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response()
}
