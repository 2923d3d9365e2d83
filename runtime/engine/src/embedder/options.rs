//! How a text's hidden states become one vector.

use quernel_base::error::Error;
use quernel_base::keys::TypedKeys;
use quernel_base::prelude::*;
use quernel_base::printable::quoted;
use quernel_base::setters;

use crate::family::NORMALIZES;
use crate::model::{Model, OTHER_HEADS};

/// Which hidden states make up an embedding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pooling {
    /// The mean of all tokens', the special ones included.
    Mean,
    /// The first token's, which is `[CLS]` in BERT.
    First,
    /// The last token's.
    Last,
}

/// How to embed and rerank.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EmbedOptions {
    /// Default `None`: as the model says, or else the mean for an encoder and the last token for a decoder.
    pub pooling: Option<Pooling>,
    /// Whether embeddings are scaled to a length of 1. Default `None`: as the model says, or else they are.
    pub normalize: Option<bool>,
    /// Whether a text that is too long loses its end, and is no error. Only text is cut, never token ids.
    /// Default false.
    pub truncate: bool,
    /// The most tokens in a text. Default `None`: that of a context. A table of positions also bounds it.
    pub size: Option<usize>,
    /// The most tokens in a step that texts share. It changes no result. Default `None`: 256.
    pub batch: Option<usize>,
}

impl EmbedOptions {
    setters!(pooling: Some(Pooling), normalize: Some(bool), truncate: bool, size: Some(usize), batch: Some(usize),);

    /// The pooling, and whether to normalize, if the model gives embeddings at all.
    pub(super) fn for_model(&self, model: &Model) -> Result<(Pooling, bool), Error> {
        let (file, encoder) = (model.file(), model.graph().encoder());
        let unsupported = |what: String| Error::Unsupported {
            what,
            supported: "the mean of a text's hidden states, the first or the last".into(),
        };
        if encoder.is_some_and(|encoder| encoder.classifier.is_some()) && self.pooling.is_none() {
            return Err(Error::Encoder { architecture: model.architecture(), is_reranker: true });
        }
        if let Some(head) = OTHER_HEADS.iter().find(|&&name| encoder.is_none() && file.tensor(name).is_some())
        {
            return Err(unsupported(format!("an embedding that goes through {}", quoted(head))));
        }
        let key = format!("{}.pooling_type", model.architecture());
        let pooling = match (self.pooling, file.optional::<usize>(&key)?) {
            (Some(pooling), _) => pooling,
            (_, None) if encoder.is_none() => Pooling::Last,
            (_, None | Some(1)) => Pooling::Mean,
            (_, Some(2)) => Pooling::First,
            (_, Some(3)) => Pooling::Last,
            (_, Some(other)) => return Err(unsupported(format!("the value {other} of {}", quoted(&key)))),
        };
        Ok((pooling, self.normalize.or(file.optional(NORMALIZES)?).unwrap_or(true)))
    }
}
