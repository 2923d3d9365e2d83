use proptest::prelude::*;
use quernel::{Sampler, Sampling, TokenError};

use crate::seeded;

/// Seeded options with every step off, but for those that `edit` sets.
fn options(edit: impl FnOnce(&mut Sampling)) -> Sampling {
    let mut options = Sampling::default();
    (options.temperature, options.top_k, options.top_p, options.min_p) = (1.0, 0, 1.0, 0.0);
    options.seed = Some(1_234_567);
    edit(&mut options);
    options
}

fn draw(options: &Sampling, logits: &[f32], history: &[u32], count: usize) -> Vec<u32> {
    let mut sampler = Sampler::new(options).unwrap();
    (0..count).map(|_| sampler.sample(logits, history).unwrap()).collect()
}

/// Each token's probability, computed step by step over all tokens.
fn probabilities(options: &Sampling, logits: &[f32], history: &[u32]) -> Vec<f64> {
    let penalized = |token: usize| match logits[token] {
        logit if !history.iter().rev().take(options.repeat_window).any(|&seen| seen as usize == token) => {
            logit
        }
        logit if logit > 0.0 => logit / options.repeat_penalty,
        logit => logit * options.repeat_penalty,
    };
    let mut weights: Vec<f64> =
        (0..logits.len()).map(|token| f64::from(penalized(token) / options.temperature).exp()).collect();
    let mut order: Vec<usize> = (0..logits.len()).collect();
    order.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
    let top_k = if options.top_k == 0 { logits.len() } else { options.top_k };
    let total: f64 = order.iter().take(top_k).map(|&token| weights[token]).sum();
    let (highest, mut sum) = (weights[order[0]], 0.0);
    for (place, &token) in order.iter().enumerate() {
        let is_kept = place < top_k && sum < f64::from(options.top_p) * total;
        sum += weights[token];
        if !is_kept || weights[token] < f64::from(options.min_p) * highest {
            weights[token] = 0.0;
        }
    }
    let total: f64 = weights.iter().sum();
    weights.iter().map(|weight| weight / total).collect()
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn tokens_follow_the_distribution(
        logits in prop::collection::vec(-12f32..6.0, 1..300),
        history in prop::collection::vec(0..300u32, 0..200),
        temperature in 0.1f32..1.5,
        top_k in prop::sample::select(&[0, 1, 3, 40, 999][..]),
        top_p in prop_oneof![Just(1.0), 0.1f32..1.0],
        min_p in prop_oneof![Just(0.0), 0f32..0.5],
        penalty in prop_oneof![Just(1.0), 0.7f32..2.0],
    ) {
        let options = options(|o| {
            (o.temperature, o.top_k, o.top_p, o.min_p, o.repeat_penalty) = (temperature, top_k, top_p, min_p, penalty);
        });
        let tokens = draw(&options, &logits, &history, 500);
        for (token, probability) in (0..).zip(probabilities(&options, &logits, &history)) {
            let (seen, mean) = (tokens.iter().filter(|&&drawn| drawn == token).count() as f64, 500.0 * probability);
            let slack = if probability == 0.0 { 0.0 } else { 3.0 + 4.0 * mean.sqrt() };
            prop_assert!((seen - mean).abs() <= slack, "token {} came {} times, not {}", token, seen, mean);
        }
    }
}

/// On 1024 equal logits a token is the top ten bits of a random number.
#[test]
fn a_seed_gives_the_published_outputs_of_splitmix64() {
    let outputs: [u64; 3] = [6_457_827_717_110_365_317, 3_203_168_211_198_807_973, 9_817_491_932_198_370_423];
    assert_eq!(draw(&options(|_| ()), &[0.0; 1024], &[], 3), outputs.map(|bits| (bits >> 54) as u32));
}

#[test]
fn without_a_seed_samplers_differ() {
    let unseeded = || draw(&options(|o| o.seed = None), &[0.0; 1024], &[], 8);
    assert_ne!(unseeded(), unseeded());
}

