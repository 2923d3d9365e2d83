//! The settings of a server, and why one may not start.

use std::time::Duration;
use std::{fmt, io};

use quernel_api::{ContextOptions, EmbedOptions, Error, Sampling, setters};

/// How to serve, and whom. Each field has a builder method of its name.
#[derive(Clone)]
#[non_exhaustive]
pub struct ServerOptions {
    /// The size of each sequence, the tokens in a step, and the cache's type.
    pub context: ContextOptions,
    /// How many replies are generated at once. Default 8.
    pub parallel: usize,
    /// How many more may wait. Default 256.
    pub queue: usize,
    /// The memory for prompts that are kept for later requests; 0 keeps none. Default 1 GiB.
    pub cache_bytes: u64,
    /// What a request gets where it says nothing. Default `None`: what the model's file recommends.
    pub sampling: Option<Sampling>,
    /// Whether to guess tokens ahead, which changes only the speed. Default true.
    pub draft: bool,
    /// How texts are embedded and reranked.
    pub embedding: EmbedOptions,
    /// The model's id in replies. Default `None`: the name in its file, or else its architecture.
    pub alias: Option<String>,
    /// What clients have to send as a bearer token. Default `None`: nothing.
    pub api_key: Option<String>,
    /// The origins whose web pages may use it, such as `http://localhost:3000`, or `*` for all. Default: none.
    pub allowed_origins: Vec<String>,
    /// The names by which it may be reached, or `*` for all. `localhost` and IP addresses always may.
    pub allowed_hosts: Vec<String>,
    /// The most open connections. Default 900, within the usual limit of 1,024 open files.
    pub connections: usize,
    /// How long a connection may take over its next request's headers. Default 10 seconds.
    pub header_timeout: Duration,
    /// How long a body may take to arrive, and a client may leave its reply unread. Default 30 seconds.
    pub transfer_timeout: Duration,
    /// How long open replies may go on once the server is told to stop. Default 2 seconds.
    pub grace: Duration,
}

impl Default for ServerOptions {
    fn default() -> Self {
        Self {
            context: ContextOptions::default(),
            parallel: 8,
            queue: 256,
            cache_bytes: 1 << 30,
            sampling: None,
            draft: true,
            embedding: EmbedOptions::default(),
            alias: None,
            api_key: None,
            allowed_origins: Vec::new(),
            allowed_hosts: Vec::new(),
            connections: 900,
            header_timeout: Duration::from_secs(10),
            transfer_timeout: Duration::from_secs(30),
            grace: Duration::from_secs(2),
        }
    }
}

impl ServerOptions {
    setters!(
        context: ContextOptions, parallel: usize, queue: usize, cache_bytes: u64, sampling: Some(Sampling),
        draft: bool, embedding: EmbedOptions, alias: Some(String), api_key: Some(String),
        allowed_origins: Vec<String>, allowed_hosts: Vec<String>, connections: usize, header_timeout: Duration,
        transfer_timeout: Duration, grace: Duration,
    );

    /// How many replies may be running or waiting.
    pub(crate) fn places(&self) -> usize {
        self.parallel.saturating_add(self.queue)
    }
}

/// Leaves out the key.
impl fmt::Debug for ServerOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerOptions")
            .field("context", &self.context)
            .field("parallel", &self.parallel)
            .field("queue", &self.queue)
            .field("cache_bytes", &self.cache_bytes)
            .finish_non_exhaustive()
    }
}

/// Why a server could not start.
#[derive(Debug)]
#[non_exhaustive]
pub enum ServerError {
    /// An option has a value that cannot be used. The text says which, and why.
    InvalidOption(String),
    /// The model cannot run with these options.
    Model(Error),
    /// The operating system refused.
    Io(io::Error),
}

impl fmt::Display for ServerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InvalidOption(reason) => f.write_str(reason),
            Self::Model(error) => error.fmt(f),
            Self::Io(error) => write!(f, "cannot start the server: {error}"),
        }
    }
}

impl std::error::Error for ServerError {}

impl From<Error> for ServerError {
    fn from(error: Error) -> Self {
        Self::Model(error)
    }
}

impl From<io::Error> for ServerError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}
