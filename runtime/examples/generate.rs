//! Answers a question: `cargo run --release --example generate -- MODEL QUESTION [SEED [MAX_TOKENS]]`.

use std::io::Write;

use quernel::{ContextOptions, GenerateOptions, ImportOptions, Message, Model, Sampling, resolve_model};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [name, question, numbers @ ..] = &arguments[..] else {
        return Err("usage: generate MODEL QUESTION [SEED [MAX_TOKENS]]".into());
    };

    let model = Model::open(resolve_model(name, &ImportOptions::from_env())?)?;
    let mut options = GenerateOptions::default().sampling(Sampling::from_file(model.file())?);
    options.sampling.seed = numbers.first().map(|seed| seed.parse()).transpose()?;
    options.max_tokens = numbers.get(1).map(|most| most.parse()).transpose()?;

    let mut context = model.context(&ContextOptions::default())?;
    let mut answer = context.answer(&[Message::user(question)], &options)?;
    while let Some(text) = answer.next_text()? {
        print!("{text}");
        std::io::stdout().flush()?;
    }
    println!();
    Ok(())
}
