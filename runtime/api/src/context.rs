//! One sequence with a workspace of its own.

use std::fmt;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use quernel_convert::{AtomicFile, check_output_is_not_input};
use quernel_engine::internal::Bytes;
use quernel_engine::{CacheType, ContextOptions, Error, FileError, Sequence, Workspace};
use quernel_text::Speculator;

use crate::cancel::{AnswerCanceller, Canceller};
use crate::model::Model;

/// Tokens, with their KV cache and the means to extend them.
///
/// A position's logits depend only on the tokens up to it: not on threads, batches, rewinding or the
/// instruction set. After an error the context is still usable, and holds none of the tokens that failed.
pub struct Context {
    model: Model,
    pub(crate) sequence: Sequence,
    workspace: Workspace,
    pub(crate) canceller: Canceller,
    /// Belongs to the answer that starts next.
    pub(crate) next_answer: Option<Canceller>,
    pub(crate) speculator: Option<Speculator>,
}

impl Model {
    /// An empty context. Its memory is reserved now, and taken up as it is used.
    pub fn context(&self, options: &ContextOptions) -> Result<Context, Error> {
        Context::new(self, self.sequence(options)?)
    }
}

impl Context {
    fn new(model: &Model, sequence: Sequence) -> Result<Self, Error> {
        let workspace =
            model.workspace(&ContextOptions::default().size(sequence.capacity()).batch(sequence.batch()))?;
        Ok(Self {
            model: model.clone(),
            sequence,
            workspace,
            canceller: Canceller::default(),
            next_answer: None,
            speculator: None,
        })
    }

    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The tokens so far.
    pub fn tokens(&self) -> &[u32] {
        self.sequence.tokens()
    }

    /// The most tokens that the context can hold.
    pub fn capacity(&self) -> usize {
        self.sequence.capacity()
    }

    /// The most tokens in one step.
    pub fn batch(&self) -> usize {
        self.sequence.batch()
    }

    /// How the context keeps its keys and values.
    pub fn cache_type(&self) -> CacheType {
        self.sequence.cache_type()
    }

    /// How many tokens have gone through the model since the context was made, counting any that went again.
    pub fn evaluated(&self) -> u64 {
        self.sequence.evaluated()
    }

    /// A handle that makes evaluation return [`Error::Cancelled`].
    pub fn canceller(&self) -> Canceller {
        self.canceller.clone()
    }

    /// A handle that stops the next [`answer`](Self::answer), [`complete`](Self::complete) or
    /// [`generate`](Self::generate), its prompt included. However late it is used, it reaches no later one.
    pub fn answer_canceller(&mut self) -> AnswerCanceller {
        AnswerCanceller(self.next_answer.get_or_insert_default().clone())
    }

    /// Lets this speculator guess in every generation that has [`draft`](field@crate::GenerateOptions::draft) on,
    /// and returns the one that it had. [`DraftModel`](crate::DraftModel) has an example.
    pub fn set_speculator(&mut self, speculator: Option<Speculator>) -> Option<Speculator> {
        std::mem::replace(&mut self.speculator, speculator)
    }

    /// Appends `tokens`, and returns the logits for the token that follows them.
    pub fn evaluate(&mut self, tokens: &[u32]) -> Result<&[f32], Error> {
        self.sequence.push(tokens)?;
        self.finish(None, &mut |_| Ok(()))?;
        Ok(self.workspace.only_logits())
    }

    /// Appends `tokens`, and calls `each` with the index of every one and the logits for what follows it.
    pub fn evaluate_each(
        &mut self,
        tokens: &[u32],
        mut each: impl FnMut(usize, &[f32]),
    ) -> Result<(), Error> {
        self.sequence.push_each(tokens)?;
        let mut index = 0;
        self.finish(None, &mut |logits| {
            each(index, logits);
            index += 1;
            Ok(())
        })
    }

    /// Makes `prompt` the context's tokens, evaluating only from the first that differs from those it has.
    ///
    /// It also takes a snapshot, so that coming back to the end of this prompt is cheap for every model.
    pub fn evaluate_prompt(&mut self, prompt: &[u32]) -> Result<&[f32], Error> {
        self.sequence.set_prompt(prompt)?;
        self.finish(None, &mut |_| Ok(()))?;
        Ok(self.workspace.only_logits())
    }

    /// Keeps only the first `len` tokens.
    ///
    /// Sliding windows, convolutions and delta-nets forget old positions. For those, going back over 32 tokens from the
    /// furthest point reached may mean that the next evaluation starts at the snapshot, or at the beginning.
    pub fn rewind(&mut self, len: usize) {
        self.sequence.rewind(len);
    }

    /// A copy that goes its own way, with a canceller of its own and no speculator. Nothing is evaluated again.
    pub fn fork(&self) -> Result<Self, Error> {
        Self::new(&self.model, self.sequence.fork()?)
    }

    /// Writes the tokens and their caches to a state file, with a `note` of the caller's own.
    ///
    /// The file appears only when it is whole, and has the same bytes on every CPU. The model's own file is
    /// never replaced.
    pub fn save(&self, path: impl AsRef<Path>, note: &str) -> Result<(), Error> {
        let path = path.as_ref();
        check_output_is_not_input(path, self.model.file().paths())?;
        let mut file = AtomicFile::create(path)?;
        self.sequence
            .save(note, |bytes| file.write_all(bytes))
            .map_err(|error| FileError::write(path, error))?;
        Ok(file.commit()?)
    }

    /// Takes the tokens and caches of a state file in place of its own, and returns the file's note.
    ///
    /// # Errors
    /// [`Error::State`] if the file is damaged or from another model, and [`Error::ContextFull`] if its tokens do
    /// not fit. The context is as it was then.
    pub fn load(&mut self, path: impl AsRef<Path>) -> Result<String, Error> {
        let state = Bytes::open(path.as_ref()).map_err(|error| match error {
            FileError::Foreign { .. } => Error::State(quernel_engine::StateError::NotState),
            error => error.into(),
        })?;
        self.sequence.load(&state)
    }

    /// Starts afresh, or stops, measuring where the time of evaluation goes. Starting needs a clock.
    pub fn set_profiling(&mut self, enabled: bool) {
        self.workspace.set_profiling(enabled);
    }

    /// The parts of a step, with the time that each has taken. The names are for people, and may change.
    pub fn profile(&self) -> impl Iterator<Item = (&'static str, Duration)> + use<> {
        self.workspace.profile()
    }

    /// Evaluates what the sequence is waiting with, unless the context or this `answer` is cancelled.
    pub(crate) fn finish(
        &mut self,
        answer: Option<&Canceller>,
        each: &mut dyn FnMut(&[f32]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.workspace.evaluate_unless(&|| self.canceller.take_with(answer), &mut self.sequence, each)
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("tokens", &self.tokens().len())
            .field("capacity", &self.capacity())
            .finish_non_exhaustive()
    }
}
