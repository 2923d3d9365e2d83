//! The tokens of a prompt. One that is far too long is refused before it costs time and memory.

use std::sync::Arc;

use quernel_engine::Error;
use quernel_text::{ChatOptions, GenerateOptions, Message, Role, Tokenizer, tokens_beyond};

use crate::cancel::Canceller;
use crate::context::Context;

impl Context {
    /// What [`answer`](Self::answer) would evaluate. A cancellation is an error, and is left waiting.
    #[doc(hidden)]
    pub fn chat_prompt(&self, messages: &[Message], options: &GenerateOptions) -> Result<Vec<u32>, Error> {
        let (template, tokenizer) = (self.model().chat_template()?, self.model().tokenizer()?);
        // A template may drop most of an earlier answer: its reasoning.
        let written = messages.iter().filter(|turn| turn.role != Role::Assistant);
        self.check_size(written.map(|turn| &*turn.content), |text| tokenizer.encode(text))?;

        let mut chat = ChatOptions::default();
        chat.thinking = options.thinking;
        let cancellers = [Some(self.canceller.clone()), self.next_answer.clone()];
        let is_cancelled = Arc::new(move || cancellers.iter().flatten().any(Canceller::is_waiting));
        template.encode_unless(tokenizer, messages, chat, is_cancelled)?.ok_or(Error::Cancelled)
    }

    /// How many tokens of `prompt`, the [`chat_prompt`](Self::chat_prompt) of `messages`, will also start that of
    /// the next turn. A template may rewrite what was the latest answer or question.
    pub(crate) fn lasting_part(
        &self,
        prompt: &[u32],
        messages: &[Message],
        options: &GenerateOptions,
    ) -> usize {
        let later = [messages, &[Message::assistant("Yes."), Message::user("Go on.")]].concat();
        self.chat_prompt(&later, options).map_or(prompt.len(), |next| common_start(prompt, &next))
    }

    /// What [`complete`](Self::complete) would evaluate, if it were to `encode` so.
    #[doc(hidden)]
    pub fn plain_prompt(
        &self,
        text: &str,
        encode: fn(&Tokenizer, &str) -> Vec<u32>,
    ) -> Result<Vec<u32>, Error> {
        let tokenizer = self.model().tokenizer()?;
        self.check_size([text].into_iter(), |text| encode(tokenizer, text))?;
        let tokens = encode(tokenizer, text);
        let spelled = tokens.first().copied().filter(|&token| tokenizer.is_control(token));
        Ok(tokenizer.wanted_bos().filter(|&bos| spelled != Some(bos)).into_iter().chain(tokens).collect())
    }

    fn check_size<'a>(
        &self,
        texts: impl Iterator<Item = &'a str> + Clone,
        encode: impl Fn(&str) -> Vec<u32>,
    ) -> Result<(), Error> {
        let capacity = self.capacity();
        tokens_beyond(texts, capacity, encode)
            .map_or(Ok(()), |needed| Err(Error::ContextFull { needed, capacity }))
    }
}

/// How many tokens both start with.
pub(crate) fn common_start(left: &[u32], right: &[u32]) -> usize {
    left.iter().zip(right).take_while(|(left, right)| left == right).count()
}
