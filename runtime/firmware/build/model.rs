//! Reads the model, and finds now what would stop it on the board.

use std::collections::BTreeSet;
use std::fs;
use std::path::{self, Path, PathBuf};

use quernel_core::cq;
use quernel_engine::gguf::Gguf;
use quernel_engine::{Error, FileError, LoadOptions, Model, ModelFile, TensorType};
use quernel_text::{ChatOptions, ChatTemplate, Message, Sampling, TokenError, Tokenizer};

use crate::Result;
use crate::answer::Request;

/// The file's absolute path, and its bytes.
pub fn read(path: &Path) -> Result<(PathBuf, &'static [u8])> {
    let failed = |error| format!("QUERNEL_MODEL is {path:?}, which cannot be read: {error}");
    let absolute = path::absolute(path).map_err(failed)?;
    println!("cargo::rerun-if-changed={}", absolute.display());
    let bytes = fs::read(&absolute).map_err(failed)?;
    Ok((absolute, bytes.leak()))
}

/// Refuses a model that this build cannot generate from.
pub fn load(bytes: &'static [u8]) -> Result<Model> {
    let load = || Model::load(ModelFile::from_static(bytes)?, &LoadOptions::default());
    let model = match load() {
        Err(Error::File(error)) if lacks_kernels(&error) => {
            let formats = formats(Gguf::parse(bytes)?);
            return Err(format!("the model needs other kernels; set QUERNEL_FORMATS={formats}").into());
        }
        outcome => outcome?,
    };
    model.check_is_decoder()?;
    if let Err(error) = Sampling::from_file(model.file()) {
        println!("cargo::warning=the model's `general.sampling` keys are not used: {error}");
    }
    Ok(model)
}

fn lacks_kernels(error: &FileError) -> bool {
    match error {
        FileError::TensorTypes { unknown, .. } => unknown.is_empty(),
        FileError::Cq { error, .. } => *error == cq::FileError::LeftOut,
        _ => false,
    }
}

fn formats(gguf: Gguf<'_>) -> String {
    let name = |ty: TensorType| if ty == TensorType::I8 { "cq".into() } else { ty.name().to_lowercase() };
    let names: BTreeSet<String> = gguf.tensors().map(|tensor| name(tensor.ty)).collect();
    Vec::from_iter(names).join(",")
}

/// The request's prompt as a user's message, in the model's chat template.
pub fn render_chat(file: &ModelFile, request: &Request<'_>) -> Result<String> {
    let template = match ChatTemplate::from_file(file) {
        Err(TokenError::NoTemplate) => {
            println!("cargo::warning=the model has no chat template, so ChatML is used; see QUERNEL_RAW");
            ChatTemplate::chatml()
        }
        outcome => outcome?,
    };
    let (tokenizer, messages) = (Tokenizer::from_file(file)?, [Message::user(request.prompt)]);
    let text = template.render(&tokenizer, &messages, ChatOptions::default())?;
    // The board cannot tell the template's text from the user's, which must never become a control token.
    let expected = template.encode(&tokenizer, &messages, ChatOptions::default())?;
    if (Request { prompt: &text, ..*request }).tokens(&tokenizer) != expected {
        return Err("QUERNEL_PROMPT spells one of the model's special tokens; leave that out".into());
    }
    Ok(text)
}
