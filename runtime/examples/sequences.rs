//! Answers several questions at once: `cargo run --release --example sequences -- MODEL QUESTION...`.

use quernel::{
    ChatOptions, ContextOptions, Decoder, GenerateOptions, ImportOptions, Message, Model, resolve_model,
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [name, questions @ ..] = &arguments[..] else {
        return Err("usage: sequences MODEL QUESTION...".into());
    };

    let model = Model::open(resolve_model(name, &ImportOptions::from_env())?)?;
    let (tokenizer, template) = (model.tokenizer()?, model.chat_template()?);
    let (sizes, options) = (ContextOptions::default().size(1024), GenerateOptions::default().max_tokens(200));

    // Each question has a sequence, for its KV cache, and a decoder, which chooses its tokens.
    let (mut sequences, mut decoders) = (Vec::new(), Vec::new());
    for question in questions {
        let prompt = template.encode(tokenizer, &[Message::user(question)], ChatOptions::default())?;
        let sequence = model.sequence(&sizes)?;
        decoders.push(Decoder::answer(prompt, sequence.capacity(), &options)?);
        sequences.push(sequence);
    }

    let mut workspace = model.workspace(&sizes)?;
    let mut answers = vec![String::new(); questions.len()];
    while decoders.iter().any(|decoder| decoder.stop_reason().is_none()) {
        for (sequence, decoder) in sequences.iter_mut().zip(&mut decoders) {
            if let Some((tokens, wanted)) = decoder.propose(tokenizer) {
                sequence.set_tokens(tokens, wanted)?;
            }
        }
        // One pass over the weights serves them all, whether they are in their prompt or past it.
        workspace.step(&mut sequences, |index, logits| {
            if let Err(error) = logits.and_then(|logits| Ok(decoders[index].accept(logits)?)) {
                eprintln!("{}: {error}", questions[index]);
                decoders[index].cancel();
            }
        });
        for (decoder, answer) in decoders.iter_mut().zip(&mut answers) {
            while let Some(text) = decoder.next_text(tokenizer) {
                answer.push_str(text);
            }
        }
    }
    for (question, answer) in questions.iter().zip(answers) {
        println!("> {question}\n{answer}\n");
    }
    Ok(())
}
