//! The tokens of a prompt. One that is far too long is refused before it costs time and memory.

use std::sync::Arc;

use quernel_engine::Error;
use quernel_text::{
    Chat, ChatOptions, GenerateOptions, Message, Reply, ReplyFormat, Role, Tokenizer, tokens_beyond,
};

use crate::cancel::Canceller;
use crate::context::Context;
use crate::model::Model;

/// The tokens to evaluate, and how to read and constrain the reply to them.
#[derive(Clone, Debug)]
pub struct Prompt {
    tokens: Vec<u32>,
    branch_points: Vec<usize>,
    format: ReplyFormat,
}

impl Prompt {
    /// These tokens, to be continued as plain text.
    pub fn from_tokens(tokens: Vec<u32>) -> Self {
        Self { tokens, branch_points: Vec::new(), format: ReplyFormat::default() }
    }

    /// The tokens.
    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    /// Ascending lengths at which other prompts are likely to part from this one.
    pub fn branch_points(&self) -> &[usize] {
        &self.branch_points
    }

    /// Starts a reply, in a sequence that can hold `capacity` tokens.
    pub fn reply(&self, capacity: usize, options: &GenerateOptions) -> Result<Reply, Error> {
        Ok(self.format.reply(self.tokens.clone(), capacity, options)?)
    }
}

impl Model {
    /// The prompt for the assistant's next turn, in a sequence that can hold `capacity` tokens.
    pub fn chat_prompt(
        &self,
        chat: &Chat,
        capacity: usize,
        options: &GenerateOptions,
    ) -> Result<Prompt, Error> {
        let (format, mut switches) = (ReplyFormat::new(chat)?, ChatOptions::default());
        switches.thinking = options.thinking;
        let tokens = self.chat_template()?.encode(self.tokenizer()?, &chat.messages, switches)?;
        Ok(Prompt { format, ..Prompt::from_tokens(fitting(tokens, capacity)?) })
    }

    /// The prompt that continues plain text, after BOS if the model wants one.
    pub fn text_prompt(&self, text: &str, capacity: usize) -> Result<Prompt, Error> {
        let tokenizer = self.tokenizer()?;
        let tokens = tokenizer.wanted_bos().into_iter().chain(tokenizer.encode(text)).collect();
        fitting(tokens, capacity).map(Prompt::from_tokens)
    }
}

fn fitting(tokens: Vec<u32>, capacity: usize) -> Result<Vec<u32>, Error> {
    match tokens.len() {
        needed if needed > capacity => Err(Error::ContextFull { needed, capacity }),
        _ => Ok(tokens),
    }
}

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
