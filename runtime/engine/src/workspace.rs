//! Steps: sharing one forward pass among the sequences that are waiting.

use core::{fmt, iter};

use quernel_base::error::Error;
use quernel_base::prelude::*;
use quernel_core::ops;

use crate::forward::{LOGIT_ROWS, Observer, Pass, Row, Segment, Sequences};
use crate::model::Model;
use crate::os::buffer::room_for;
use crate::sequence::{ContextOptions, Sequence};

/// Every waiting sequence gets up to so many tokens of a step before any gets more. That is enough for a
/// decoded token with its guesses.
const FIRST_SHARE: usize = 8;

/// Is given the index of a sequence, with a row of its logits or the reason that it failed.
type Receiver<'a> = &'a mut dyn FnMut(usize, Result<&[f32], Error>);

/// The scratch memory of a forward pass. One serves any number of [`Sequence`]s of its model.
///
/// A step reads the weights once for all of them, so several sequences cost little more than one.
pub struct Workspace {
    model: Model,
    batch: usize,
    pass: Pass,
    segments: Vec<Segment>,
    /// The sequence that is served first: the first that the last step had no room for.
    first_served: usize,
}

impl Model {
    /// A workspace for steps of up to [`batch`](ContextOptions::batch) tokens, which is fastest for sequences
    /// of up to [`size`](ContextOptions::size). Its memory is reserved now, and taken up as it is used.
    pub fn workspace(&self, options: &ContextOptions) -> Result<Workspace, Error> {
        self.check_is_decoder()?;
        let (capacity, batch) = self.sizes(options)?;
        let (pass, segments) = (Pass::new(self, capacity, batch)?, room_for(batch)?);
        #[cfg(feature = "std")]
        self.populate();
        Ok(Workspace { model: self.clone(), batch, pass, segments, first_served: 0 })
    }
}

impl Workspace {
    /// The most tokens in one step.
    pub fn batch(&self) -> usize {
        self.batch
    }

    /// Runs one forward pass over the sequences that are [waiting](Sequence::is_waiting), and returns how many
    /// tokens it took. Nothing is allocated.
    ///
    /// Prefill and decode mix freely. A prompt that does not fit in the step goes on waiting, and does not hold
    /// the others up. `each` is given the index of a sequence with each row of logits that it asked for, in
    /// order. They have the bits that it would get alone.
    ///
    /// If a sequence's logits are not finite, or it belongs to another model, `each` is given the error and the
    /// sequence is [withdrawn](Sequence::withdraw). The others are not affected.
    pub fn step<S: AsMut<Sequence>>(
        &mut self,
        mut sequences: &mut [S],
        mut each: impl FnMut(usize, Result<&[f32], Error>),
    ) -> usize {
        self.run(&mut sequences, &mut each)
    }

