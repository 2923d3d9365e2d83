//! Log-probabilities, with the same bits on every platform.

use quernel_base::prelude::*;

/// How likely the model found a token, and its likeliest alternatives, as natural logarithms.
///
/// They come from the model's raw logits: no temperature, penalty, bias, hook or constraint changes them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Logprobs {
    /// The token.
    pub token: u32,
    /// Its log-probability.
    pub logprob: f32,
    /// The likeliest tokens at its position, with theirs: the likeliest first, and the lowest id among equals.
    pub top: Vec<(u32, f32)>,
}

impl Logprobs {
    /// Those of `token` and of the `top` likeliest tokens, from a row of finite logits. A token that the row lacks
    /// has minus infinity.
    ///
    /// ```
    /// # use quernel_text as quernel;
    /// let scores = quernel::Logprobs::new(&[3.0, -200.0, 3.0], 2, 1);
    /// assert_eq!(scores.top, [(0, scores.logprob)]);
    /// assert!((scores.logprob.exp() - 0.5).abs() < 1e-6);
    /// ```
    pub fn new(logits: &[f32], token: u32, top: usize) -> Self {
        let mut likeliest = likeliest(logits, top.clamp(1, logits.len().max(1)));
        let highest = likeliest.first().map_or(0.0, |&(_, logit)| logit);
        let log_total = libm::log(total_weight(logits, highest));
        let of_logit = |logit: f32| (f64::from(logit) - f64::from(highest) - log_total) as f32;
        likeliest.truncate(top);
        Self {
            token,
            logprob: logits.get(token as usize).copied().map_or(f32::NEG_INFINITY, of_logit),
            top: likeliest.iter().map(|&(token, logit)| (token, of_logit(logit))).collect(),
        }
    }
}

/// Logits that are tested at once, and the lanes of a sum. The lanes fix its order, whatever the vectors' width.
const LANES: usize = 32;

/// Logits that are summed as f32, before their sum joins the total as f64.
const BLOCK: usize = 8 * LANES;

/// The `count` highest logits with their tokens, in order.
fn likeliest(logits: &[f32], count: usize) -> Vec<(u32, f32)> {
    let order = |a: &(u32, f32), b: &(u32, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    let (mut kept, mut floor) = (Vec::with_capacity(2 * count + LANES), f32::NEG_INFINITY);
    for (first, chunk) in (0..).step_by(LANES).zip(logits.chunks(LANES)) {
        // With no early exit, this vectorises.
        if chunk.iter().fold(false, |any, &logit| any | (logit > floor)) {
            // Adding zero makes the two zeros one.
            kept.extend((first..).zip(chunk).filter(|&(_, &it)| it > floor).map(|(id, it)| (id, it + 0.0)));
            if kept.len() >= 2 * count {
                floor = kept.select_nth_unstable_by(count - 1, order).1.1;
                kept.truncate(count);
            }
        }
    }
    kept.sort_unstable_by(order);
    kept.truncate(count);
    kept
}

/// The sum of the probabilities, over that of the likeliest token.
fn total_weight(logits: &[f32], highest: f32) -> f64 {
    let of_block = |block: &[f32]| -> f64 {
        let mut sums = [0.0; LANES];
        for chunk in block.chunks(LANES) {
            for (sum, logit) in sums.iter_mut().zip(chunk) {
                *sum += exp_of_gap(logit - highest);
            }
        }
        sums.into_iter().map(f64::from).sum()
    };
    logits.chunks(BLOCK).map(of_block).sum()
}

/// e^x to seven digits, for x of 0 or less; exactly 1 at 0. Unlike libm's it has no branch, so it vectorises.
#[inline(always)]
fn exp_of_gap(gap: f32) -> f32 {
    /// Anything lower adds nothing to a sum of at least 1.
    const LOWEST: f32 = -80.0;
    /// Adding this rounds to a whole number, and leaves that in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    /// ln 2 in two parts, of which the first is short enough to multiply exactly.
    const LN_2: [f32; 2] = [355.0 / 512.0, (core::f64::consts::LN_2 - 355.0 / 512.0) as f32];
    let x = if gap > LOWEST { gap } else { LOWEST };
    let shifted = x * core::f32::consts::LOG2_E + ROUNDER;
    let whole = shifted - ROUNDER;
    let r = x - whole * LN_2[0] - whole * LN_2[1];
    let tail = 1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0)));
    (1.0 + r * (1.0 + r * (0.5 + r * tail))) * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}
