//! From texts to embeddings and reranking scores. See `docs/embeddings.md`.

use std::fmt;

use quernel_engine::{EmbedOptions, Error};
use quernel_text::{Tokenizer, tokens_beyond};

use crate::model::Model;

/// Turns texts into vectors, or scores them against a query.
///
/// Many texts share a step, so pass many at once. A text's result has the same bits alone or among any others, on
/// every CPU. What spells a control token stays text.
///
/// ```no_run
/// # use quernel_api as quernel;
/// use quernel::{EmbedOptions, ImportOptions, Model, resolve_model};
///
/// let model = Model::open(resolve_model("sentence-transformers/all-MiniLM-L6-v2", &ImportOptions::from_env())?)?;
/// let vectors = model.embedder(&EmbedOptions::default())?.embed(&["A cat sleeps.", "A kitten naps."])?;
/// let cosine: f32 = vectors[0].iter().zip(&vectors[1]).map(|(x, y)| x * y).sum();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Embedder {
    model: Model,
    engine: quernel_engine::Embedder,
    truncates: bool,
}

impl Model {
    /// An embedder, for an encoder or a decoder. Its memory is reserved now, and taken up as it is used.
    pub fn embedder(&self, options: &EmbedOptions) -> Result<Embedder, Error> {
        Ok(Embedder {
            model: self.clone(),
            engine: self.engine.embedder(options)?,
            truncates: options.truncate,
        })
    }
}

impl Embedder {
    /// The most tokens in a text, or in a query and a text together. Special tokens count.
    pub fn capacity(&self) -> usize {
        self.engine.capacity()
    }

    /// The embedding of each text, of [`Model::width`] values.
    ///
    /// # Errors
    /// [`Error::TextTooLong`], unless [`truncate`](field@EmbedOptions::truncate) is set. Nothing is evaluated then.
    pub fn embed(&mut self, texts: &[impl AsRef<str>]) -> Result<Vec<Vec<f32>>, Error> {
        let tokenizer = self.model.tokenizer()?;
        let (start, end) = self.special_tokens(tokenizer);
        let room = self.capacity().saturating_sub(start.iter().chain(&end).count());
        let encode = |(index, text): (usize, &str)| {
            let mut tokens = self.encode(tokenizer, (index, text), false)?;
            tokens.truncate(if self.truncates { room } else { usize::MAX });
            Ok(start.into_iter().chain(tokens).chain(end).collect())
        };
        let tokens: Vec<Vec<u32>> =
            texts.iter().map(AsRef::as_ref).enumerate().map(encode).collect::<Result<_, Error>>()?;
        self.embed_tokens(&tokens)
    }

    /// Like [`embed`](Self::embed), for token ids. Nothing is added to them, and nothing cut.
    pub fn embed_tokens(&mut self, texts: &[impl AsRef<[u32]>]) -> Result<Vec<Vec<f32>>, Error> {
        self.engine.embed(&texts.iter().map(AsRef::as_ref).collect::<Vec<_>>())
    }

    /// A cross-encoder's logit for each text: the higher, the better it answers `query`.
    ///
    /// # Errors
    /// [`Error::NotReranker`] for any other model, and [`Error::TextTooLong`] as for [`embed`](Self::embed).
    /// Truncating shortens the longer of the query and the text first.
    pub fn rerank(&mut self, query: &str, texts: &[impl AsRef<str>]) -> Result<Vec<f32>, Error> {
        // The kind of model is the first thing to be wrong.
        self.engine.score(&[])?;
        let tokenizer = self.model.tokenizer()?;
        let (start, end) = self.special_tokens(tokenizer);
        let room = self.capacity().saturating_sub(start.iter().chain(&end).chain(&end).count());
        let query = self.encode(tokenizer, (0, query), true)?;
        let encode = |(index, text): (usize, &str)| {
            let text = self.encode(tokenizer, (index, text), true)?;
            let lens = [query.len(), text.len()];
            let [first, second] = if self.truncates { share(room, lens) } else { lens };
            Ok([
                [start.as_slice(), &query[..first], end.as_slice()].concat(),
                [&text[..second], end.as_slice()].concat(),
            ])
        };
        let pairs: Vec<_> =
            texts.iter().map(AsRef::as_ref).enumerate().map(encode).collect::<Result<_, Error>>()?;
        self.engine.score(&pairs.iter().map(|pair| pair.each_ref().map(Vec::as_slice)).collect::<Vec<_>>())
    }

    /// How many tokens [`embed`](Self::embed) would evaluate for each text, or [`rerank`](Self::rerank) with
    /// `query`. Special tokens count, and those that are truncated do not.
    ///
    /// # Errors
    /// [`Error::TextTooLong`] and [`Error::EmptyText`], where those would give them.
    pub fn count_tokens(&self, query: Option<&str>, texts: &[impl AsRef<str>]) -> Result<Vec<usize>, Error> {
        let tokenizer = self.model.tokenizer()?;
        let ((start, end), most, with_query) =
            (self.special_tokens(tokenizer), self.capacity(), query.is_some());
        let len = |index, text: &str| self.encode(tokenizer, (index, text), with_query).map(|it| it.len());
        let special = [start, end, end.filter(|_| with_query)].iter().flatten().count();
        let fixed = special + query.map_or(Ok(0), |query| len(0, query))?;
        let count = |(index, text): (usize, &str)| match fixed + len(index, text)? {
            0 => Err(Error::EmptyText { index }),
            tokens if tokens <= most || self.truncates => Ok(tokens.min(most)),
            tokens => Err(Error::TextTooLong { index, tokens, most, with_query }),
        };
        texts.iter().map(AsRef::as_ref).enumerate().map(count).collect()
    }

    /// What the model expects before a text, and after it.
    fn special_tokens(&self, tokenizer: &Tokenizer) -> (Option<u32>, Option<u32>) {
        let stated = self.model.file().get("tokenizer.ggml.add_eos_token").and_then(|value| value.as_bool());
        let is_encoder = self.model.check_is_decoder().is_err();
        (tokenizer.wanted_bos(), tokenizer.eos().filter(|_| is_encoder || stated == Some(true)))
    }

    /// Refuses a text that is far too long before it costs time and memory.
    fn encode(
        &self,
        tokenizer: &Tokenizer,
        (index, text): (usize, &str),
        with_query: bool,
    ) -> Result<Vec<u32>, Error> {
        let most = self.capacity();
        let counted = || tokens_beyond([text].into_iter(), most, |text| tokenizer.encode(text));
        match if self.truncates { None } else { counted() } {
            Some(tokens) => Err(Error::TextTooLong { index, tokens, most, with_query }),
            None => Ok(tokenizer.encode(text)),
        }
    }
}

/// How many tokens each of two texts keeps in so much room, if the longer loses first.
fn share(room: usize, [first, second]: [usize; 2]) -> [usize; 2] {
    let shorter = first.min(second).min(room / 2);
    let longer = first.max(second).min(room - shorter);
    if first > second { [longer, shorter] } else { [shorter, longer] }
}

impl fmt::Debug for Embedder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.engine.fmt(f)
    }
}