#[test]
fn each_token_takes_one_random_number_even_when_it_is_certain() {
    let mut sampler = Sampler::new(&options(|_| ())).unwrap();
    sampler.sample(&[1.0], &[]).unwrap();
    sampler.sample(&[f32::MIN, f32::MAX], &[]).unwrap();
    sampler.sample(&[f32::NAN], &[]).unwrap_err();
    assert_eq!(sampler.sample(&[0.0; 1024], &[]).unwrap(), draw(&options(|_| ()), &[0.0; 1024], &[], 3)[2]);
}

#[test]
fn greedy_takes_the_first_of_the_likeliest_after_the_penalty() {
    let mut logits = vec![-1.0; 1000];
    (logits[700], logits[900], logits[999]) = (2.0, 2.0, 1.5);
    let mut greedy = Sampling::greedy();
    assert_eq!(draw(&greedy, &logits, &[700], 1), [700]);
    greedy.repeat_penalty = 2.0;
    assert_eq!(draw(&greedy, &logits, &[900, 700, 700, 5000], 1), [999]);
}

#[test]
fn extreme_options_still_give_the_likeliest_token() {
    for options in [
        options(|o| o.temperature = f32::from_bits(1)),
        options(|o| o.top_p = 0.0),
        options(|o| o.min_p = 1.0),
        options(|o| (o.repeat_penalty, o.repeat_window, o.top_k) = (f32::MAX, usize::MAX, usize::MAX)),
    ] {
        assert_eq!(draw(&options, &[-3.0, 2.0, -2.0], &[0, 2], 20), [1; 20], "{options:?}");
    }
}

#[test]
fn a_logit_that_is_not_finite_is_an_error_wherever_it_is() {
    for options in [Sampling::greedy(), Sampling::default(), options(|o| o.repeat_penalty = 1.5)] {
        let mut sampler = Sampler::new(&options).unwrap();
        for value in [f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
            for place in [0, 500, 999] {
                let mut logits: Vec<f32> = (0..1000).map(|token| -token as f32).collect();
                logits[place as usize] = value;
                let result = sampler.sample(&logits, &[500]);
                assert!(matches!(result, Err(TokenError::NonFiniteLogit { token, .. }) if token == place));
            }
        }
        assert!(matches!(sampler.sample(&[], &[]), Err(TokenError::NoLogits)));
    }
}

#[test]
fn invalid_options_are_named() {
    for (options, expected) in [
        (options(|o| o.temperature = -1.0), "the temperature is -1"),
        (options(|o| o.temperature = f32::INFINITY), "the temperature is inf"),
        (options(|o| o.top_p = 1.5), "the top-p is 1.5"),
        (options(|o| o.min_p = f32::NAN), "the min-p is NaN"),
        (options(|o| o.repeat_penalty = 0.0), "the repeat penalty is 0"),
    ] {
        assert!(Sampler::new(&options).unwrap_err().to_string().starts_with(expected));
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_suppressed_token_is_as_if_it_were_not_there(
        logits in prop::collection::vec(-4.0f32..4.0, 2..200),
        suppressed in prop::collection::vec(1..220u32, 0..100),
        history in prop::collection::vec(0..200u32, 0..20),
        top_k in 0..5usize,
    ) {
        let options = options(|options| (options.top_k, options.top_p, options.repeat_penalty) = (top_k, 0.9, 1.3));
        let mask = |(logit, token): (&f32, u32)| if suppressed.contains(&token) { -1e9 } else { *logit };
        let masked: Vec<f32> = logits.iter().zip(0..).map(mask).collect();
        let mut sampler = Sampler::new(&options).unwrap();
        sampler.suppress(&suppressed);
        let drawn: Vec<u32> = (0..20).map(|_| sampler.sample(&logits, &history).unwrap()).collect();
        prop_assert_eq!(drawn, draw(&options, &masked, &history, 20));
    }
}

#[test]
fn suppressing_every_token_is_an_error() {
    let mut sampler = Sampler::new(&Sampling::greedy()).unwrap();
    sampler.suppress(&[1, 0, 7]);
    assert!(matches!(sampler.sample(&[1.0, 2.0], &[]), Err(TokenError::NoLogits)));
}
