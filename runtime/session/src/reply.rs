//! A reply that advances by one step at a call, so that its host can report progress and stop it in between.

use quernel_api::{
    self as api, Event, GenerateOptions, Model, Prompt, Sequence, StopReason, TokenCounts, Workspace,
};
use serde_json::json;

use crate::error::{Error, ErrorKind, Result};
use crate::spare::Spare;

/// The memory in which one reply runs.
pub(crate) struct Room {
    pub sequence: Sequence,
    pub workspace: Workspace,
}

/// A reply under way. Dropping it stops it.
pub struct Reply {
    model: Model,
    prompt: Prompt,
    /// The length at which the prompt's first part ends, until that part is evaluated.
    pause: Option<usize>,
    reply: api::Reply,
    reused: usize,
    /// `None` once it has ended.
    room: Option<Room>,
    spare: Spare<Room>,
}

/// What a call of [`Reply::step`] has brought.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// So many of the prompt's tokens are evaluated, and more are to come.
    Reading {
        /// The tokens that are evaluated.
        read: usize,
        /// All of the prompt's.
        prompt: usize,
    },
    /// Text, reasoning or a tool call.
    Event(Event),
    /// A token that shows nothing yet.
    Nothing,
    /// It is over, for one of the reasons `stop`, `length`, `context` and `cancelled`. Later calls say the same.
    End(&'static str),
}

impl Reply {
    pub(crate) fn start(
        model: &Model,
        prompt: Prompt,
        options: &GenerateOptions,
        mut room: Room,
        spare: Spare<Room>,
    ) -> Result<Self> {
        let mut reply = prompt.reply(room.sequence.capacity(), options)?;
        reply.decoder_mut().limit_to_batch(room.sequence.batch());
        let pause = prompt.start(&mut room.sequence)?;
        let reused = room.sequence.cached();
        Ok(Self { model: model.clone(), prompt, pause, reply, reused, room: Some(room), spare })
    }

    /// Runs the model for at most one step. After an error the reply has ended, as cancelled.
    pub fn step(&mut self) -> Result<Step> {
        if let Some(step) = self.pending()? {
            return Ok(step);
        }
        // A panic may leave the sequence half-written, and so has to take the room with it.
        let lost = || Error::new(ErrorKind::Internal, "the reply has met a bug in quernel");
        let mut room = self.room.take().ok_or_else(lost)?;
        let outcome = self.evaluate(&mut room);
        let (read, prompt) = (room.sequence.cached(), self.prompt.tokens().len());
        self.room = Some(room);
        outcome.inspect_err(|_| self.cancel())?;
        Ok(self.pending()?.unwrap_or(if read < prompt {
            Step::Reading { read, prompt }
        } else {
            Step::Nothing
        }))
    }

    /// Ends it. What was generated already is still handed out.
    pub fn cancel(&mut self) {
        self.reply.decoder_mut().cancel();
    }

    /// How many tokens were in the prompt, reused and generated so far.
    pub fn counts(&self) -> TokenCounts {
        let mut counts = self.reply.decoder().counts();
        counts.reused = self.reused;
        counts
    }

    /// What can be handed out without a step.
    fn pending(&mut self) -> Result<Option<Step>> {
        if let Some(event) = self.reply.next_event(self.model.tokenizer()?) {
            return Ok(Some(Step::Event(event)));
        }
        let Some(reason) = self.reply.decoder().stop_reason() else { return Ok(None) };
        self.leave_room();
        Ok(Some(Step::End(match reason {
            StopReason::Length => "length",
            StopReason::ContextFull => "context",
            StopReason::Cancelled => "cancelled",
            _ => "stop",
        })))
    }

    fn evaluate(&mut self, Room { sequence, workspace }: &mut Room) -> Result<(), api::Error> {
        let decoder = self.reply.decoder_mut();
        if !sequence.is_waiting() {
            if let Some(pause) = self.pause.take() {
                sequence.push(&self.prompt.tokens()[pause..])?;
            } else if let Some((tokens, wanted)) = decoder.propose(self.model.tokenizer()?) {
                sequence.set_tokens(tokens, wanted)?;
            }
        }
        let mut outcome = Ok(());
        workspace.step(&mut [sequence], |_, logits| {
            if outcome.is_ok() {
                outcome = logits.and_then(|logits| match self.pause {
                    Some(_) => Ok(()),
                    None => Ok(decoder.accept(logits)?),
                });
            }
        });
        outcome
    }

    /// Leaves the next reply only the tokens that were chosen and evaluated.
    fn leave_room(&mut self) {
        let TokenCounts { prompt, generated, .. } = self.counts();
        if let Some(mut room) = self.room.take() {
            room.sequence.rewind(room.sequence.cached().min(prompt + generated.saturating_sub(1)));
            self.spare.keep(room);
        }
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        self.leave_room();
    }
}

/// An event's kind, which is `text`, `reasoning` or `tool_call`, and its text. That of a call is a JSON object.
pub fn spell(event: Event) -> (&'static str, String) {
    match event {
        Event::Text(text) => ("text", text),
        Event::Reasoning(text) => ("reasoning", text),
        Event::ToolCall(call) => {
            ("tool_call", json!({"id": call.id, "name": call.name, "arguments": call.arguments}).to_string())
        }
        other => unreachable!("the crates are released together, and this one lacks {other:?}"),
    }
}
