//! Logits against those that transformers computed for the same checkpoints.

use quernel::{LoadOptions, Recipe};
use quernel_tests::{ARCHITECTURES, Parts, checkpoint, context};

/// The RMS of the difference from transformers' logits, relative to their own.
fn error(architecture: &str, recipe: Recipe) -> f32 {
    let read = |name| std::fs::read(checkpoint(architecture).join(name)).unwrap();
    let ids: Vec<u32> = serde_json::from_slice(&read("ids.json")).unwrap();
    let expected: Vec<f32> = bytemuck::pod_collect_to_vec(&read("logits.f32"));
    let model = Parts::of(architecture, recipe).load(&LoadOptions::default()).unwrap();
    let mut actual = Vec::new();
    context(&model, 64, 64).evaluate_each(&ids, |_, logits| actual.extend_from_slice(logits)).unwrap();
    assert_eq!(actual.len(), expected.len());
    let squares: f32 = actual.iter().zip(&expected).map(|(a, b)| (a - b).powi(2)).sum();
    (squares / expected.iter().map(|x| x * x).sum::<f32>()).sqrt()
}

#[test]
fn every_architecture_agrees_with_transformers() {
    for architecture in ARCHITECTURES {
        for (recipe, limit) in
            [(Recipe::F32, 0.002), (Recipe::F16, 0.002), (Recipe::BF16, 0.02), (Recipe::Q8_0, 0.06)]
        {
            let error = error(architecture, recipe);
            assert!(error < limit, "{architecture} as {recipe} is off by {error}");
        }
    }
}
