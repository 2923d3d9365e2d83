//! Perplexity, and how far a model's predictions are from a reference's.

use std::fmt::Write;

use quernel::Context;
use serde_json::{Value, json};

use crate::failure::Result;

/// Positions whose reference logits are held at once.
const STRIDE: usize = 64;

#[derive(Default)]
pub struct Scores {
    surprise: Mean,
    reference_surprise: Mean,
    divergence: Mean,
    agreement: Mean,
}

impl Scores {
    pub fn add_window(
        &mut self,
        window: &[u32],
        context: &mut Context,
        mut reference: Option<&mut Context>,
    ) -> Result {
        let half = window.len() / 2;
        for context in [Some(&mut *context), reference.as_deref_mut()].into_iter().flatten() {
            context.rewind(0);
            context.evaluate(&window[..half])?;
        }
        let mut expected = Vec::new();
        for (inputs, targets) in
            window[half..window.len() - 1].chunks(STRIDE).zip(window[half + 1..].chunks(STRIDE))
        {
            expected.clear();
            if let Some(reference) = &mut reference {
                reference.evaluate_each(inputs, |_, logits| expected.push(Prediction::new(logits)))?;
            }
            context.evaluate_each(inputs, |index, logits| {
                self.add(targets[index] as usize, &Prediction::new(logits), expected.get(index));
            })?;
        }
        Ok(())
    }

    fn add(&mut self, target: usize, predicted: &Prediction, reference: Option<&Prediction>) {
        self.surprise.add(-predicted.log_probability(target));
        if let Some(reference) = reference {
            self.reference_surprise.add(-reference.log_probability(target));
            self.divergence.add(predicted.divergence_from(reference));
            self.agreement.add(f64::from(predicted.top == reference.top));
        }
    }

    pub fn json(&self) -> Value {
        let perplexity = self.surprise.mean().exp();
        let mut object = json!({
            "tokens": self.surprise.count,
            "perplexity": perplexity,
            "perplexity_error": perplexity * self.surprise.error(),
        });
        if self.divergence.count > 0 {
            object["reference_perplexity"] = json!(self.reference_surprise.mean().exp());
            object["kl_divergence"] = json!(self.divergence.mean());
            object["kl_divergence_error"] = json!(self.divergence.error());
            object["top_token_agreement"] = json!(self.agreement.mean());
        }
        object
    }

    pub fn text(&self) -> Result<String> {
        let mut text = String::new();
        let perplexity = self.surprise.mean().exp();
        writeln!(text, "perplexity           {perplexity:.4} +/- {:.4}", perplexity * self.surprise.error())?;
        if self.divergence.count > 0 {
            writeln!(text, "of the reference     {:.4}", self.reference_surprise.mean().exp())?;
            writeln!(
                text,
                "KL divergence        {:.6} +/- {:.6}",
                self.divergence.mean(),
                self.divergence.error()
            )?;
            writeln!(text, "top-token agreement  {:.2}%", 100.0 * self.agreement.mean())?;
        }
        writeln!(text, "tokens scored        {}", self.surprise.count)?;
        Ok(text)
    }
}

/// A distribution over the next token.
struct Prediction {
    logits: Vec<f32>,
    /// The likeliest token.
    top: usize,
    /// The logarithm of the sum of the logits' exponentials.
    log_total: f64,
}

impl Prediction {
    fn new(logits: &[f32]) -> Self {
        let highest = logits.iter().copied().fold(f32::MIN, f32::max);
        let total: f64 = logits.iter().map(|&logit| f64::from((logit - highest).exp())).sum();
        let top = logits.iter().position(|&logit| logit == highest).unwrap_or(0);
        Self { logits: logits.to_vec(), top, log_total: f64::from(highest) + total.ln() }
    }

    fn log_probability(&self, token: usize) -> f64 {
        f64::from(self.logits[token]) - self.log_total
    }

    /// KL(reference || self), in nats.
    fn divergence_from(&self, reference: &Self) -> f64 {
        let term = |token| {
            let expected = reference.log_probability(token);
            f64::from((expected as f32).exp()) * (expected - self.log_probability(token))
        };
        (0..self.logits.len()).map(term).sum()
    }
}

#[derive(Default)]
struct Mean {
    count: usize,
    sum: f64,
    sum_of_squares: f64,
}

impl Mean {
    fn add(&mut self, value: f64) {
        self.count += 1;
        self.sum += value;
        self.sum_of_squares += value * value;
    }

    fn mean(&self) -> f64 {
        self.sum / self.count as f64
    }

    /// The standard error of the mean.
    fn error(&self) -> f64 {
        let variance = self.sum_of_squares / self.count as f64 - self.mean().powi(2);
        (variance.max(0.0) / (self.count - 1).max(1) as f64).sqrt()
    }
}
