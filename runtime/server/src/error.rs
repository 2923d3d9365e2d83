//! Errors in OpenAI's shape.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::task::Poll;

use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use quernel_api::{Error, TokenError};
use quernel_session::request::RequestError;
use serde_json::json;

use crate::batch::{Failure, QueueFull};
use crate::json::Json;

/// Names and messages may quote a request, and are cut after so many characters.
const LONGEST_QUOTE: usize = 2000;

pub type Result<T, E = ApiError> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct ApiError {
    status: StatusCode,
    code: &'static str,
    param: Option<String>,
    message: String,
}

impl ApiError {
    pub fn new(status: StatusCode, code: &'static str, message: impl Display) -> Self {
        Self { status, code, param: None, message: brief(&message.to_string()) }
    }

    /// The fault of one parameter.
    pub fn of(param: &str, code: &'static str, message: impl Display) -> Self {
        Self { param: Some(brief(param)), ..Self::new(StatusCode::BAD_REQUEST, code, message) }
    }

    /// `complaint` completes a sentence that starts with the parameter.
    pub fn invalid(param: &str, complaint: impl Display) -> Self {
        RequestError::invalid(param, complaint).into()
    }

    pub fn busy(message: impl Display) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, "queue_full", format!("{message}; try again shortly"))
    }

    pub fn closing() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "shutting_down", "the server is shutting down")
    }

    pub fn fault(message: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal_error", message)
    }

    pub fn panicked() -> Self {
        Self::fault("the server failed on this request, which is a bug in quernel")
    }

    /// What the library said of `param`, with advice that a client can follow.
    pub fn from_library(param: &str, error: Error) -> Self {
        let wrong_model = |message: String| Self::of("model", "model_not_supported", message);
        let too_long = |message: String| Self::of(param, "context_length_exceeded", message);
        match error {
            // Agent frameworks know this error by OpenAI's first words.
            Error::ContextFull { needed, capacity } => too_long(format!(
                "This model's maximum context length is {capacity} tokens, but the prompt has at least {needed}; \
                 shorten it, or start the server with a larger --ctx"
            )),
            Error::TextTooLong { index, tokens, most, with_query } => too_long(format!(
                "This model's maximum context length is {most} tokens, but `{param}[{index}]` has at least \
                 {tokens}{}; split it, or start the server with --truncate",
                if with_query { " with the query" } else { "" }
            )),
            Error::EmptyText { index } => {
                Self::invalid(param, format!("is empty at index {index}, and this model has no vector for that"))
            }
            Error::EmptyInput => Self::invalid(param, "is empty"),
            Error::Encoder { architecture, is_reranker: true } => wrong_model(format!(
                "the model is a {architecture} cross-encoder, which only scores texts against a query; use /v1/rerank"
            )),
            Error::Encoder { architecture, .. } => wrong_model(format!(
                "the model is a {architecture} encoder, which cannot generate text; use /v1/embeddings"
            )),
            Error::NotReranker { architecture } => wrong_model(format!(
                "the {architecture} model is not a cross-encoder, so it cannot score texts; serve one that is, or \
                 compare the vectors of /v1/embeddings"
            )),
            Error::Unsupported { .. } => wrong_model(error.to_string()),
            Error::Token(TokenError::NoTemplate | TokenError::InvalidTemplate { .. }) => wrong_model(
                "the model has no usable chat template; use /v1/completions, or start the server with --template"
                    .into(),
            ),
            Error::Token(TokenError::TemplateFailed { reason }) => {
                Self::invalid(param, format!("cannot be put through the model's chat template: {reason}"))
            }
            Error::Token(
                TokenError::InvalidConstraint { reason }
                | TokenError::InvalidTool { reason }
                | TokenError::InvalidChat { reason },
            ) => Self::invalid(param, format!("cannot be used: {reason}")),
            // Its message may hold a path.
            Error::File(_) | Error::Token(TokenError::File(_)) => Self::fault("the model's file is faulty"),
            Error::UnknownToken { .. } | Error::Token(_) => {
                Self::invalid(param, format!("cannot be used: {error}"))
            }
            error => Self::fault(error),
        }
    }

    pub fn body(&self) -> Json {
        let kind = match self.status.as_u16() {
            401 => "authentication_error",
            403 => "permission_error",
            429 => "rate_limit_error",
            500.. => "server_error",
            _ => "invalid_request_error",
        };
        json!({"error": {"message": self.message, "type": kind, "param": self.param, "code": self.code}})
            .into()
    }
}

impl From<RequestError> for ApiError {
    fn from(RequestError { param, code, message }: RequestError) -> Self {
        Self::of(&param, code, message)
    }
}

impl From<QueueFull> for ApiError {
    fn from(QueueFull: QueueFull) -> Self {
        Self::busy("the queue is full")
    }
}

impl From<Failure> for ApiError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Request(message) => Self::new(StatusCode::BAD_REQUEST, "invalid_value", message),
            Failure::Server(message) => Self::fault(message),
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut response = (self.status, self.body()).into_response();
        let (name, value) = match self.status.as_u16() {
            401 => (WWW_AUTHENTICATE, "Bearer"),
            429 | 503 => (RETRY_AFTER, "1"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}

fn brief(text: &str) -> String {
    text.char_indices()
        .nth(LONGEST_QUOTE)
        .map_or_else(|| text.into(), |(end, _)| format!("{}...", &text[..end]))
}

/// Turns a panic of `work` into an error.
pub async fn contained<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let mut work = pin!(work);
    std::future::poll_fn(|context| {
        catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(context)))
            .unwrap_or_else(|_| Poll::Ready(Err(ApiError::panicked())))
    })
    .await
}

/// Runs `work` on a thread that may block. Its panic is an error.
pub async fn blocking<T: Send + 'static>(work: Box<dyn FnOnce() -> Result<T> + Send>) -> Result<T> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|_| Err(ApiError::panicked()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_a_500_that_does_not_quote_it() {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let on_the_loop = runtime.block_on(contained::<()>(async { panic!("a secret") }));
        let on_a_thread = runtime.block_on(blocking::<()>(Box::new(|| panic!("a secret"))));
        for error in [on_the_loop.unwrap_err(), on_a_thread.unwrap_err()] {
            assert_eq!(error.status, StatusCode::INTERNAL_SERVER_ERROR);
            assert!(!error.message.contains("secret"));
        }
        assert_eq!(runtime.block_on(blocking(Box::new(|| Ok(1)))).unwrap(), 1);
    }
}
