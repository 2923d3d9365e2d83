//! Receiving a request's body.

use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::CONTENT_ENCODING;
use http_body_util::BodyExt;
use hyper::body::Body as _;
use quernel_session::request::{Fields, parse};
use tokio::sync::OwnedSemaphorePermit;

use crate::error::{ApiError, Result};
use crate::limits;
use crate::service::Service;

pub struct Body {
    bytes: Vec<u8>,
    /// Its share of the memory for bodies.
    room: Option<OwnedSemaphorePermit>,
}

impl Body {
    pub async fn receive(request: Request, service: &Service) -> Result<Self> {
        if request.headers().get(CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
            let message = "the body must not be compressed";
            return Err(ApiError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "unsupported_encoding", message));
        }
        let patience = service.options.transfer_timeout;
        tokio::time::timeout(patience, Self::read(request.into_body(), service)).await.unwrap_or_else(|_| {
            let message = format!("the body did not arrive within {patience:?}");
            Err(ApiError::new(StatusCode::REQUEST_TIMEOUT, "request_timeout", message))
        })
    }

    async fn read(mut source: axum::body::Body, service: &Service) -> Result<Self> {
        let mut body = Self { bytes: Vec::new(), room: None };
        // The hint has what is left of a stated length.
        while (body.bytes.len() as u64).saturating_add(source.size_hint().lower())
            <= limits::BODY_BYTES as u64
        {
            let Some(frame) = source.frame().await else { return Ok(body) };
            let frame = frame.map_err(|_| malformed("is cut short, or its chunks are malformed"))?;
            let Some(bytes) = frame.data_ref() else { continue };
            let room = service.body_room.clone().try_acquire_many_owned(bytes.len() as u32);
            let room = room.map_err(|_| ApiError::busy("too many large bodies are arriving at once"))?;
            match &mut body.room {
                Some(held) => held.merge(room),
                none => *none = Some(room),
            }
            body.bytes.extend_from_slice(bytes);
        }
        let message = format!("the body is over the limit of {} MiB", limits::BODY_BYTES >> 20);
        Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "request_too_large", message))
    }

    /// Its parameters, without those that every route takes and that change no reply.
    pub fn parse(self) -> Result<Fields> {
        let serde_json::Value::Object(members) = parse(&self.bytes).map_err(|it| malformed(&it))? else {
            return Err(malformed("must be a JSON object"));
        };
        let mut fields = Fields::new(String::new(), members);
        fields.string("model")?;
        fields.ignore(&["user", "metadata"]);
        Ok(fields)
    }
}

fn malformed(complaint: &str) -> ApiError {
    ApiError::new(StatusCode::BAD_REQUEST, "invalid_json", format!("the body {complaint}"))
}
