//! Embeddings and reranking.

use std::sync::Arc;

use axum::extract::{Request, State};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use quernel_api::{Embedder, Error};
use serde_json::json;

use crate::embedding::turns;
use crate::error::{ApiError, Result};
use crate::json::Json;
use crate::limits;
use crate::request::{self, Body, Field, Fields, Text};
use crate::service::Service;

const NO_TEXTS: &[&str] = &[];

/// One of the lists is empty.
#[derive(Default)]
struct Inputs {
    written: Vec<String>,
    tokens: Vec<Vec<u32>>,
    wants_base64: bool,
}

impl Inputs {
    fn take(mut fields: Fields, service: &Service) -> Result<Self> {
        let mut inputs = Self::default();
        for text in request::texts(fields.require("input")?, limits::TEXTS, service.model.vocab_size())? {
            match text {
                Text::Written(text) => inputs.written.push(text),
                Text::Tokens(tokens) => inputs.tokens.push(tokens),
            }
        }
        let most = service.embedder.capacity();
        if let Some(index) = inputs.tokens.iter().position(|tokens| tokens.len() > most) {
            let error = Error::ContextFull { needed: inputs.tokens[index].len(), capacity: most };
            return Err(ApiError::from_library("input", error));
        }
        if let Some(format) = fields.take("encoding_format") {
            inputs.wants_base64 = format.one_of(&[("float", false), ("base64", true)])?;
        }
        // Only some models are trained so that the start of a vector is one too, and their files do not say.
        fields.neutral("dimensions", &json!(service.model.width()))?;
        fields.finish()?;
        Ok(inputs)
    }

    fn count_tokens(&self, embedder: &mut Embedder) -> Result<Vec<usize>, Error> {
        // The kind of model is the first thing to be wrong.
        embedder.embed(NO_TEXTS)?;
        let counts = embedder.count_tokens(None, &self.written)?;
        Ok(counts.into_iter().chain(self.tokens.iter().map(Vec::len)).collect())
    }

    fn entry(&self, index: usize, vector: &[f32]) -> Json {
        let embedding = if self.wants_base64 {
            let bytes: Vec<u8> = vector.iter().flat_map(|value| value.to_le_bytes()).collect();
            json!(STANDARD.encode(bytes)).into()
        } else {
            Json::array(vector.iter().copied().map(Json::float))
        };
        Json::from(json!({"object": "embedding", "index": index})).with("embedding", embedding)
    }
}

pub async fn embed(State(service): State<Arc<Service>>, request: Request) -> Result<Json> {
    let body = Body::receive(request, &service).await?;
    let _place = service.embedder.join()?;
    let inputs = Arc::new(service.work(|service| Inputs::take(body.parse()?, service)).await?);
    let counted = inputs.clone();
    let counts = service.embedder.turn("input", move |embedder| counted.count_tokens(embedder)).await?;
    let mut entries = Vec::new();
    for range in turns(&counts) {
        let inputs = inputs.clone();
        let work = move |embedder: &mut Embedder| {
            let vectors = match inputs.written.get(range.clone()) {
                Some(texts) => embedder.embed(texts)?,
                None => embedder.embed_tokens(&inputs.tokens[range.clone()])?,
            };
            Ok(range.zip(vectors).map(|(index, vector)| inputs.entry(index, &vector)).collect::<Vec<_>>())
        };
        entries.extend(service.embedder.turn("input", work).await?);
    }
    Ok(list(&service, &counts).with("data", Json::array(entries)))
}

struct Ranking {
    query: String,
    documents: Vec<String>,
    top_n: usize,
    returns_documents: bool,
}

impl Ranking {
    fn take(mut fields: Fields) -> Result<Self> {
        let document = |field: Field| {
            if !field.value.is_object() {
                return field.string();
            }
            let mut document = field.object()?;
            let text = document.require("text")?.string()?;
            document.finish().map(|()| text)
        };
        let ranking = Self {
            query: fields.require("query")?.string()?,
            documents: fields
                .require("documents")?
                .list(limits::TEXTS)?
                .map(document)
                .collect::<Result<_, _>>()?,
            top_n: fields.count("top_n", 1..=usize::MAX)?.unwrap_or(usize::MAX),
            returns_documents: fields.flag("return_documents", false)?,
        };
        fields.finish()?;
        Ok(ranking)
    }

    fn count_tokens(&self, embedder: &mut Embedder) -> Result<Vec<usize>, Error> {
        embedder.rerank("", NO_TEXTS)?;
        embedder.count_tokens(Some(&self.query), &self.documents)
    }

    /// The best first, and equals in the order given.
    fn results(&self, scores: Vec<f32>) -> Json {
        let mut ranked: Vec<_> = scores.into_iter().enumerate().collect();
        ranked.sort_by(|(_, left), (_, right)| right.total_cmp(left));
        Json::array(ranked.into_iter().take(self.top_n).map(|(index, score)| {
            let mut result = json!({"index": index});
            if self.returns_documents {
                result["document"] = json!({"text": self.documents[index]});
            }
            Json::from(result).with("relevance_score", Json::float(score))
        }))
    }
}

pub async fn rerank(State(service): State<Arc<Service>>, request: Request) -> Result<Json> {
    let body = Body::receive(request, &service).await?;
    let _place = service.embedder.join()?;
    let ranking = Arc::new(service.work(|_| Ranking::take(body.parse()?)).await?);
    let counted = ranking.clone();
    let counts = service.embedder.turn("documents", move |embedder| counted.count_tokens(embedder)).await?;
    let mut scores = Vec::new();
    for range in turns(&counts) {
        let ranking = ranking.clone();
        let work = move |embedder: &mut Embedder| embedder.rerank(&ranking.query, &ranking.documents[range]);
        scores.extend(service.embedder.turn("documents", work).await?);
    }
    Ok(list(&service, &counts).with("results", ranking.results(scores)))
}

fn list(service: &Service, counts: &[usize]) -> Json {
    let tokens: usize = counts.iter().sum();
    let usage = json!({"prompt_tokens": tokens, "total_tokens": tokens});
    json!({"object": "list", "model": service.name, "usage": usage}).into()
}
