//! A sequence: tokens, and the caches that the model has made of them.

pub(crate) mod cache;
mod options;
pub(crate) mod recurrence;
mod state;

use core::fmt;
use core::ops::Range;

use quernel_base::error::Error;
use quernel_base::prelude::*;
use quernel_base::tokens::common_prefix;
use quernel_core::CacheType;

use self::cache::Caches;
pub use self::options::ContextOptions;
use crate::model::Model;
use crate::os::buffer::room_for;

/// Tokens, with their KV cache. It owns no thread and no scratch memory, so many can be kept.
///
/// Giving it tokens only checks them and makes it wait. A [`Workspace`](crate::Workspace) evaluates them, with
/// those of other sequences, and hands out the logits that were asked for. A position's logits depend only
/// on the tokens up to it. After an error the sequence is still usable.
pub struct Sequence {
    model: Model,
    capacity: usize,
    /// The most tokens in one step, for which the rings have room.
    batch: usize,
    cache_type: CacheType,
    /// After a deep rewind the caches hold fewer, and the rest are evaluated with the next ones.
    tokens: Vec<u32>,
    pub(crate) caches: Caches,
    request: Option<Request>,
    evaluated: u64,
}

/// What a sequence waits for: its last tokens to be evaluated.
#[derive(Clone, Copy)]
struct Request {
    /// The tokens that stay if it fails.
    kept: usize,
    /// The first position whose logits are wanted.
    first_wanted: usize,
    takes_snapshot: bool,
}

impl Model {
    /// An empty sequence. Its memory is reserved now, and taken up as it is used.
    ///
    /// # Errors
    /// [`Error::Encoder`] for a model that has no logits.
    pub fn sequence(&self, options: &ContextOptions) -> Result<Sequence, Error> {
        self.check_is_decoder()?;
        let (capacity, batch) = self.capacity_and_batch(options)?;
        Sequence::new(self, capacity, batch, options.cache_type)
    }
}

impl Sequence {
    pub(crate) fn new(
        model: &Model,
        capacity: usize,
        batch: usize,
        cache_type: CacheType,
    ) -> Result<Self, Error> {
        let caches = Caches::new(&model.graph().caches_of_type(cache_type), capacity, batch)?;
        let tokens = room_for(capacity)?;
        Ok(Self {
            model: model.clone(),
            capacity,
            batch,
            cache_type,
            tokens,
            caches,
            request: None,
            evaluated: 0,
        })
    }

    /// The tokens so far, with those that are waiting.
    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    /// The most tokens that it can hold.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// The most of its tokens that one step takes.
    pub fn batch(&self) -> usize {
        self.batch
    }

    /// How it keeps its keys and values.
    pub fn cache_type(&self) -> CacheType {
        self.cache_type
    }

    /// How many of its tokens have gone through the model, counting any that went again.
    pub fn evaluated(&self) -> u64 {
        self.evaluated
    }

    /// How many of its tokens are in its caches. The others are evaluated when it next waits.
    pub fn cached(&self) -> usize {
        self.caches.len()
    }

    /// Whether it has tokens for the next step.
    pub fn is_waiting(&self) -> bool {
        self.request.is_some() && self.caches.len() < self.tokens.len()
    }

    /// Appends `tokens`, and asks for the logits of the token that follows them, in place of any that it was
    /// waiting for.
    ///
    /// # Errors
    /// If there are no tokens, one is outside the vocabulary, or they do not fit. Nothing has changed then.
    pub fn push(&mut self, tokens: &[u32]) -> Result<(), Error> {
        self.splice(self.tokens.len(), tokens, 1)
    }

    /// Like [`push`](Self::push), and asks for the logits that follow each of `tokens`.
    pub fn push_each(&mut self, tokens: &[u32]) -> Result<(), Error> {
        self.splice(self.tokens.len(), tokens, tokens.len())
    }

    /// Makes `prompt` its tokens, and asks for the logits that follow. Only what differs from the tokens that it
    /// has will be evaluated.
    ///
    /// It then takes a snapshot, so that coming back to the end of this prompt is cheap for every model.
    ///
    /// # Errors
    /// As for [`push`](Self::push).
    pub fn set_prompt(&mut self, prompt: &[u32]) -> Result<(), Error> {
        self.replace(prompt, 1)?;
        self.request.iter_mut().for_each(|request| request.takes_snapshot = true);
        Ok(())
    }

    /// Like [`set_prompt`](Self::set_prompt), and asks for the logits that follow each of the last `wanted`
    /// tokens. It takes a snapshot only after a prefill: if it has to evaluate more tokens than those.
    ///
    /// # Errors
    /// Also if `wanted` is 0, or more than there are tokens.
    pub fn set_tokens(&mut self, tokens: &[u32], wanted: usize) -> Result<(), Error> {
        self.replace(tokens, wanted)?;
        if let Some(request) = &mut self.request {
            request.takes_snapshot |= self.caches.len() < request.first_wanted;
        }
        Ok(())
    }

