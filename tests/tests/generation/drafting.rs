//! Drafting changes nothing but the speed.

use quernel::{Context, GenerateOptions, Sampler, StopReason, TokenCounts};

use crate::support::{
    ARCHITECTURES, Outcome, context, generate, generate_some, greedy, looping_prompt, model,
};

/// Checks the outcome, and the logits that follow it, against those without drafting.
#[track_caller]
fn compare(
    contexts: &mut [Context; 2],
    prompt: &[u32],
    options: &GenerateOptions,
    most_pieces: usize,
) -> (Outcome, TokenCounts) {
    let [with, without] = contexts;
    let mut plain = options.clone();
    plain.draft = false;
    let (expected, plain_counts) = generate_some(without, prompt, &plain, most_pieces);
    let (outcome, counts) = generate_some(with, prompt, options, most_pieces);
    assert_eq!(outcome, expected, "{} with {options:?}", with.model().architecture());
    assert_eq!(outcome.held, [prompt, &outcome.tokens[..outcome.tokens.len().saturating_sub(1)]].concat());
    assert_eq!(plain_counts.drafted, 0);
    if outcome.held.len() < with.capacity() {
        assert_eq!(with.evaluate(&[7]).unwrap(), without.evaluate(&[7]).unwrap());
    }
    (outcome, counts)
}

#[test]
fn the_tokens_are_those_of_a_plain_loop_greedy_or_sampled() {
    for model in ARCHITECTURES.into_iter().chain(["qwen35moe"]).map(model) {
        let prompt = looping_prompt(&model);
        let (mut sampled_and_accepted, mut rejected) = (0, 0);
        for seed in 0..12 {
            let mut options = greedy(120);
            options.sampling.temperature = seed as f32 * 0.02;
            options.sampling.repeat_penalty = if seed % 4 == 3 { 1.02 } else { 1.0 };
            options.sampling.seed = Some(seed);
            let (outcome, counts) =
                compare(&mut [256; 2].map(|size| context(&model, size)), &prompt, &options, 999);
            sampled_and_accepted += if seed > 0 { counts.accepted } else { 0 };
            rejected += counts.drafted - counts.accepted;

            let (mut plain, mut sampler) = (context(&model, 256), Sampler::new(&options.sampling).unwrap());
            let mut logits = plain.evaluate(&prompt).unwrap().to_vec();
            for token in outcome.tokens {
                assert_eq!(token, sampler.sample(&logits, plain.tokens()).unwrap());
                logits = plain.evaluate(&[token]).unwrap().to_vec();
            }
        }
        assert!(sampled_and_accepted > 0 && rejected > 0, "{}", model.architecture());
    }
}

#[test]
fn every_way_of_stopping_can_fall_inside_a_draft() {
    for model in ARCHITECTURES.map(model) {
        let prompt = looping_prompt(&model);
        let contexts = &mut [256; 2].map(|size| context(&model, size));
        let pieces = generate(&mut contexts[0], &prompt, &greedy(64)).pieces;
        for cut in 0..9 {
            let (outcome, counts) = compare(contexts, &prompt, &greedy(40 + cut), 999);
            assert_eq!((outcome.stop_reason, counts.generated), (Some(StopReason::Length), 40 + cut));

            let kept = pieces.len() - 10 + cut;
            assert_eq!(compare(contexts, &prompt, &greedy(64), kept).0.stop_reason, None);

            let mut options = greedy(64);
            options.stop = vec![pieces[..kept].concat()];
            assert_eq!(
                compare(contexts, &prompt, &options, 999).0.stop_reason,
                Some(StopReason::StopString(0))
            );

            let size = prompt.len() + 40 + cut;
            let (outcome, _) =
                compare(&mut [size; 2].map(|size| context(&model, size)), &prompt, &greedy(99), 999);
            assert_eq!((outcome.stop_reason, outcome.held.len()), (Some(StopReason::ContextFull), size));
        }
    }
}

#[test]
fn a_draft_is_one_batch() {
    let model = model("lfm2");
    let prompt = looping_prompt(&model);
    for batch in [1, 2, 3] {
        let contexts = &mut [batch; 2].map(|batch| quernel_tests::context(&model, 256, batch));
        let (_, counts) = compare(contexts, &prompt, &greedy(48), 999);
        let steps = counts.generated - 1 - counts.accepted;
        assert!(counts.drafted <= steps * (batch - 1) && (counts.drafted > 0) == (batch > 1));
        assert_eq!(contexts[0].evaluated() as usize, prompt.len() + steps + counts.drafted + 1);
    }
}
