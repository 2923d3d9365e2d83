//! `logits`, `perplexity` and `bench`.

use std::fs;

use crate::support::{ARCHITECTURES, Desk, fixture, floats, read_json};

#[test]
fn logits_are_those_of_transformers_whatever_the_engine_options() {
    for architecture in ARCHITECTURES {
        let desk = Desk::with(architecture);
        let line = format!("logits m.gguf --ids {}", read_json(&format!("models/{architecture}/ids.json")));
        let ran = desk.run(&line);
        let expected = floats(&fs::read(fixture(&format!("models/{architecture}/logits.f32"))).unwrap());
        let logits = floats(ran.bytes());
        assert_eq!(logits.len(), expected.len());
        let error: f32 = logits.iter().zip(&expected).map(|(ours, theirs)| (ours - theirs).powi(2)).sum();
        let power: f32 = expected.iter().map(|logit| logit * logit).sum();
        assert!((error / power).sqrt() < 0.005, "{architecture}");
        for options in ["-t 1 --batch 1 --isa scalar", "--batch 7 --ctx 99 --residency heap --prepack"] {
            assert!(
                desk.run(&format!("{line} {options}")).bytes() == ran.bytes(),
                "{architecture} {options}"
            );
        }
    }
}

#[test]
fn logits_refuses_what_does_not_fit() {
    let desk = Desk::with("llama");
    desk.run("logits m.gguf --ids 1,285").assert_fails(1, "285");
    desk.run("logits m.gguf --ids 1,2,3 --ctx 2").assert_fails(1, "3 tokens");
}

#[test]
fn perplexity_and_divergence_follow_from_the_logits() {
    let desk = Desk::with("qwen2");
    desk.write("text", "The rain in Spain stays mainly in the plain, 12 days of 31. ".repeat(9));
    desk.run("quantize m.gguf q.gguf Q4_0").text();
    let ids: Vec<usize> = serde_json::from_value(desk.run("tokenize m.gguf -f text").json()).unwrap();
    let log_probabilities = |model, window: &[usize]| -> Vec<Vec<f64>> {
        let logits = floats(desk.run_with("logits", &[model, "--ids", &format!("{window:?}")], b"").bytes());
        let normalize = |row: &[f32]| {
            let total = row.iter().map(|&logit| f64::from(logit).exp()).sum::<f64>().ln();
            row.iter().map(|&logit| f64::from(logit) - total).collect()
        };
        logits.chunks(logits.len() / window.len()).map(normalize).collect()
    };
    let top = |row: &[f64]| (0..row.len()).max_by(|&a, &b| row[a].total_cmp(&row[b]));
    let [mut surprise, mut divergence, mut agreement] = [0.0; 3];
    for window in ids.chunks_exact(140).take(2) {
        let (ours, reference) = (log_probabilities("q.gguf", window), log_probabilities("m.gguf", window));
        for at in 70..139 {
            surprise -= ours[at][window[at + 1]];
            divergence += reference[at].iter().zip(&ours[at]).map(|(p, q)| p.exp() * (p - q)).sum::<f64>();
            agreement += f64::from(top(&ours[at]) == top(&reference[at]));
        }
    }
    let line = "perplexity q.gguf -f text --against m.gguf --ctx 140 --chunks 2";
    let report = desk.run(&format!("{line} --json")).json();
    assert_eq!(report["tokens"], 138);
    let perplexity = (surprise / 138.0).exp();
    for (key, expected) in [
        ("perplexity", perplexity),
        ("kl_divergence", divergence / 138.0),
        ("top_token_agreement", agreement / 138.0),
    ] {
        assert!(
            (report[key].as_f64().unwrap() / expected - 1.0).abs() < 1e-4,
            "{key} of {report}: {expected}"
        );
    }
    assert!(desk.run(line).text().contains(&format!("{:.4}", report["perplexity"].as_f64().unwrap())));
}

#[test]
fn perplexity_refuses_a_short_text_and_a_foreign_reference() {
    let desk = Desk::with("qwen2");
    desk.write("text", "a");
    desk.run("perplexity m.gguf -f text").assert_fails(1, "too few");
    desk.write("text", "Long enough.");
    desk.write("other.gguf", Desk::with("llama").read("m.gguf"));
    desk.run("perplexity m.gguf -f text --against other.gguf").assert_fails(1, "vocabularies");
}

#[test]
fn bench_reports_medians_at_a_depth() {
    for desk in ARCHITECTURES.map(Desk::with) {
        let report = desk.run("bench m.gguf -p 90 -n 50 -d 70 -r 3 --batch 8 --profile --json").json();
        for phase in ["prefill", "decode"] {
            let mut runs: Vec<f64> = serde_json::from_value(report[format!("{phase}_runs")].clone()).unwrap();
            runs.sort_by(f64::total_cmp);
            assert_eq!((runs.len(), report[format!("{phase}_tps")].as_f64()), (3, Some(runs[1])));
            assert!(report[format!("{phase}_profile_us")]["attention"].as_f64() > Some(0.0));
        }
        assert!(["decode_gbps", "read_gbps"].iter().all(|key| report[key].as_f64() > Some(0.0)));
    }
}

#[test]
fn bench_skips_a_phase_of_no_tokens_and_refuses_what_does_not_fit() {
    let desk = Desk::with("llama");
    let report = desk.run("bench m.gguf -p 4 -n 0 -r 1 --json").json();
    assert!(
        report["prefill_tps"].is_f64() && report["decode_tps"].is_null() && report["decode_gbps"].is_null()
    );
    let ran = desk.run("bench m.gguf -p 0 -n 4 -r 2");
    assert!(ran.text().contains("decode") && !ran.text().contains("prefill"));
    desk.run("bench m.gguf -p 8 -n 1 -d 8 --ctx 15").assert_fails(1, "16 tokens");
    desk.run(&format!("bench m.gguf -d {}", usize::MAX)).assert_fails(1, "context size");
}

#[test]
fn bench_decodes_several_sequences_and_counts_the_weights_once_a_step() {
    let desk = Desk::with("gemma4");
    let token_bytes = |sequences: u64| {
        let report =
            desk.run(&format!("bench m.gguf -p 3 -n 4 -d 2 -r 1 --json --sequences {sequences}")).json();
        assert!(report["sequences"] == sequences && report["batch"].as_u64() >= Some(sequences));
        report["decode_gbps"].as_f64().unwrap() * 1e9 / report["decode_tps"].as_f64().unwrap()
    };
    let weights = quernel::Model::open(desk.path().join("m.gguf")).unwrap().weight_bytes() as f64;
    assert_eq!((token_bytes(1) - token_bytes(8)).round(), (weights * 7.0 / 8.0).round());
    desk.run("bench m.gguf --sequences 8 --batch 4").assert_fails(2, "--batch");
    desk.run("bench m.gguf --sequences 0").assert_fails(2, "--sequences");
}
