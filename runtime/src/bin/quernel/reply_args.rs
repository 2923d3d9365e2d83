//! The options of generation, which `run` and `chat` share.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use quernel::{Constraint, GenerateOptions, Message, Model, Sampler, Sampling};

use crate::draft::DraftArgs;
use crate::engine::Engine;
use crate::failure::{Failure, Result, failed};
use crate::input::{DASH, Input};
use crate::output;

/// Keys that ask for ways of sampling that we lack, unless they are 0.
const OTHER_SAMPLERS: [&str; 2] = ["general.sampling.mirostat", "general.sampling.xtc_probability"];

#[derive(clap::Args)]
#[command(next_help_heading = "Generation")]
pub struct ReplyArgs {
    /// Instructions that come before the conversation
    #[arg(long, alias = "system-prompt", value_name = "TEXT")]
    system: Option<String>,
    /// The most tokens in a reply [default: until the model ends]
    #[arg(short = 'n', long, aliases = ["predict", "n-predict"], value_name = "N")]
    #[arg(allow_negative_numbers = true, value_parser = or_unset::<usize>)]
    max_tokens: Option<OrUnset<usize>>,
    /// End the reply before this text; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    stop: Vec<String>,
    #[arg(long, visible_alias = "temperature", value_name = "X")]
    #[arg(help = help("Temperature; 0 is greedy", Sampling::default().temperature))]
    temp: Option<f32>,
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = or_unset::<usize>)]
    #[arg(help = help("Keep this many of the likeliest tokens; 0 keeps all", Sampling::default().top_k))]
    top_k: Option<OrUnset<usize>>,
    #[arg(long, value_name = "X")]
    #[arg(help = help("Keep the fewest tokens whose probabilities reach this sum", Sampling::default().top_p))]
    top_p: Option<f32>,
    #[arg(long, value_name = "X")]
    #[arg(help = help("Drop tokens less likely than this fraction of the likeliest", Sampling::default().min_p))]
    min_p: Option<f32>,
    #[arg(long, value_name = "X")]
    #[arg(help = help("Penalize recent tokens; 1 is off", Sampling::default().repeat_penalty))]
    repeat_penalty: Option<f32>,
    /// Take this from the logit of each token that the reply has already [default: 0]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    presence_penalty: Option<f32>,
    /// Take this from a token's logit for each time that the reply has it [default: 0]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    frequency_penalty: Option<f32>,
    /// The reply is JSON that fits the JSON schema in this file
    #[arg(long, alias = "json-schema-file", value_name = "FILE")]
    schema: Option<PathBuf>,
    /// The same seed gives the same reply on every machine [default: a fresh one]
    #[arg(short, long, value_name = "N", allow_negative_numbers = true, value_parser = or_unset::<u64>)]
    seed: Option<OrUnset<u64>>,
    /// Ask the model to reason before it answers, if its template has that switch
    #[arg(long, overrides_with = "no_think")]
    think: bool,
    /// Ask the model to answer without reasoning
    #[arg(long)]
    no_think: bool,
    #[command(flatten)]
    pub draft: DraftArgs,
}

/// A file that holds JSON.
pub struct Schema<'a> {
    path: &'a Path,
    text: String,
}

fn help(effect: &str, default: impl Display) -> String {
    format!("{effect} [default: the model's, or {default}]")
}

/// A number, or `None` for llama.cpp's -1.
type OrUnset<T> = Option<T>;

fn or_unset<T: FromStr>(text: &str) -> std::result::Result<OrUnset<T>, T::Err> {
    (text != "-1").then(|| text.parse()).transpose()
}

impl ReplyArgs {
    /// Finds bad usage before the model is loaded, or even downloaded.
    pub fn check(&self, engine: &Engine) -> Result {
        self.draft.check(engine)?;
        let sampler = Sampler::new(&self.sampling(Sampling::default()));
        sampler.map(drop).map_err(|error| Failure::Usage(error.to_string()))
    }

    /// Reads the file of `--schema`, so that a fault in it is found before the model is loaded.
    pub fn read_schema(&self, input: &Input) -> Result<Option<Schema<'_>>> {
        let Some(path) = self.schema.as_deref() else { return Ok(None) };
        if path == DASH {
            return Err(Failure::Usage("--schema needs a file; standard input is for the prompt".into()));
        }
        let (mut text, name) = (String::new(), output::shown(path));
        input.open(path)?.read_beyond(Constraint::MAX_BYTES, &mut text)?;
        if text.len() > Constraint::MAX_BYTES {
            return failed(format!("the schema in {name} has more than {} bytes", Constraint::MAX_BYTES));
        }
        match serde_json::from_str::<serde_json::Value>(&text) {
            Ok(_) => Ok(Some(Schema { path, text })),
            Err(error) => failed(format!("the schema in {name} is not JSON: {error}")),
        }
    }

    /// The options for this model, with a warning for each wish that cannot be met.
    pub fn options(&self, model: &Model, schema: Option<Schema<'_>>) -> Result<GenerateOptions> {
        let mut options = GenerateOptions::default();
        options.sampling = self.sampling(recommended_sampling(model));
        options.max_tokens = self.max_tokens.flatten();
        options.stop = self.stop.clone();
        options.thinking = (self.think || self.no_think).then_some(self.think);
        options.draft = self.draft.is_on();
        if let Some(Schema { path, text }) = schema {
            let constraint = Constraint::json_schema(model.tokenizer()?, &text);
            options.constraint =
                Some(constraint.or_else(|error| failed(format!("{}: {error}", output::shown(path))))?);
        }
        if options.thinking.is_some() && !model.chat_template()?.has_thinking_switch(model.tokenizer()?) {
            let flag = if self.think { "--think" } else { "--no-think" };
            output::warning(format!("{flag} has no effect, since the chat template has no such switch"));
        }
        Ok(options)
    }

    fn sampling(&self, mut sampling: Sampling) -> Sampling {
        sampling.temperature = self.temp.unwrap_or(sampling.temperature);
        sampling.top_k = self.top_k.map_or(sampling.top_k, Option::unwrap_or_default);
        sampling.top_p = self.top_p.unwrap_or(sampling.top_p);
        sampling.min_p = self.min_p.unwrap_or(sampling.min_p);
        sampling.repeat_penalty = self.repeat_penalty.unwrap_or(sampling.repeat_penalty);
        sampling.presence_penalty = self.presence_penalty.unwrap_or(sampling.presence_penalty);
        sampling.frequency_penalty = self.frequency_penalty.unwrap_or(sampling.frequency_penalty);
        sampling.seed = self.seed.flatten();
        sampling
    }

    /// A conversation before its first turn.
    pub fn opening(&self) -> Vec<Message> {
        self.system.iter().map(Message::system).collect()
    }
}

pub fn recommended_sampling(model: &Model) -> Sampling {
    for key in OTHER_SAMPLERS {
        if model.file().get(key).and_then(|value| value.as_f32()).is_some_and(|value| value != 0.0) {
            output::warning(format!("the model's `{key}` is not used, since quernel has no such sampler"));
        }
    }
    Sampling::from_file(model.file()).unwrap_or_else(|error| {
        output::warning(format!("the model's `general.sampling` keys are not used: {error}"));
        Sampling::default()
    })
}
