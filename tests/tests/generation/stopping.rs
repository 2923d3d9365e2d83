//! Why generation stops, and what is left then.

use quernel::{Error, GenerateOptions, StopReason};

use crate::support::{context, edited_model, generate, generate_some, greedy, looping_prompt, model};

#[test]
fn any_end_token_stops_it_and_is_not_shown() {
    let model = model("llama");
    let (tokenizer, mut context) = (model.tokenizer().unwrap(), context(&model, 2048));
    let mut ends = std::collections::BTreeSet::new();
    for seed in 0..12 {
        let mut options = GenerateOptions::default();
        (options.sampling.temperature, options.sampling.top_k, options.sampling.seed) = (50.0, 0, Some(seed));
        let outcome = generate(&mut context, &[1, 2, 3], &options);
        let (&end, text) = outcome.tokens.split_last().unwrap();
        assert_eq!(outcome.stop_reason, Some(StopReason::EndToken(end)));
        assert_eq!(outcome.pieces.concat(), tokenizer.decode(text));
        assert!(outcome.pieces.iter().all(|piece| !piece.is_empty()));
        ends.insert(end);
    }
    assert!(ends.is_superset(&[282, 283].into()), "{ends:?}");
}

#[test]
fn a_stop_string_is_cut_off_and_held_text_is_released_at_the_end() {
    let model = model("qwen2");
    let (prompt, mut context) = (looping_prompt(&model), context(&model, 256));
    let pieces = generate(&mut context, &prompt, &greedy(40)).pieces;
    let (whole, stop) = (pieces.concat(), pieces[3..6].concat());

    let mut options = greedy(40);
    options.stop = vec!["not in the text".into(), stop.clone()];
    let outcome = generate(&mut context, &prompt, &options);
    assert_eq!(outcome.stop_reason, Some(StopReason::StopString(1)));
    assert_eq!(outcome.pieces.concat(), whole[..whole.find(&stop).unwrap()]);

    options.stop = vec![format!("{whole} and more")];
    assert_eq!(generate(&mut context, &prompt, &options).pieces, [whole]);
}

#[test]
fn no_tokens_may_be_asked_for_and_a_prompt_may_fill_the_context() {
    let model = model("llama");
    let prompt = looping_prompt(&model);
    let mut context = context(&model, prompt.len());
    let outcome = generate(&mut context, &prompt, &greedy(0));
    assert_eq!((outcome.stop_reason, outcome.tokens.len()), (Some(StopReason::Length), 0));
    assert_eq!(outcome.held, prompt);
    let outcome = generate(&mut context, &prompt, &greedy(9));
    assert_eq!((outcome.stop_reason, outcome.tokens.len()), (Some(StopReason::ContextFull), 1));
}

#[test]
fn cancelling_stops_one_generation_and_no_more() {
    let model = model("gemma4");
    let (prompt, mut context) = (looping_prompt(&model), context(&model, 256));
    let canceller = context.canceller();
    let whole = generate(&mut context, &prompt, &greedy(48));

    canceller.cancel();
    let outcome = generate(&mut context, &prompt, &greedy(48));
    assert_eq!((outcome.stop_reason, outcome.tokens.len()), (Some(StopReason::Cancelled), 0));

    for pieces in whole.pieces.len() - 9..whole.pieces.len() - 1 {
        let mut generation = context.generate(&prompt, &greedy(48)).unwrap();
        (0..pieces).for_each(|_| assert!(generation.next_text().unwrap().is_some()));
        let generated = generation.counts().generated;
        canceller.cancel();
        generation.remaining_text().unwrap();
        assert_eq!(generation.stop_reason(), Some(StopReason::Cancelled));
        assert_eq!(generation.tokens(), &whole.tokens[..generated]);
    }
    assert_eq!(generate(&mut context, &prompt, &greedy(48)), whole);
}

#[test]
fn damaged_weights_are_an_error_and_not_a_token() {
    let sound = model("llama");
    let prompt = looping_prompt(&sound);
    let tokens = generate(&mut context(&sound, 64), &prompt, &greedy(20)).tokens;
    let poisoned = *tokens.iter().find(|token| !prompt.contains(token)).unwrap();
    let damaged = edited_model("llama", |parts| {
        let (.., dims, bytes) =
            parts.tensors.iter_mut().find(|(name, ..)| name == "token_embd.weight").unwrap();
        bytes[2 * dims[0] * poisoned as usize..][..2].fill(0xff);
    });
    let mut context = context(&damaged, 64);
    let mut generation = context.generate(&prompt, &greedy(20)).unwrap();
    assert!(matches!(generation.remaining_text(), Err(Error::NotFinite)));
    assert!(matches!(generation.next_text(), Err(Error::NotFinite)));
    assert_eq!(generation.tokens().last(), Some(&poisoned));
}

#[test]
fn an_answer_s_canceller_reaches_that_answer_and_no_other() {
    let model = model("llama");
    let (prompt, mut context) = (looping_prompt(&model), context(&model, 256));
    let whole = generate(&mut context, &prompt, &greedy(48));

    let early = context.answer_canceller();
    early.cancel();
    context.evaluate(&[1]).expect("it is not an answer");
    let outcome = generate(&mut context, &prompt, &greedy(48));
    assert_eq!((outcome.stop_reason, outcome.tokens.len()), (Some(StopReason::Cancelled), 0));

    let timely = context.answer_canceller();
    let mut generation = context.generate(&prompt, &greedy(48)).unwrap();
    early.cancel();
    assert_eq!(generation.next_text().unwrap(), Some(&*whole.pieces[0]));
    timely.cancel();
    generation.remaining_text().unwrap();
    assert_eq!(generation.stop_reason(), Some(StopReason::Cancelled));
    drop(generation);

    let refused = context.answer_canceller();
    context.generate(&[], &greedy(48)).unwrap_err();
    [timely, refused].iter().for_each(|late| late.cancel());
    assert_eq!(generate(&mut context, &prompt, &greedy(48)), whole);
}

#[test]
fn a_cancelled_prompt_counts_what_it_kept_as_reused() {
    let mut context = context(&model("llama"), 256);
    context.evaluate(&[1, 2, 3, 4]).unwrap();
    context.canceller().cancel();
    let (outcome, counts) = generate_some(&mut context, &[1, 2, 3, 9, 9], &greedy(8), usize::MAX);
    assert_eq!((outcome.held, counts.prompt, counts.reused), (vec![1, 2, 3], 5, 3));
}
