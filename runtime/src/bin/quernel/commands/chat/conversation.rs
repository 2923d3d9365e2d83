//! The messages of a chat, and forgetting some of them.

use quernel::{Context, Error, GenerateOptions, Message, Role};

/// A reply should have this fraction of the context, unless `-n` is less.
const REPLY_SHARE: usize = 8;

#[derive(Clone)]
pub struct Conversation {
    /// Instructions, and then turns: a question with its answer.
    pub messages: Vec<Message>,
}

impl Conversation {
    pub fn instructions(&self) -> &[Message] {
        &self.messages[..self.messages.iter().take_while(|message| message.role == Role::System).count()]
    }

    pub fn set_instructions(&mut self, instructions: Vec<Message>) {
        self.messages.splice(..self.instructions().len(), instructions);
    }

    pub fn clear(&mut self) {
        self.messages.truncate(self.instructions().len());
    }

    /// Returns whether there was a turn to forget.
    pub fn forget_last(&mut self) -> bool {
        self.turn_starts().last().map(|start| self.messages.truncate(start)).is_some()
    }

    /// Forgets so many turns, of which there are more.
    pub fn forget_oldest(&mut self, turns: usize) {
        let end = self.turn_starts().nth(turns).unwrap_or(self.messages.len());
        self.messages.drain(self.instructions().len()..end);
    }

    /// How many old turns to forget so that the last question has room for a reply; 0 if that is not needed, or
    /// would not help. They free half of the room, since all that stays has to be evaluated again.
    pub fn excess(&self, context: &Context, options: &GenerateOptions) -> Result<usize, Error> {
        let tokens_without = |turns| {
            let mut shorter = self.clone();
            shorter.forget_oldest(turns);
            match context.chat_prompt(&shorter.messages, options) {
                Err(Error::ContextFull { needed, .. }) => Ok(needed),
                prompt => Ok::<_, Error>(prompt?.len()),
            }
        };
        let capacity = context.capacity();
        let room = capacity - (capacity / REPLY_SHARE).min(options.max_tokens.unwrap_or(usize::MAX));
        let (mut too_few, mut enough) = (0, self.turn_starts().count().saturating_sub(1));
        if enough == 0 || tokens_without(0)? <= room {
            return Ok(0);
        }
        let least = tokens_without(enough)?;
        if least > capacity {
            return Ok(0);
        }
        while too_few + 1 < enough {
            let turns = too_few.midpoint(enough);
            if tokens_without(turns)? <= least.midpoint(room) {
                enough = turns;
            } else {
                too_few = turns;
            }
        }
        Ok(enough)
    }

    fn turn_starts(&self) -> impl Iterator<Item = usize> {
        (0..self.messages.len()).filter(|&index| self.messages[index].role == Role::User)
    }
}
