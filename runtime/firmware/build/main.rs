//! Prepares on the host what the board cannot: the chat template's text, and the size of the heap.

extern crate alloc;

#[path = "../src/answer.rs"]
#[expect(dead_code, reason = "no forward pass runs here")]
mod answer;
mod board;
mod model;
mod rehearsal;
mod settings;

use std::path::PathBuf;
use std::{env, fs};

use crate::answer::Request;
use crate::board::{Board, Ram};
use crate::settings::Settings;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() {
    if let Err(error) = build() {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}

fn build() -> Result {
    let (settings, board) = (Settings::from_environment()?, Board::of_target()?);
    let (path, bytes) = model::read(&settings.model)?;
    let model = model::load(bytes)?;
    let Settings { is_raw, seed, max_tokens, .. } = settings;
    let mut request = Request { model: bytes, prompt: &settings.prompt, is_chat: !is_raw, seed, max_tokens };
    let chat = request.is_chat.then(|| model::render_chat(model.file(), &request)).transpose()?;
    request.prompt = chat.as_deref().unwrap_or(request.prompt);

    let needed = Ram::with_heap(rehearsal::heap_bytes(&model, &request)?);
    println!("cargo::warning=this model needs {needed}");
    let ram = settings.heap.map_or(needed, Ram::with_heap);
    board.check_fits(bytes.len(), ram, settings.ram)?;

    let out = PathBuf::from(env::var("OUT_DIR")?);
    let Request { prompt, is_chat, .. } = request;
    let source = format!(
        "Request {{ model: include_bytes!({path:?}), prompt: {prompt:?}, is_chat: {is_chat}, seed: {seed}, \
         max_tokens: {max_tokens} }}"
    );
    fs::write(out.join("request.rs"), source)?;
    fs::write(out.join("memory.x"), board.memory_script(ram))?;
    println!("cargo::rustc-link-search={}", out.display());
    println!("cargo::rustc-link-arg=-Tlink.x");
    Ok(())
}
