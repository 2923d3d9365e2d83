//! Answers a question: `cargo run --release --example generate -- MODEL QUESTION`.

use std::io::Write;

use quernel::{ContextOptions, GenerateOptions, ImportOptions, Message, Model, resolve_model};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [name, question] = &arguments[..] else { return Err("usage: generate MODEL QUESTION".into()) };

    let model = Model::open(resolve_model(name, &ImportOptions::from_env())?)?;
    let mut context = model.context(&ContextOptions::default())?;
    let mut answer = context.answer(&[Message::user(question)], &GenerateOptions::default())?;
    while let Some(text) = answer.next_text()? {
        print!("{text}");
        std::io::stdout().flush()?;
    }
    println!();
    Ok(())
}
