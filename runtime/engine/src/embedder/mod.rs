//! Whole texts in, and a vector or a score for each out.
//!
//! Texts follow each other in a step with no padding. Each layer takes them in turn and nothing is kept of them,
//! so they can all use the caches of one sequence.

mod options;

use core::fmt;

use quernel_base::error::{Error, checked};
use quernel_base::prelude::*;
use quernel_core::{CacheType, ops};

pub use self::options::{EmbedOptions, Pooling};
use crate::forward::{Pass, Row, Segment};
use crate::model::Model;
use crate::sequence::{ContextOptions, Sequence};

/// A shorter vector is divided by this in place of its length, as in sentence-transformers.
const LEAST_LENGTH: f32 = 1e-12;

/// Turns the token ids of texts into embeddings or scores.
///
/// A text's result has the same bits alone or among any others, on every CPU.
pub struct Embedder {
    options: EmbedOptions,
    /// The most tokens in a step that several texts share.
    batch: usize,
    pass: Pass,
    sequence: Sequence,
}

/// The tokens of a text, or of the two texts of a pair.
type Text<'a> = [&'a [u32]; 2];

impl Model {
    /// An embedder, for an encoder or a decoder. Its memory is reserved now, and taken up as it is used.
    pub fn embedder(&self, options: &EmbedOptions) -> Result<Embedder, Error> {
        let sizes = ContextOptions { size: options.size, batch: options.batch, ..ContextOptions::default() };
        let ((size, batch), encoder) = (self.sizes(&sizes)?, self.graph().encoder());
        let capacity =
            encoder.and_then(|it| it.positions.as_ref()).map_or(size, |table| size.min(table.rows));
        let step = if encoder.is_some() { batch.max(capacity) } else { batch };
        let (pass, sequence) =
            (Pass::new(self, capacity, step)?, Sequence::new(self, capacity, step, CacheType::F16)?);
        #[cfg(feature = "std")]
        self.populate();
        Ok(Embedder { options: options.clone(), batch, pass, sequence })
    }
}

impl Embedder {
    /// The most tokens in a text, or in both texts of a pair.
    pub fn capacity(&self) -> usize {
        self.sequence.capacity()
    }

    /// The embedding of each text. Its tokens have to include the special ones that the model expects.
    ///
    /// # Errors
    /// If a text is empty, too long or outside the vocabulary, or the model gives no embeddings.
    pub fn embed(&mut self, texts: &[&[u32]]) -> Result<Vec<Vec<f32>>, Error> {
        let (cpu, (pooling, normalizes)) = (self.model().cpu(), self.options.for_model(self.model())?);
        let mut vectors = self.pool(&texts.iter().map(|&text| [text, &[]]).collect::<Vec<_>>(), pooling)?;
        for vector in &mut vectors {
            if normalizes {
                let len = vector.len() as f32;
                let factor = ops::inverse_rms(cpu, vector, 0.0) / libm::sqrtf(len);
                ops::scale(
                    cpu,
                    vector,
                    if factor > 1.0 / LEAST_LENGTH { 1.0 / LEAST_LENGTH } else { factor },
                );
            }
            if !ops::are_finite(cpu, vector) {
                return Err(Error::NotFinite);
            }
        }
        Ok(vectors)
    }

    /// A cross-encoder's logit for each pair of texts, which have to include their special tokens.
    ///
    /// # Errors
    /// If a pair is empty, too long or outside the vocabulary, or the model has no head that gives one score.
    pub fn score(&mut self, pairs: &[[&[u32]; 2]]) -> Result<Vec<f32>, Error> {
        let model = self.model().clone();
        let head = model.graph().encoder().and_then(|it| Some((&it.pooler, it.classifier.as_ref()?)));
        let (pooler, classifier) = head.ok_or(Error::NotReranker { architecture: model.architecture() })?;
        if classifier.rows > 1 {
            let what = format!("a classifier with {} labels", classifier.rows);
            return Err(Error::Unsupported { what, supported: "cross-encoders that give one score".into() });
        }
        let rows = self.pool(pairs, Pooling::First)?;
        let score = |mut row: Vec<f32>| {
            if let Some(pooler) = pooler {
                row = self.pass.multiply(pooler, &row);
                ops::soft_cap(model.cpu(), &mut row, 1.0);
            }
            Some(self.pass.multiply(classifier, &row)[0])
                .filter(|score| score.is_finite())
                .ok_or(Error::NotFinite)
        };
        rows.into_iter().map(score).collect()
    }