    /// Keeps only the first `len` tokens. If that drops any, it no longer waits.
    ///
    /// Sliding windows, convolutions and delta-nets forget old positions. For those, going back over 32 tokens from the
    /// furthest point reached may mean that the next evaluation starts at the snapshot, or at the beginning.
    pub fn rewind(&mut self, len: usize) {
        if len < self.tokens.len() {
            self.tokens.truncate(len);
            self.caches.rewind(len);
            self.request = None;
        }
    }

    /// Stops waiting, and takes back the tokens that it was waiting with.
    pub fn withdraw(&mut self) {
        self.rewind(self.kept_on_failure());
    }

    /// A copy that goes its own way, for the price of copying the part of the cache that is in use.
    pub fn fork(&self) -> Result<Self, Error> {
        Ok(Self { request: self.request, ..self.fork_at(self.tokens.len())? })
    }

    /// A copy of its first `len` tokens that does not wait. It is cheaper than a fork that is rewound.
    pub fn fork_at(&self, len: usize) -> Result<Self, Error> {
        let mut fork = Self::new(&self.model, self.capacity, self.batch, self.cache_type)?;
        fork.tokens.extend(self.tokens.iter().take(len));
        fork.caches.copy_from(&self.caches, len);
        Ok(fork)
    }

    /// How many of the first of `tokens` it could keep in its caches, if those became its own. A model that
    /// [forgets positions](Model::forgets_positions) may keep fewer than the two have in common.
    pub fn reusable(&self, tokens: &[u32]) -> usize {
        self.caches.resumable(common_prefix(&self.tokens, tokens))
    }

    /// The memory that its tokens and caches have taken up so far, in bytes. Rewinding frees none.
    pub fn bytes_used(&self) -> u64 {
        self.caches.bytes_used() + size_of_val(&*self.tokens) as u64
    }

    fn replace(&mut self, tokens: &[u32], wanted: usize) -> Result<(), Error> {
        if !tokens.is_empty() && !(1..=tokens.len()).contains(&wanted) {
            let option = "the number of logits wanted";
            return Err(Error::InvalidOption { option, value: wanted, most: tokens.len() });
        }
        let kept = common_prefix(&self.tokens, tokens).min(tokens.len().saturating_sub(wanted));
        self.splice(kept, &tokens[kept..], wanted)
    }

    /// Puts `tokens` after the first `kept`, and waits for the logits of the last `wanted`.
    fn splice(&mut self, kept: usize, tokens: &[u32], wanted: usize) -> Result<(), Error> {
        self.check(tokens, kept)?;
        let earlier = self.request.filter(|_| self.is_waiting());
        self.rewind(kept);
        self.tokens.extend_from_slice(tokens);
        let (kept, takes_snapshot) =
            earlier.map_or((kept, false), |it| (kept.min(it.kept), it.takes_snapshot));
        self.request = Some(Request { kept, first_wanted: self.tokens.len() - wanted, takes_snapshot });
        Ok(())
    }

    /// Checks that `tokens` can follow the first `after`.
    fn check(&self, tokens: &[u32], after: usize) -> Result<(), Error> {
        let (vocab_size, needed) = (self.model.vocab_size(), after + tokens.len());
        match tokens.iter().find(|&&token| token as usize >= vocab_size) {
            Some(&token) => Err(Error::UnknownToken { token, vocab_size }),
            None if tokens.is_empty() => Err(Error::EmptyInput),
            None if needed > self.capacity => Err(Error::ContextFull { needed, capacity: self.capacity }),
            None => Ok(()),
        }
    }
}

/// A sequence's side of a step.
impl Sequence {
    pub(crate) fn model(&self) -> &Model {
        &self.model
    }

    /// Whether it has LongRoPE's long frequencies. Its capacity decides, so that its keys never need turning again.
    pub(crate) fn is_long(&self) -> bool {
        self.model.graph().longest_short_context.is_some_and(|longest| self.capacity > longest)
    }

    /// How many tokens stay if it is withdrawn.
    pub(crate) fn kept_on_failure(&self) -> usize {
        self.request.map_or(self.tokens.len(), |request| request.kept)
    }

    /// The next positions to evaluate, up to `most`.
    pub(crate) fn next_positions(&self, most: usize) -> Range<usize> {
        self.caches.len()..self.tokens.len().min(self.caches.len() + most.min(self.batch))
    }

    /// How many of the last of `positions` have their logits wanted.
    pub(crate) fn wanted_among(&self, positions: &Range<usize>) -> usize {
        self.request
            .map_or(0, |request| positions.end.saturating_sub(request.first_wanted).min(positions.len()))
    }

    /// Notes that so many positions went through the model.
    pub(crate) fn advance(&mut self, count: usize) {
        self.caches.advance(count);
        self.evaluated += count as u64;
    }

    /// Whether it was withdrawn during the step, and wants no more logits.
    pub(crate) fn is_withdrawn(&self) -> bool {
        self.request.is_none()
    }

    /// Ends the request if all of its logits have been handed out.
    pub(crate) fn end_step(&mut self) {
        if !self.is_waiting() && self.request.take().is_some_and(|request| request.takes_snapshot) {
            self.caches.take_snapshot();
        }
    }
}

impl AsMut<Self> for Sequence {
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}

impl fmt::Debug for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sequence")
            .field("tokens", &self.tokens.len())
            .field("capacity", &self.capacity)
            .finish_non_exhaustive()
    }
}
