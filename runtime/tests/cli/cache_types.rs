//! `--cache-type`.

use crate::support::Desk;

#[test]
fn the_type_reaches_the_logits_and_the_reports() {
    let desk = Desk::with("llama");
    let logits = |flags: &str| desk.run(&format!("logits m.gguf --ids 1,2,3,4 {flags}")).bytes().to_vec();
    assert!(logits("--cache-type f16") == logits("") && logits("--cache-type q8") != logits(""));
    assert!(logits("--cache-type Q8 --isa scalar -b 1") == logits("--cache-type q8"));
    desk.run("logits m.gguf --ids 1 --cache-type q4").assert_fails(2, "f16, q8");

    let [f16, q8] =
        ["f16", "q8"].map(|ty| desk.run(&format!("inspect m.gguf --json --cache-type {ty}")).json());
    assert!(q8["cache_type"] == "q8" && q8["cache_bytes"].as_u64() < f16["cache_bytes"].as_u64());
    assert_eq!(desk.run("bench m.gguf -p 2 -n 2 -r 1 --json --cache-type q8").json()["cache_type"], "q8");

    desk.write("text", "The rain in Spain stays mainly in the plain.");
    let [f16, q8] = ["f16", "q8"].map(|ty| {
        let report =
            desk.run(&format!("perplexity m.gguf -f text --against m.gguf --json --cache-type {ty}"));
        report.json()["kl_divergence"].as_f64().unwrap()
    });
    assert!(f16 == 0.0 && q8 > 0.0 && q8 < 0.01, "{q8}");
}

#[test]
fn a_state_of_the_other_type_is_named_and_left_alone() {
    let desk = Desk::with("llama");
    let line = "run m.gguf Why? -n 5 --seed 1 --state s";
    let [first, second] = [(); 2].map(|()| desk.run(&format!("{line} --cache-type q8")));
    assert_eq!(first.text(), second.text());
    let state = desk.read("s");
    desk.run(line).assert_fails(1, "its cache is q8, but the context's is f16; give --cache-type q8");
    assert!(desk.read("s") == state);
    // It is a state of this model, which `/save` may replace.
    desk.run_with("chat m.gguf --cache-type q8", &[], b"/save s\n").text();
    assert!(desk.read("s") != state);
}
