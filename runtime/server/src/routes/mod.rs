//! The routes, and the checks that come before all of them.

mod generation;
mod status;
mod vectors;

use std::sync::{Arc, PoisonError};

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::CONNECTION;
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use quernel_api::Model;

use crate::access;
use crate::error::{ApiError, Result, contained};
use crate::options::{ServerError, ServerOptions};
use crate::service::Service;
use crate::stop::Phase;

/// The one route that needs no key.
const HEALTH: &str = "/health";

pub fn router(service: &Arc<Service>) -> Router {
    Router::new()
        .route("/v1/chat/completions", post(generation::chat))
        .route("/v1/completions", post(generation::complete))
        .route("/v1/embeddings", post(vectors::embed))
        .route("/v1/rerank", post(vectors::rerank))
        .route("/v1/models", get(status::models))
        .route("/v1/models/{*id}", get(status::model))
        .route(HEALTH, get(status::health))
        .route("/metrics", get(status::metrics))
        .method_not_allowed_fallback(wrong_method)
        .fallback(unknown_route)
        .layer(from_fn_with_state(service.clone(), guard))
        .with_state(service.clone())
}

/// The routes of a server that listens nowhere, for fuzzing.
pub fn without_socket(model: &Model, options: &ServerOptions) -> Result<Router, ServerError> {
    Ok(router(&Service::new(model, None, options)?.into()))
}

/// For a connection past the limit.
pub fn overloaded() -> Router {
    let message = "the server has too many open connections; try again shortly";
    let error = ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "too_many_connections", message);
    Router::new().fallback(([(CONNECTION, "close")], error))
}

async fn guard(State(service): State<Arc<Service>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let response =
        match service.access.check_host(headers).and_then(|()| service.access.check_origin(headers)) {
            Err(error) => error.into_response(),
            Ok(None) => admit(&service, request, next).await.into_response(),
            Ok(Some(origin)) => {
                // A browser sends no key with its preflight.
                let mut response = match *request.method() {
                    Method::OPTIONS => access::preflight(headers),
                    _ => admit(&service, request, next).await.into_response(),
                };
                access::share(&mut response, origin);
                response
            }
        };
    let mut responses = service.responses.lock().unwrap_or_else(PoisonError::into_inner);
    *responses.entry(response.status().as_u16()).or_default() += 1;
    response
}

async fn admit(service: &Service, request: Request, next: Next) -> Result<Response> {
    if request.uri().path() != HEALTH {
        service.access.check_key(request.headers())?;
    }
    if !service.stopper.is_open() {
        return Err(ApiError::closing());
    }
    let answer = contained(async { Ok(next.run(request).await) });
    service.stopper.before(Phase::Closed, answer).await.unwrap_or_else(|| Err(ApiError::closing()))
}

async fn wrong_method(method: Method, uri: Uri) -> ApiError {
    let message = format!("{} does not take {method}", uri.path());
    ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", message)
}

async fn unknown_route(uri: Uri) -> ApiError {
    let message = format!(
        "there is no route {}; there are /v1/chat/completions, /v1/completions, /v1/embeddings, /v1/rerank, \
         /v1/models, /health and /metrics",
        uri.path()
    );
    ApiError::new(StatusCode::NOT_FOUND, "unknown_url", message)
}
