//! Prompts. One that is far too long is refused before it costs time and memory.

use std::sync::Arc;

use quernel_base::tokens::common_prefix;
use quernel_engine::{Error, Sequence};
use quernel_text::{
    Chat, ChatOptions, GenerateOptions, Message, Reply, ReplyFormat, Role, Tokenizer, tokens_beyond,
};

use crate::cancel::Canceller;
use crate::context::Context;
use crate::model::Model;

/// A snapshot serves for at least this many tokens before it, even from a state file.
const SNAPSHOT_REACH: usize = 8;

/// The tokens to evaluate, and how to read and constrain the reply to them. All that is slow, or can fail for
/// what a chat holds, is done in making it.
#[derive(Clone, Debug)]
pub struct Prompt {
    tokens: Vec<u32>,
    branch_points: Vec<usize>,
    /// How many of the tokens will also start the next turn's prompt, where that matters.
    lasting: Option<usize>,
    format: ReplyFormat,
}

impl Prompt {
    /// These tokens, to be continued as plain text.
    pub fn from_tokens(tokens: Vec<u32>) -> Self {
        Self { tokens, branch_points: Vec::new(), lasting: None, format: ReplyFormat::default() }
    }

    /// The tokens.
    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    /// Ascending lengths at which other prompts are likely to part from this one: where the first question
    /// starts, and where the next turn's prompt will differ.
    ///
    /// There are none for plain text, or unless the model [forgets positions](Model::forgets_positions): any
    /// other can go back to every length.
    pub fn branch_points(&self) -> &[usize] {
        &self.branch_points
    }

    /// Starts a reply, in a sequence that can hold `capacity` tokens. The `options` are those that the prompt was
    /// made with, though they may sample and stop otherwise.
    ///
    /// # Errors
    /// If a sampling option is out of its range.
    pub fn reply(&self, capacity: usize, options: &GenerateOptions) -> Result<Reply, Error> {
        Ok(Reply::new(&self.format, self.tokens.clone(), capacity, options)?)
    }

    /// Makes `sequence` wait with these tokens, or with as many as this returns: once those are evaluated, push
    /// the rest. That puts the snapshot where the next turn's prompt will part from this one, since a model that
    /// forgets old positions could not go back to there from the end.
    #[doc(hidden)]
    pub fn start(&self, sequence: &mut Sequence) -> Result<Option<usize>, Error> {
        sequence.set_prompt(&self.tokens)?;
        let Some(lasting) = self.lasting.filter(|lasting| lasting + SNAPSHOT_REACH < self.tokens.len())
        else {
            return Ok(None);
        };
        let reused = sequence.cached();
        if reused >= lasting + SNAPSHOT_REACH {
            // That place is behind, where an earlier prompt left its snapshot.
            sequence.rewind(reused);
            return sequence.push(&self.tokens[reused..]).map(|()| None);
        }
        let pause = lasting.max(reused + 1);
        sequence.set_prompt(&self.tokens[..pause]).map(|()| Some(pause))
    }

    fn fitting(self, capacity: usize) -> Result<Self, Error> {
        let needed = self.tokens.len();
        if needed > capacity { Err(Error::ContextFull { needed, capacity }) } else { Ok(self) }
    }
}

impl Model {
    /// The prompt for the assistant's turn, in a sequence that can hold `capacity` tokens.
    ///
    /// # Errors
    /// If the chat is not valid or does not fit, the template fails on it or leaves out a part of it, or its tools
    /// cannot be enforced as it asks.
    pub fn chat_prompt(
        &self,
        chat: &Chat,
        capacity: usize,
        options: &GenerateOptions,
    ) -> Result<Prompt, Error> {
        let prompter = Prompter { model: self, capacity, options, is_cancelled: Arc::new(|| false) };
        let mut prompt = prompter.prompt(chat)?.fitting(capacity)?;
        if let Some(lasting) = prompt.lasting {
            let mut points = vec![prompter.first_question(&prompt.tokens, chat).unwrap_or(0), lasting];
            points.retain(|&point| point > 0);
            points.sort_unstable();
            points.dedup();
            prompt.branch_points = points;
        }
        Ok(prompt)
    }

    /// The prompt that continues plain text, as [`Context::complete`] does.
    ///
    /// # Errors
    /// If it has more than `capacity` tokens, or the model has no usable tokenizer.
    pub fn text_prompt(&self, text: &str, capacity: usize) -> Result<Prompt, Error> {
        Prompt::from_tokens(self.plain_tokens(text, capacity, Tokenizer::encode)?).fitting(capacity)
    }

