//! Serves a model of quernel over OpenAI's HTTP API. See `docs/server.md`.

mod access;
mod batch;
mod connection;
mod embedding;
mod error;
mod json;
mod limits;
mod options;
mod request;
mod response;
mod routes;
mod server;
mod service;
mod stop;

pub use self::options::{ServerError, ServerOptions};
#[doc(hidden)]
pub use self::routes::without_socket;
pub use self::server::Server;
pub use self::stop::Stopper;