    /// Steps one sequence for as long as it waits, and gives `each` the rows of logits that it asked for.
    ///
    /// # Errors
    /// The first of the sequence or of `each`. The tokens that it was waiting with are taken back then.
    pub fn evaluate(
        &mut self,
        sequence: &mut Sequence,
        mut each: impl FnMut(&[f32]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.evaluate_unless(&|| false, sequence, &mut each)
    }

    fn run(&mut self, sequences: &mut dyn Sequences, each: Receiver<'_>) -> usize {
        let tokens = self.plan(sequences, each);
        if tokens > 0 {
            for Segment { sequence, positions, .. } in &self.segments {
                let sequence = sequences.at(*sequence);
                let (tokens, is_long) = (sequence.tokens(), sequence.is_long());
                let row = |position| Row { token: tokens[position], position, is_long, is_second: false };
                self.pass.inputs.extend(positions.clone().map(row));
            }
            self.pass.forward(self.model.graph(), &self.segments, sequences);
            self.segments.iter().for_each(|it| sequences.at(it.sequence).advance(it.positions.len()));
            self.hand_out_logits(sequences, each);
            self.segments.iter().for_each(|it| sequences.at(it.sequence).end_step());
        }
        tokens
    }

    /// Shares the step among the sequences, and returns the number of tokens in it.
    fn plan(&mut self, sequences: &mut dyn Sequences, each: Receiver<'_>) -> usize {
        self.segments.clear();
        let first = core::mem::take(&mut self.first_served).min(sequences.count());
        let mut room = self.batch;
        for index in (first..sequences.count()).chain(0..first) {
            let sequence = sequences.at(index);
            if !sequence.is_waiting() {
                continue;
            } else if !sequence.model().is(&self.model) {
                sequence.withdraw();
                each(index, Err(Error::OtherModel));
            } else if room == 0 {
                self.first_served = index;
                break;
            } else {
                let positions = sequence.next_positions(room.min(FIRST_SHARE));
                room -= positions.len();
                self.segments.push(Segment { sequence: index, positions, wanted: 0 });
            }
        }
        for segment in &mut self.segments {
            let sequence = sequences.at(segment.sequence);
            room += segment.positions.len();
            segment.positions = sequence.next_positions(room);
            segment.wanted = sequence.wanted_among(&segment.positions);
            room -= segment.positions.len();
        }
        self.batch - room
    }

    fn hand_out_logits(&mut self, sequences: &mut dyn Sequences, each: Receiver<'_>) {
        let rows: usize = self.segments.iter().map(|segment| segment.wanted).sum();
        let mut owners =
            self.segments.iter().flat_map(|segment| iter::repeat_n(segment.sequence, segment.wanted));
        for first in (0..rows).step_by(LOGIT_ROWS) {
            let logits = self.pass.logits(self.model.graph(), first..rows.min(first + LOGIT_ROWS));
            for (logits, index) in logits.chunks(self.model.vocab_size()).zip(&mut owners) {
                let sequence = sequences.at(index);
                if sequence.is_withdrawn() {
                    continue;
                } else if ops::are_finite(self.model.cpu(), logits) {
                    each(index, Ok(logits));
                } else {
                    sequence.withdraw();
                    each(index, Err(Error::NotFinite));
                }
            }
        }
    }

    /// Starts afresh, or stops, measuring where the time of its steps goes. Starting needs a clock.
    #[cfg(feature = "std")]
    pub fn set_profiling(&mut self, enabled: bool) {
        self.pass.profile = crate::forward::Profile::new(enabled);
    }

    /// The parts of a step, with the time that each has taken. The names are for people, and may change.
    #[cfg(feature = "std")]
    pub fn profile(&self) -> impl Iterator<Item = (&'static str, core::time::Duration)> + use<> {
        self.pass.profile.totals()
    }

    /// Like [`evaluate`](Self::evaluate), and withdraws the sequence if `is_cancelled` before a step.
    #[doc(hidden)]
    pub fn evaluate_unless(
        &mut self,
        is_cancelled: &dyn Fn() -> bool,
        sequence: &mut Sequence,
        each: &mut dyn FnMut(&[f32]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (kept, mut outcome) = (sequence.kept_on_failure(), Ok(()));
        while sequence.is_waiting() && outcome.is_ok() {
            if is_cancelled() {
                outcome = Err(Error::Cancelled);
                break;
            }
            self.step(core::slice::from_mut(sequence), |_, logits| {
                if outcome.is_ok() {
                    outcome = logits.and_then(&mut *each);
                }
            });
        }
        outcome.inspect_err(|_| sequence.rewind(kept))
    }

    /// The logits of a step that handed out a single row.
    #[doc(hidden)]
    pub fn only_logits(&self) -> &[f32] {
        &self.pass.latest_logits()[..self.model.vocab_size()]
    }

    /// From now on, shows `observer` the input of every product.
    #[doc(hidden)]
    pub fn observe(&mut self, observer: Observer) {
        self.pass.observe(observer);
    }
}

impl fmt::Debug for Workspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Workspace").field("batch", &self.batch).finish_non_exhaustive()
    }
}
