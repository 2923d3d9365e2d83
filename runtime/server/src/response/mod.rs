//! From the batcher's updates to a response, whole or streamed.

mod chat;
mod completion;
mod progress;

use std::convert::Infallible;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde_json::json;

pub use self::chat::ChatChoice;
pub use self::completion::TextChoice;
use self::progress::{Choice, Part, Progress};
use crate::batch::Job;
use crate::error::{ApiError, Result, contained};
use crate::json::Json;
use crate::request::Settings;
use crate::service::{Service, unix_time};
use crate::stop::Phase;

const STREAM_HEADERS: [(&str, &str); 3] = [
    ("content-type", "text/event-stream; charset=utf-8"),
    ("cache-control", "no-cache"),
    // Or nginx would hold the events back.
    ("x-accel-buffering", "no"),
];

/// What a route calls its responses.
pub struct Names {
    pub id: &'static str,
    pub whole: &'static str,
    pub chunk: &'static str,
}

/// A request that is ready to run.
pub struct Plan {
    names: &'static Names,
    settings: Settings,
    jobs: Vec<Job>,
    choices: Vec<Box<dyn Choice>>,
}

impl Plan {
    /// The choices of each prompt follow each other.
    pub fn new(
        names: &'static Names,
        settings: Settings,
        choices: Vec<(Job, impl Choice + 'static)>,
    ) -> Self {
        let (jobs, choices) = choices.into_iter().map(|(job, choice)| (job, Box::new(choice) as _)).unzip();
        Self { names, settings, jobs, choices }
    }

    /// Dropping the future, or the body of its response, cancels the jobs.
    pub async fn run(self, service: Arc<Service>) -> Result<Response> {
        let Self { names, settings, jobs, choices } = self;
        let receivers = service.batcher()?.submit(jobs)?;
        let random = |half: u8| RandomState::new().hash_one(half);
        let answer = Answer {
            id: format!("{}-{:016x}{:016x}", names.id, random(0), random(1)),
            created: unix_time(),
            object: if settings.streams { names.chunk } else { names.whole },
            streams_usage: settings.streams_usage,
            progress: Progress::new(receivers, settings.n),
            choices,
            service,
        };
        if settings.streams { Ok(answer.streamed()) } else { answer.whole().await }
    }
}

struct Answer {
    service: Arc<Service>,
    id: String,
    created: u64,
    object: &'static str,
    streams_usage: bool,
    progress: Progress,
    choices: Vec<Box<dyn Choice>>,
}

impl Answer {
    async fn whole(mut self) -> Result<Response> {
        let mut parts: Vec<Part> = self.choices.iter().map(|_| Part::default()).collect();
        while let Some((index, update)) = self.progress.next().await? {
            parts[index].add(update);
        }
        let service = self.service.clone();
        let is_slow = parts.iter().any(|part| part.logprobs.len() + part.prompt_logprobs.len() > 0);
        let write = move |service: &Service| {
            let tokenizer = service.tokenizer()?;
            let choices =
                self.choices.iter_mut().zip(parts).map(|(choice, part)| choice.whole(tokenizer, part));
            let choices = Json::array(choices);
            Ok(self.envelope(choices).with("usage", self.progress.usage()).into_response())
        };
        if is_slow { service.work(write).await } else { write(&service) }
    }

    fn streamed(self) -> Response {
        let openings = self.choices.iter().filter_map(|choice| choice.opening());
        let openings: String = openings.map(|choice| self.chunk(choice)).collect();
        let events = stream::unfold(Some((self, openings)), async |state| {
            let (mut answer, openings) = state?;
            let (events, goes_on) =
                if openings.is_empty() { answer.next_events().await } else { (openings, true) };
            Some((Ok::<_, Infallible>(events), goes_on.then_some((answer, String::new()))))
        });
        (STREAM_HEADERS, Body::from_stream(events)).into_response()
    }

    /// Also whether more will follow.
    async fn next_events(&mut self) -> (String, bool) {
        let stopper = self.service.stopper.clone();
        let next = stopper.before(Phase::Closed, contained(self.next_chunk())).await;
        match next.unwrap_or_else(|| Err(ApiError::closing())) {
            Ok(Some(chunk)) => (chunk, true),
            Ok(None) => {
                let usage = || self.envelope(Json::array([])).with("usage", self.progress.usage()).event();
                (self.streams_usage.then(usage).unwrap_or_default() + "data: [DONE]\n\n", false)
            }
            Err(error) => (error.body().event(), false),
        }
    }

    async fn next_chunk(&mut self) -> Result<Option<String>> {
        let Some((index, update)) = self.progress.next().await? else { return Ok(None) };
        let mut part = Part::default();
        part.add(update);
        let choice = self.choices[index].delta(self.service.tokenizer()?, part);
        Ok(Some(self.chunk(choice)))
    }

    fn chunk(&self, choice: Json) -> String {
        let chunk = self.envelope(Json::array([choice]));
        if self.streams_usage { chunk.with("usage", Json::null()).event() } else { chunk.event() }
    }

    fn envelope(&self, choices: Json) -> Json {
        let head = json!({
            "id": self.id,
            "object": self.object,
            "created": self.created,
            "model": self.service.name,
            "system_fingerprint": concat!("quernel-", env!("CARGO_PKG_VERSION")),
        });
        Json::from(head).with("choices", choices)
    }
}
