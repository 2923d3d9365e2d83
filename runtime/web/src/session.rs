//! Loading a model and answering with it.

use quernel::{
    ChatOptions, ContextOptions, Decoder, Error, GenerateOptions, LoadOptions, Message, Model, ModelFile,
    Sequence, StopReason, Workspace,
};
use serde_json::{Value, json};

pub type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// A prompt is read this many tokens at a step, so that its progress shows and it can be stopped.
const BATCH: usize = 32;

pub struct Session {
    model: Model,
    sequence: Sequence,
    workspace: Workspace,
    /// How many of the sequence's tokens the next request may reuse. The rest are guesses.
    settled: usize,
    answer: Option<Answer>,
}

enum Answer {
    Reading(Vec<u32>, GenerateOptions),
    Writing(Box<Decoder>),
}

impl Session {
    /// Fails unless the model can chat.
    pub fn open(file: Vec<u8>, prepack: bool) -> Result<Self> {
        let model = Model::load(ModelFile::from_bytes(file)?, &LoadOptions::default().prepack(prepack))?;
        model.tokenizer()?;
        model.chat_template()?;
        let sizes = ContextOptions::default().batch(BATCH);
        let (sequence, workspace) = (model.sequence(&sizes)?, model.workspace(&sizes)?);
        Ok(Self { model, sequence, workspace, settled: 0, answer: None })
    }

    pub fn describe(&self) -> Value {
        json!({
            "architecture": self.model.architecture(),
            "layers": self.model.layers(),
            "context": self.sequence.capacity(),
            "level": self.model.level().name(),
        })
    }

    /// The next event of the answer, or the first of another if there is a request. An error ends the answer.
    pub fn step(&mut self, request: &[u8]) -> Result<Value> {
        match self.answer.take().filter(|_| request.is_empty()) {
            Some(Answer::Reading(prompt, options)) => self.read(prompt, options),
            Some(Answer::Writing(decoder)) => self.write(decoder),
            None => {
                let (messages, options) = parse(&serde_json::from_slice(request)?)?;
                let (tokenizer, template) = (self.model.tokenizer()?, self.model.chat_template()?);
                self.read(template.encode(tokenizer, &messages, ChatOptions::default())?, options)
            }
        }
    }

    /// Reads a batch past what the sequence has of the prompt. `set_prompt` refuses one that is too long.
    fn read(&mut self, prompt: Vec<u32>, options: GenerateOptions) -> Result<Value> {
        self.sequence.rewind(self.settled);
        let known = self.sequence.tokens().iter().zip(&prompt).take_while(|(old, new)| old == new).count();
        let (end, len, capacity) = (known + BATCH, prompt.len(), self.sequence.capacity());
        if end < len && len <= capacity {
            self.sequence.set_prompt(&prompt[..end])?;
            self.evaluate(|_| Ok(()))?;
            (self.settled, self.answer) = (end, Some(Answer::Reading(prompt, options)));
            return Ok(json!({ "read": end, "prompt": len }));
        }
        let mut decoder = Box::new(Decoder::answer(prompt.clone(), capacity, &options)?);
        self.sequence.set_prompt(&prompt)?;
        self.evaluate(|logits| Ok(decoder.accept(logits)?))?;
        self.write(decoder)
    }

    /// Generates until there is text to show, or the answer ends.
    fn write(&mut self, mut decoder: Box<Decoder>) -> Result<Value> {
        loop {
            let text = decoder.next_text(self.model.tokenizer()?).map(str::to_owned);
            let tokens = decoder.tokens().len();
            self.settled = decoder.counts().prompt + tokens.saturating_sub(1);
            if let Some(text) = text {
                self.answer = Some(Answer::Writing(decoder));
                return Ok(json!({ "text": text, "tokens": tokens }));
            }
            match decoder.stop_reason() {
                Some(StopReason::ContextFull) => return Ok(json!({ "end": "context" })),
                Some(StopReason::Length) => return Ok(json!({ "end": "length" })),
                Some(_) => return Ok(json!({ "end": "model" })),
                None => {}
            }
            if let Some((tokens, wanted)) = decoder.propose(self.model.tokenizer()?) {
                self.sequence.set_tokens(tokens, wanted)?;
                self.evaluate(|logits| Ok(decoder.accept(logits)?))?;
            }
        }
    }

    /// Gives `each` the logits that the sequence is waiting for. None follow an error.
    fn evaluate(&mut self, mut each: impl FnMut(&[f32]) -> Result<(), Error>) -> Result<(), Error> {
        let mut outcome = Ok(());
        while self.sequence.is_waiting() {
            self.workspace.step(&mut [&mut self.sequence], |_, logits| outcome = logits.and_then(&mut each));
        }
        outcome
    }
}

fn parse(request: &Value) -> Result<(Vec<Message>, GenerateOptions), &'static str> {
    let message = |turn: &Value| match (turn["role"].as_str(), turn["content"].as_str()) {
        (Some("system"), Some(content)) => Ok(Message::system(content)),
        (Some("user"), Some(content)) => Ok(Message::user(content)),
        (Some("assistant"), Some(content)) => Ok(Message::assistant(content)),
        _ => Err("a message needs text as its content, and system, user or assistant as its role"),
    };
    let messages = request["messages"].as_array().ok_or("the messages are not an array")?;
    let mut options = GenerateOptions::default();
    options.max_tokens = request["maxTokens"].as_u64().and_then(|most| most.try_into().ok());
    options.draft = request["draft"].as_bool().unwrap_or(options.draft);
    options.sampling.seed = request["seed"].as_u64();
    if let Some(temperature) = request["temperature"].as_f64() {
        options.sampling.temperature = temperature as f32;
    }
    Ok((messages.iter().map(message).collect::<Result<_, _>>()?, options))
}