    fn model(&self) -> &Model {
        self.sequence.model()
    }

    fn check(&self, index: usize, [first, second]: Text<'_>) -> Result<(), Error> {
        let (tokens, most, vocab_size) =
            (first.len() + second.len(), self.capacity(), self.model().vocab_size());
        match first.iter().chain(second).find(|&&token| token as usize >= vocab_size) {
            Some(&token) => Err(Error::UnknownToken { token, vocab_size }),
            None if tokens == 0 => Err(Error::EmptyText { index }),
            None if tokens > most => {
                Err(Error::TextTooLong { index, tokens, most, with_query: !second.is_empty() })
            }
            None => Ok(()),
        }
    }

    fn pool(&mut self, texts: &[Text<'_>], pooling: Pooling) -> Result<Vec<Vec<f32>>, Error> {
        texts.iter().enumerate().try_for_each(|(index, &text)| self.check(index, text))?;
        let model = self.model().clone();
        let (graph, cpu) = (model.graph(), model.cpu());
        let (mut pooled, mut next) = (vec![vec![0.0; graph.width]; texts.len()], (0, 0));
        while next.0 < texts.len() {
            let first = next.0;
            let segments = self.plan(texts, pooling, &mut next);
            self.pass.forward(graph, &segments, &mut core::slice::from_mut(&mut self.sequence));
            let mut rows = self.pass.stream().chunks_exact_mut(graph.width);
            for (Segment { positions, wanted, .. }, sum) in segments.iter().zip(&mut pooled[first..]) {
                for (position, row) in (positions.end - wanted..positions.end).zip(&mut rows) {
                    if position == 0 || pooling != Pooling::First {
                        if let Some(decoder) = graph.decoder() {
                            checked(ops::rms_norm(cpu, row, &decoder.final_norm, graph.epsilon));
                        }
                        checked(ops::add(cpu, sum, row));
                    }
                }
            }
        }
        if pooling == Pooling::Mean {
            for (sum, [first, second]) in pooled.iter_mut().zip(texts) {
                ops::scale(cpu, sum, 1.0 / (first.len() + second.len()) as f32);
            }
        }
        Ok(pooled)
    }

    /// Gives the pass the rows of one step, from the text and the position that are `next`.
    fn plan(&mut self, texts: &[Text<'_>], pooling: Pooling, next: &mut (usize, usize)) -> Vec<Segment> {
        let (graph, is_long) = (self.sequence.model().graph(), self.sequence.is_long());
        // A later text would overwrite a cache before another layer had read it.
        let is_alone = graph.layers.iter().any(|layer| !layer.mixer.writes_cache());
        let mut segments = Vec::new();
        while let Some(&[first, second]) = texts.get(next.0) {
            let (len, room) = (first.len() + second.len(), self.batch.saturating_sub(self.pass.inputs.len()));
            let positions = next.1..if graph.encoder().is_some() { len } else { len.min(next.1 + room) };
            if !segments.is_empty() && (is_alone || !(1..=room).contains(&positions.len())) {
                break;
            }
            self.pass.inputs.extend(positions.clone().map(|position| {
                let token = *first.get(position).unwrap_or_else(|| &second[position - first.len()]);
                Row { token, position, is_long, is_second: position >= first.len() }
            }));
            let is_whole = positions.end == len;
            *next = if is_whole { (next.0 + 1, 0) } else { (next.0, positions.end) };
            let wanted = if pooling == Pooling::Last { is_whole.into() } else { positions.len() };
            segments.push(Segment { sequence: 0, positions, wanted });
        }
        segments
    }
}

impl fmt::Debug for Embedder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Embedder").field("capacity", &self.capacity()).finish_non_exhaustive()
    }
}
