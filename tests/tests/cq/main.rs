//! CQ in whole models: quantizing, the container, Cactus bundles, and products on the pool.

mod bundles;
mod container;
#[path = "../../../core/tests/kernels/cq_files.rs"]
mod cq_files;
mod quantizing;
#[allow(dead_code)]
#[path = "../../../core/tests/kernels/random.rs"]
mod random;

use std::fmt::Display;

use quernel::{LoadOptions, Model, ModelFile, PoolOptions, Residency};
use quernel_core::{Cpu, Level};
use quernel_tests::{bits, context, tokens};

fn logits(model: &Model, batch: usize) -> Vec<f32> {
    let mut all = Vec::new();
    context(model, 64, batch)
        .evaluate_each(&tokens(1, 21), |_, logits| all.extend_from_slice(logits))
        .unwrap();
    all
}

fn load(file: &ModelFile) -> Model {
    Model::load(file.clone(), &LoadOptions::default()).unwrap()
}

fn threads(count: usize) -> PoolOptions {
    PoolOptions::default().threads(count).oversubscribe(true).work_per_thread(0)
}

/// The logits, which no option may change.
fn same_logits_everywhere(file: &ModelFile) -> Vec<f32> {
    let expected = logits(&load(file), 64);
    let levels = Level::ALL.iter().filter(|&&level| Cpu::new(level).is_some());
    for (turn, &level) in levels.cycle().take(4).enumerate() {
        let mut options = LoadOptions::default();
        (options.level, options.prepack, options.pool) = (Some(level), turn % 2 == 1, threads(1 + turn % 3));
        options.residency = if turn < 2 { Residency::Mapped } else { Residency::Heap };
        let actual = logits(&Model::load(file.clone(), &options).unwrap(), [9, 1, 1, 20][turn]);
        assert!(bits(&actual) == bits(&expected), "{options:?}");
    }
    expected
}

/// The length of the difference over the length of `exact`.
fn relative_error<T: Copy + Into<f64>>(actual: &[f32], exact: &[T]) -> f64 {
    assert_eq!(actual.len(), exact.len());
    let error: f64 = actual.iter().zip(exact).map(|(&a, &e)| (f64::from(a) - e.into()).powi(2)).sum();
    (error / exact.iter().map(|&e| e.into().powi(2)).sum::<f64>()).sqrt()
}

#[track_caller]
fn assert_fails<T>(result: Result<T, impl Display>, phrases: &[&str]) {
    let message = result.err().expect("it should fail").to_string();
    assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{phrases:?} in: {message}");
}
