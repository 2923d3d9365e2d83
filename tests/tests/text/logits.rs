//! Bias, penalties and log-probabilities.

use proptest::prelude::*;
use quernel::{Logprobs, Sampler, Sampling, TokenError};

use crate::seeded;

fn choose(sampling: &Sampling, logits: &[f32], history: &[u32]) -> Result<u32, TokenError> {
    Sampler::new(sampling)?.sample(logits, history)
}

#[test]
fn presence_counts_once_and_frequency_each_time() {
    let (logits, history) = ([5.0, 4.0, 2.5], [0, 1, 0, 0, 99]);
    for (presence, frequency, expected) in [(2.0, 0.0, 0), (3.0, 0.0, 2), (0.0, 0.6, 1), (1.0, 0.6, 2)] {
        let sampling = Sampling::greedy().presence_penalty(presence).frequency_penalty(frequency);
        assert_eq!(choose(&sampling, &logits, &history).unwrap(), expected, "{presence} {frequency}");
    }
}

#[test]
fn a_bias_masks_and_hides_no_fault() {
    let biased = |bias: &[(u32, f32)], logits: &[f32]| {
        let sampling = Sampling::greedy().repeat_penalty(1.5).logit_bias(bias.into());
        choose(&sampling, logits, &[0, 1])
    };
    let mask = f32::NEG_INFINITY;
    assert_eq!(biased(&[(0, 2.0)], &[1.0, 2.0]).unwrap(), 0);
    assert!(matches!(biased(&[(0, mask), (1, mask)], &[1.0, 2.0]), Err(TokenError::AllMasked)));
    assert!(matches!(biased(&[(0, mask)], &[mask, 2.0]), Err(TokenError::NonFiniteLogit { token: 0, .. })));
    assert!(matches!(
        biased(&[(2, 1.0)], &[1.0, 2.0]),
        Err(TokenError::BiasOutsideVocabulary { token: 2, .. })
    ));
    assert!(matches!(biased(&[(0, f32::NAN)], &[1.0]), Err(TokenError::InvalidSampling { .. })));
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn masking_is_suppressing(
        logits in prop::collection::vec(-4.0..4.0f32, 200),
        masked in prop::collection::vec(1..200u32, 0..900),
        seed: u64,
    ) {
        let sampling = Sampling::default().temperature(2.0).seed(seed);
        let mut suppressing = Sampler::new(&sampling).unwrap();
        suppressing.suppress(&masked);
        let masking = sampling.logit_bias(masked.iter().map(|&token| (token, f32::NEG_INFINITY)).collect());
        prop_assert_eq!(choose(&masking, &logits, &[]).unwrap(), suppressing.sample(&logits, &[]).unwrap());
    }

    #[test]
    fn log_probabilities_are_the_log_softmax(
        steps in prop::collection::vec(-900..100i16, 1..700),
        top in 0..40usize,
    ) {
        let logits: Vec<f32> = steps.iter().map(|&step| f32::from(step) / 7.0).collect();
        let log_total = logits.iter().map(|&logit| f64::from(logit).exp()).sum::<f64>().ln();
        let mut order: Vec<u32> = (0..logits.len() as u32).collect();
        order.sort_by_key(|&token| -steps[token as usize]);
        order.truncate(top);
        let scores = Logprobs::new(&logits, 0, top);
        prop_assert_eq!(scores.top.iter().map(|&(token, _)| token).collect::<Vec<_>>(), order);
        for (token, logprob) in scores.top.into_iter().chain([(0, scores.logprob)]) {
            let expected = f64::from(logits[token as usize]) - log_total;
            prop_assert!((f64::from(logprob) - expected).abs() < 1e-6 * (1.0 - expected));
        }
    }
}
