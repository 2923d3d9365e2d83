//! Decoders whose sequences share steps.

use quernel::{ContextOptions, Decoder, GenerateOptions, Sampling, StopReason};
use quernel_tests::tokens;

use crate::support::{ARCHITECTURES, context, generate, generate_some, greedy, looping_prompt, model};

/// Long enough to overwrite a convolution's ring.
const SIZE: usize = 150;

#[test]
fn replies_that_share_steps_are_those_of_lone_contexts() {
    for model in ARCHITECTURES.map(model) {
        let tokenizer = model.tokenizer().unwrap();
        let sampled =
            |seed| GenerateOptions::default().sampling(Sampling::default().temperature(1.5).seed(seed));
        let requests = [
            (looping_prompt(&model), greedy(48)),
            (tokens(1, 90), sampled(1).max_tokens(30).stop(["e", "t"])),
            (looping_prompt(&model), greedy(500)),
            (tokens(2, 3), sampled(2).max_tokens(40)),
            (tokens(3, 20), greedy(0)),
        ];
        // Steps of 5 tokens cut guesses in two, and leave sequences out.
        for batch in [5, 64] {
            let sizes = ContextOptions::default().size(SIZE).batch(batch);
            let mut workspace = model.workspace(&sizes).unwrap();
            let mut sequences = requests.each_ref().map(|_| model.sequence(&sizes).unwrap());
            let mut decoders = requests
                .each_ref()
                .map(|(prompt, options)| Decoder::continuation(prompt.clone(), SIZE, options).unwrap());
            let mut texts = requests.each_ref().map(|_| String::new());
            while decoders.iter().any(|decoder| decoder.stop_reason().is_none()) {
                for (sequence, decoder) in sequences.iter_mut().zip(&mut decoders) {
                    if let Some((tokens, wanted)) = decoder.propose(tokenizer) {
                        sequence.set_tokens(tokens, wanted).unwrap();
                    }
                }
                workspace
                    .step(&mut sequences, |index, logits| decoders[index].accept(logits.unwrap()).unwrap());
                for (decoder, text) in decoders.iter_mut().zip(&mut texts) {
                    while let Some(more) = decoder.next_text(tokenizer) {
                        text.push_str(more);
                    }
                }
            }
            for (((prompt, options), decoder), text) in requests.iter().zip(&decoders).zip(texts) {
                let alone = generate(&mut context(&model, SIZE), prompt, options);
                let shared = (text, decoder.tokens(), decoder.stop_reason());
                assert_eq!(
                    shared,
                    (alone.pieces.concat(), &alone.tokens[..], alone.stop_reason),
                    "{model:?}"
                );
            }
            for (sequence, (prompt, _)) in sequences.iter_mut().zip(&requests) {
                sequence.set_prompt(prompt).unwrap();
                assert_eq!(sequence.cached(), prompt.len() - 1, "{model:?} can come back to its prompt");
            }
            assert!(
                decoders[0].counts().accepted > 0 && decoders[4].stop_reason() == Some(StopReason::Length)
            );
        }
    }
}

#[test]
fn a_full_sequence_releases_held_text_and_a_repeated_proposal_counts_once() {
    let model = model("qwen2");
    let (tokenizer, prompt) = (model.tokenizer().unwrap(), looping_prompt(&model));
    let (alone, counts) = generate_some(&mut context(&model, 40), &prompt, &greedy(99), usize::MAX);
    let options = greedy(99).stop([alone.pieces.concat() + " and more"]);

    let sizes = ContextOptions::default().size(40);
    let (mut sequence, mut workspace) = (model.sequence(&sizes).unwrap(), model.workspace(&sizes).unwrap());
    let (mut decoder, mut pieces) = (Decoder::continuation(prompt, 40, &options).unwrap(), Vec::new());
    while decoder.propose(tokenizer).is_some() {
        let (tokens, wanted) = decoder.propose(tokenizer).unwrap();
        sequence.set_tokens(tokens, wanted).unwrap();
        workspace.evaluate(&mut sequence, |logits| Ok(decoder.accept(logits)?)).unwrap();
        pieces.extend(std::iter::from_fn(|| decoder.next_text(tokenizer).map(String::from)));
    }
    assert_eq!((pieces, decoder.stop_reason()), (vec![alone.pieces.concat()], Some(StopReason::ContextFull)));
    assert!(decoder.counts() == counts && counts.drafted > 0);
}
