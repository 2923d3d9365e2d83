//! Loading a model for text, with the options that replace its pre-tokenizer and its chat template.

use std::path::{Path, PathBuf};

use quernel::{ChatTemplate, Context, Error, Model, ModelFile, TokenError, Tokenizer, read_text};

use crate::engine::Engine;
use crate::failure::Result;
use crate::output;

#[derive(clap::Args)]
#[command(next_help_heading = "Text")]
pub struct PreTokenizer {
    /// How text is split into words, for a file that names no way or the wrong one, such as llama-bpe
    #[arg(long, value_name = "NAME")]
    pre_tokenizer: Option<String>,
}

impl PreTokenizer {
    pub fn name(&self) -> Option<&str> {
        self.pre_tokenizer.as_deref()
    }

    pub fn tokenizer(&self, file: &ModelFile) -> Result<Tokenizer> {
        Ok(match &self.pre_tokenizer {
            Some(name) => Tokenizer::from_file_with_pre_tokenizer(file, name)?,
            None => Tokenizer::from_file(file)?,
        })
    }

    pub fn apply(&self, model: Model) -> Result<Model> {
        if self.pre_tokenizer.is_none() {
            return Ok(model);
        }
        let tokenizer = self.tokenizer(model.file())?;
        Ok(model.with_tokenizer(tokenizer))
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Text")]
pub struct TextArgs {
    /// A Jinja chat template to use in place of the model's
    #[arg(long, alias = "chat-template-file", value_name = "FILE")]
    template: Option<PathBuf>,
    #[command(flatten)]
    pub pre_tokenizer: PreTokenizer,
}

impl TextArgs {
    /// Loads a model with a context, a tokenizer and, if asked, a chat template.
    pub fn load(&self, engine: &Engine, model: &Path, uses_template: bool) -> Result<Context> {
        let template = self.template.as_deref().map(read_template).transpose()?;
        let model = self.pre_tokenizer.apply(engine.load(model)?)?;
        model.check_is_decoder()?;
        // Making a context maps the weights' pages, which takes about as long as building a tokenizer.
        let context = std::thread::scope(|scope| {
            let _ = std::thread::Builder::new().spawn_scoped(scope, || model.tokenizer());
            let model = if uses_template { for_chat(model.clone(), template)? } else { model.clone() };
            engine.context(&model, None)
        });
        // This finds the work done, unless it failed or there was no thread for it.
        model.tokenizer()?;
        context
    }

    /// Loads an encoder, or a decoder with a chat template.
    pub fn load_any(&self, engine: &Engine, model: &Path) -> Result<Model> {
        let template = self.template.as_deref().map(read_template).transpose()?;
        let model = self.pre_tokenizer.apply(engine.load(model)?)?;
        match model.check_is_decoder() {
            Err(_) if template.is_none() => Ok(model),
            Err(error) => Err(error.into()),
            Ok(()) => for_chat(model, template),
        }
    }
}

fn for_chat(model: Model, template: Option<ChatTemplate>) -> Result<Model> {
    let model = match template {
        Some(template) => model.with_chat_template(template),
        None => with_own_template(model)?,
    };
    model.chat_template()?.check_for_chat()?;
    Ok(model)
}

fn read_template(path: &Path) -> Result<ChatTemplate> {
    Ok(ChatTemplate::new(&read_text(path)?)?)
}

fn with_own_template(model: Model) -> Result<Model> {
    match model.chat_template().map(drop) {
        Err(Error::Token(TokenError::NoTemplate)) => {
            output::warning(
                "the model has no chat template, so ChatML is used; give another with --template, or use \
                 `run --raw` for a model that only continues text",
            );
            Ok(model.with_chat_template(ChatTemplate::chatml()))
        }
        outcome => Ok(outcome.map(|()| model)?),
    }
}
