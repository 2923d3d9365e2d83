//! Loading a model and answering with it.

use quernel::{
    ChatOptions, ContextOptions, Decoder, Error, GenerateOptions, LoadOptions, Message, Model, ModelFile,
    Sampling, Sequence, StopReason, Workspace,
};
use serde_json::{Value, json};

pub type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// A prompt is read this many tokens at a step, so that its progress shows and it can be stopped.
const BATCH: usize = 32;

pub struct Session {
    model: Model,
    sequence: Sequence,
    workspace: Workspace,
    answer: Option<Decoder>,
}

impl Session {
    /// Fails unless the model can chat.
    pub fn open(file: Vec<u8>, prepack: bool) -> Result<Self> {
        let model = Model::load(ModelFile::from_bytes(file)?, &LoadOptions::default().prepack(prepack))?;
        model.tokenizer()?;
        model.chat_template()?.check_for_chat()?;
        let sizes = ContextOptions::default().batch(BATCH);
        let (sequence, workspace) = (model.sequence(&sizes)?, model.workspace(&sizes)?);
        Ok(Self { model, sequence, workspace, answer: None })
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
        let mut decoder = match self.answer.take().filter(|_| request.is_empty()) {
            Some(decoder) => decoder,
            None => self.start(request)?,
        };
        let event = self.advance(&mut decoder)?;
        self.answer = event.get("end").is_none().then_some(decoder);
        Ok(event)
    }

    /// What the sequence holds of earlier turns is not read again.
    fn start(&mut self, request: &[u8]) -> Result<Decoder> {
        let (messages, options) = parse(&serde_json::from_slice(request)?, &self.model)?;
        let prompt =
            self.model.chat_template()?.encode(self.model.tokenizer()?, &messages, ChatOptions::default())?;
        self.sequence.set_prompt(&prompt)?;
        Ok(Decoder::answer(prompt, self.sequence.capacity(), &options)?)
    }

    /// Steps until there is progress or text to show, or the answer ends.
    fn advance(&mut self, decoder: &mut Decoder) -> Result<Value> {
        let tokenizer = self.model.tokenizer()?;
        loop {
            if let Some(text) = decoder.next_text(tokenizer).map(str::to_owned) {
                return Ok(json!({ "text": text, "tokens": decoder.tokens().len() }));
            }
            match decoder.stop_reason() {
                Some(StopReason::ContextFull) => return Ok(json!({ "end": "context" })),
                Some(StopReason::Length) => return Ok(json!({ "end": "length" })),
                Some(_) => return Ok(json!({ "end": "model" })),
                None => {}
            }
            if let Some((tokens, wanted)) = decoder.propose(tokenizer) {
                self.sequence.set_tokens(tokens, wanted)?;
            }
            let mut outcome: Result<(), Error> = Ok(());
            self.workspace.step(&mut [&mut self.sequence], |_, logits| {
                outcome = logits.and_then(|logits| Ok(decoder.accept(logits)?));
            });
            outcome?;
            let (read, prompt) = (self.sequence.cached(), decoder.counts().prompt);
            if read < prompt {
                return Ok(json!({ "read": read, "prompt": prompt }));
            }
        }
    }
}

fn parse(request: &Value, model: &Model) -> Result<(Vec<Message>, GenerateOptions), &'static str> {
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
    options.sampling = Sampling::from_file(model.file()).unwrap_or_default();
    options.sampling.seed = request["seed"].as_u64();
    if let Some(temperature) = request["temperature"].as_f64() {
        options.sampling.temperature = temperature as f32;
    }
    Ok((messages.iter().map(message).collect::<Result<_, _>>()?, options))
}
