//! A hub within the process, for fuzzing.

use std::sync::OnceLock;

use ureq::http::{Request, Response};
use ureq::middleware::MiddlewareNext;
use ureq::{Body, Error, SendBody};

/// Once it is set, this answers every request of the process, and none reaches the network.
pub static MOCK_HUB: OnceLock<fn(Request<SendBody>) -> Response<Body>> = OnceLock::new();

pub(super) fn intercept(request: Request<SendBody>, next: MiddlewareNext) -> Result<Response<Body>, Error> {
    match MOCK_HUB.get() {
        Some(answer) => Ok(answer(request)),
        None => next.handle(request),
    }
}
