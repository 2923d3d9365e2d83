//! A small model that guesses for a large one.

use std::fmt;

use quernel_base::tokens::common_prefix;
use quernel_engine::{ContextOptions, Error, Sequence, Workspace};
use quernel_text::{Draft, Drafter, Guess, check_draft_vocabulary};

use crate::model::Model;

/// When it starts afresh on a long text it takes only so many tokens, which bounds the cost of catching up.
const WINDOW: usize = 256;

/// The first of those are the text's first, on which attention leans.
const HEAD: usize = 4;

/// It does not guess from the end of a text unless it has more of it than this.
const LEAST_VIEW: usize = 32;

/// A speculator has it read no more at once.
const BATCH: usize = 64;

/// A [`Drafter`] that runs a smaller model with the same vocabulary, and has a KV cache of its own.
///
/// ```no_run
/// # use quernel_api as quernel;
/// use quernel::{ContextOptions, DraftModel, LoadOptions, Model, ModelFile, Speculator};
///
/// let (model, sizes) = (Model::open("large.gguf")?, ContextOptions::default());
/// let small = Model::load_on(ModelFile::open("small.gguf")?, &LoadOptions::default(), model.pool())?;
/// let mut context = model.context(&sizes)?;
/// context.set_speculator(Some(Speculator::new(DraftModel::new(&small, &model, &sizes)?)));
/// # Ok::<(), quernel::Error>(())
/// ```
pub struct DraftModel {
    sequence: Sequence,
    workspace: Workspace,
    vocab_size: usize,
    /// The tokens that the sequence should have: the text's, less `skipped` of them after the head.
    view: Vec<u32>,
    skipped: usize,
    has_failed: bool,
    on_failure: Option<Box<dyn FnOnce(Error) + Send + Sync>>,
}

impl DraftModel {
    /// Lets `draft` guess for `target`. Load it [on the target's pool](Model::load_on), or the threads of each
    /// would spin while the other works.
    ///
    /// Its cache is no longer than `options` say, nor than it was trained for. Of a longer text it sees the end.
    ///
    /// # Errors
    /// [`TokenError::OtherVocabulary`](crate::TokenError::OtherVocabulary) if their tokens differ by more than
    /// padding, or as for [`Model::context`].
    pub fn new(draft: &Model, target: &Model, options: &ContextOptions) -> Result<Self, Error> {
        check_draft_vocabulary(draft.tokenizer()?, target.tokenizer()?)?;
        let size = options.size.unwrap_or(target.default_context_size()).min(draft.trained_context());
        let options = options.clone().size(size).batch(options.batch.unwrap_or(BATCH).min(BATCH));
        Ok(Self {
            sequence: draft.sequence(&options)?,
            workspace: draft.workspace(&options)?,
            vocab_size: draft.vocab_size(),
            view: Vec::with_capacity(size),
            skipped: 0,
            has_failed: false,
            on_failure: None,
        })
    }

    /// Calls `tell` if the draft's logits are ever not finite. It then guesses no more, and the reply goes on.
    #[must_use]
    pub fn on_failure(self, tell: impl FnOnce(Error) + Send + Sync + 'static) -> Self {
        Self { on_failure: Some(Box::new(tell)), ..self }
    }

    /// Makes the view that of `tokens`, and drops from the cache what differs from it.
    fn look_at(&mut self, tokens: &[u32], skipped: usize) {
        let (head, rest) = tokens.split_at(tokens.len().min(HEAD).min(self.window() / 2));
        // Any token will do for padding that only the target has.
        let known = |&token: &u32| if (token as usize) < self.vocab_size { token } else { 0 };
        self.view.clear();
        self.view.extend(head.iter().chain(&rest[skipped..]).map(known));
        self.skipped = skipped;
        let common = common_prefix(self.sequence.tokens(), &self.view);
        // The last token is evaluated for its logits.
        self.sequence.rewind(common.min(self.view.len().saturating_sub(1)));
        self.sequence.rewind(self.sequence.cached());
    }

    /// Half of a small cache is left to grow into.
    fn window(&self) -> usize {
        WINDOW.min(self.sequence.capacity().div_ceil(2))
    }

    /// Evaluates `count` more tokens of the view, and returns the logits that follow them.
    fn evaluate(&mut self, count: usize) -> Option<&[f32]> {
        if count == 0 {
            return None;
        }
        let pushed = self.sequence.push(&self.view[self.sequence.cached()..][..count]);
        if let Err(error) = pushed.and_then(|()| self.workspace.evaluate(&mut self.sequence, |_| Ok(()))) {
            self.has_failed = true;
            self.on_failure.take()?(error);
            return None;
        }
        Some(self.workspace.only_logits())
    }
}

impl Drafter for DraftModel {
    fn guess(&mut self, draft: &mut Draft<'_>) -> Option<Guess> {
        let unread = self.unread(draft.tokens());
        draft.choose(self.evaluate(unread)?)
    }

    fn unread(&mut self, tokens: &[u32]) -> usize {
        if self.has_failed {
            return 0;
        }
        let (window, capacity) = (self.window(), self.sequence.capacity());
        // After a rewind, too little may be left of the view.
        let skipped = if tokens.len() > self.skipped + LEAST_VIEW.min(window / 2) { self.skipped } else { 0 };
        let fits = tokens.len() - skipped <= capacity;
        if fits {
            self.look_at(tokens, skipped);
        }
        // The margin keeps a window that is being read from moving on with each new token.
        if !fits || self.view.len() - self.sequence.cached() > WINDOW + WINDOW / 2 {
            self.look_at(tokens, tokens.len() - window);
        }
        self.view.len() - self.sequence.cached()
    }

    fn read(&mut self, tokens: &[u32], count: usize) {
        let unread = self.unread(tokens);
        self.evaluate(count.min(unread));
    }

    fn skip(&mut self, tokens: &[u32], keep: usize) {
        let keep = keep.max(LEAST_VIEW + 1).min(self.window());
        if self.unread(tokens) > keep {
            self.look_at(tokens, tokens.len() - keep);
        }
    }
}

impl fmt::Debug for DraftModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DraftModel")
            .field("sequence", &self.sequence)
            .field("has_failed", &self.has_failed)
            .finish_non_exhaustive()
    }
}