    fn plain_tokens(&self, text: &str, capacity: usize, encode: Encode) -> Result<Vec<u32>, Error> {
        let tokenizer = self.tokenizer()?;
        check_size([text].into_iter(), capacity, |text| encode(tokenizer, text))?;
        let tokens = encode(tokenizer, text);
        let spelled = tokens.first().copied().filter(|&token| tokenizer.is_control(token));
        Ok(tokenizer.wanted_bos().filter(|&bos| spelled != Some(bos)).into_iter().chain(tokens).collect())
    }
}

type Encode = fn(&Tokenizer, &str) -> Vec<u32>;

impl Context {
    /// What [`answer`](Self::answer) would evaluate. A cancellation is an error, and is left waiting.
    #[doc(hidden)]
    pub fn chat_prompt(&self, messages: &[Message], options: &GenerateOptions) -> Result<Vec<u32>, Error> {
        self.prompter(options).tokens(&Chat::new(messages))
    }

    /// What [`complete`](Self::complete) would evaluate, if it were to `encode` so.
    #[doc(hidden)]
    pub fn plain_prompt(&self, text: &str, encode: Encode) -> Result<Vec<u32>, Error> {
        self.model().plain_tokens(text, self.capacity(), encode)
    }

    pub(crate) fn prompter<'a>(&'a self, options: &'a GenerateOptions) -> Prompter<'a> {
        let cancellers = [Some(self.canceller.clone()), self.next_answer.clone()];
        let is_cancelled = Arc::new(move || cancellers.iter().flatten().any(Canceller::is_waiting));
        Prompter { model: self.model(), capacity: self.capacity(), options, is_cancelled }
    }
}

/// Makes prompts of chats.
pub(crate) struct Prompter<'a> {
    model: &'a Model,
    capacity: usize,
    options: &'a GenerateOptions,
    is_cancelled: Arc<dyn Fn() -> bool + Send + Sync>,
}

impl Prompter<'_> {
    /// It has no branch points yet.
    pub(crate) fn prompt(&self, chat: &Chat) -> Result<Prompt, Error> {
        let (model, tokens) = (self.model, self.tokens(chat)?);
        let format =
            ReplyFormat::new(model.tokenizer()?, model.chat_template()?, chat, &tokens, self.options)?;
        let lasting = model.forgets_positions().then(|| self.lasting_part(&tokens, chat));
        Ok(Prompt { tokens, branch_points: Vec::new(), lasting, format })
    }

    fn tokens(&self, chat: &Chat) -> Result<Vec<u32>, Error> {
        let (template, tokenizer) = (self.model.chat_template()?, self.model.tokenizer()?);
        // A template may drop most of an earlier answer: its reasoning.
        let written = chat.messages.iter().filter(|turn| turn.role != Role::Assistant);
        check_size(written.map(|turn| &*turn.content), self.capacity, |text| tokenizer.encode(text))?;

        let mut switches = ChatOptions::default();
        switches.thinking = self.options.thinking;
        template
            .encode_chat_unless(tokenizer, chat, switches, self.is_cancelled.clone())?
            .ok_or(Error::Cancelled)
    }

    /// How many tokens of `prompt` will also start that of the next turn. A template may rewrite what was the
    /// latest answer or question.
    fn lasting_part(&self, prompt: &[u32], chat: &Chat) -> usize {
        let mut later = chat.clone().continues_last(false);
        later.messages.extend((!chat.continues_last).then(|| Message::assistant("Yes.")));
        later.messages.push(Message::user("Go on."));
        self.tokens(&later).map_or(prompt.len(), |next| common_prefix(prompt, &next))
    }

    /// How many tokens of `prompt` any chat with the same instructions and tools starts with.
    fn first_question(&self, prompt: &[u32], chat: &Chat) -> Option<usize> {
        let mut other = chat.clone().continues_last(false);
        other.messages.truncate(chat.messages.iter().position(|turn| turn.role == Role::User)?);
        // No question starts with this character.
        other.messages.push(Message::user("\u{f0000}"));
        Some(common_prefix(prompt, &self.tokens(&other).ok()?))
    }
}

fn check_size<'a>(
    texts: impl Iterator<Item = &'a str> + Clone,
    capacity: usize,
    encode: impl Fn(&str) -> Vec<u32>,
) -> Result<(), Error> {
    tokens_beyond(texts, capacity, encode)
        .map_or(Ok(()), |needed| Err(Error::ContextFull { needed, capacity }))
}
