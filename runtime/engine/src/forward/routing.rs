//! Chooses each token's experts, and sorts the choices by expert.

use quernel_base::error::Error;
use quernel_base::prelude::*;
use quernel_core::work::{Grid, Phase};

use super::buffers::Floats;
use super::workers::Workers;
use crate::model::graph::{Graph, Router, Scoring};
use crate::os::buffer::room_for;

/// The chosen scores are divided by their sum, or by this if that is less, as in llama.cpp.
const LEAST_SUM: f32 = 1.0 / 16384.0;

/// One of a token's experts.
#[derive(Clone, Copy, Default)]
pub(super) struct Choice {
    pub expert: usize,
    pub weight: f32,
    /// Its place in [`Routes::slots`].
    pub slot: usize,
}

/// One expert's work for one token.
#[derive(Clone, Copy, Default)]
pub(super) struct Slot {
    pub expert: usize,
    pub token: usize,
}

pub(super) struct Routes {
    /// A row for each token, for the router's results.
    pub scores: Floats,
    /// Those of one token after another's, each from the best down.
    pub choices: Vec<Choice>,
    /// The same by expert, and then by token.
    pub slots: Vec<Slot>,
    /// How many experts have a slot.
    pub experts_in_use: usize,
    /// For each expert, its next slot.
    next_slots: Vec<usize>,
}

/// NaN where `x` is not finite, so that the fault reaches the logits.
pub(super) fn sigmoid(x: f32) -> f32 {
    if x.is_finite() { 1.0 / (1.0 + libm::expf(-x)) } else { f32::NAN }
}

impl Routes {
    pub fn new(graph: &Graph, batch: usize) -> Result<Self, Error> {
        let experts = graph.largest(|layer| Some(layer.feed_forward.mixture()?.router.weights.rows));
        let slots =
            batch.saturating_mul(graph.largest(|layer| Some(layer.feed_forward.mixture()?.router.chosen)));
        Ok(Self {
            scores: Floats::new(batch, experts)?,
            choices: room_for(slots)?,
            slots: room_for(slots)?,
            experts_in_use: 0,
            next_slots: room_for(experts)?,
        })
    }

    /// Turns so many rows of [`Self::scores`] into choices and slots.
    pub fn choose(&mut self, workers: &mut Workers, router: &Router, tokens: usize) {
        let experts = router.weights.rows;
        self.choices.resize(tokens * router.chosen, Choice::default());
        let rows = (
            Grid::new(&mut self.scores, tokens, experts).by_rows(1),
            Grid::new(&mut self.choices, tokens, router.chosen).by_rows(1),
        );
        let cost = (tokens * experts) as u64 * 128;
        workers.pool.run(
            cost,
            &mut workers.scratch,
            rows.with_grain(4),
            |_, _, (mut scores, mut choices)| {
                scores
                    .rows_mut()
                    .zip(choices.rows_mut())
                    .for_each(|(scores, out)| choose(router, scores, out));
            },
        );

        self.next_slots.clear();
        self.next_slots.resize(experts, 0);
        self.choices.iter().for_each(|choice| self.next_slots[choice.expert] += 1);
        self.experts_in_use = self.next_slots.iter().filter(|&&count| count > 0).count();
        self.next_slots.iter_mut().fold(0, |start, count| start + core::mem::replace(count, start));
        self.slots.resize(self.choices.len(), Slot::default());
        for (index, choice) in self.choices.iter_mut().enumerate() {
            choice.slot = self.next_slots[choice.expert];
            self.next_slots[choice.expert] += 1;
            self.slots[choice.slot] = Slot { expert: choice.expert, token: index / router.chosen };
        }
    }
}

/// Fills `choices` from one token's logits. Of two equal experts, the earlier wins.
fn choose(router: &Router, scores: &mut [f32], choices: &mut [Choice]) {
    let is_sound = scores.iter().chain(router.bias.iter().flatten()).all(|score| score.is_finite());
    match router.scoring {
        Scoring::Sigmoid => scores.iter_mut().for_each(|score| *score = sigmoid(*score)),
        Scoring::Softmax => {
            let best = scores.iter().copied().fold(f32::MIN, f32::max);
            scores.iter_mut().for_each(|score| *score = libm::expf(*score - best));
            let sum: f32 = scores.iter().sum();
            scores.iter_mut().for_each(|score| *score /= sum);
        }
    }
    let merit =
        |expert: usize| router.bias.as_ref().map_or(scores[expert], |bias| scores[expert] + bias[expert]);
    for (expert, &weight) in scores.iter().enumerate() {
        let taken = expert.min(choices.len());
        let worse = choices[..taken].iter().rev().take_while(|it| merit(it.expert) < merit(expert)).count();
        let (place, end) = (taken - worse, choices.len().min(taken + 1));
        if place < end {
            choices[place..end].rotate_right(1);
            choices[place] = Choice { expert, weight, slot: 0 };
        }
    }
    let sum: f32 = choices.iter().map(|choice| choice.weight).sum();
    let factor = if is_sound { router.total / sum.max(LEAST_SUM) } else { f32::NAN };
    choices.iter_mut().for_each(|choice| choice.weight *= factor);
}
