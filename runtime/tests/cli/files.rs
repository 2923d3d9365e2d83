//! `inspect`, `quantize`, `tokenize` and `dump`.

use std::fs;

use quernel::{GgufWriter, Metadata, TensorType};
use serde_json::json;

use crate::support::{Desk, fixture, floats, read_json};

#[test]
fn cq_is_written_inspected_verified_and_dumped() {
    let desk = Desk::with("llama");
    desk.write("text.txt", "The sky is blue because the air scatters the light.");
    desk.run("quantize m.gguf cq.gguf q4_0 --calibrate text.txt").assert_fails(2, "--calibrate");
    desk.run("quantize m.gguf text.txt cq4 --calibrate text.txt").assert_fails(1, "also an input");
    desk.run("quantize m.gguf cq.gguf cq4 --calibrate text.txt").bytes();
    let (report, name) =
        (desk.run("inspect cq.gguf --json --verify --isa scalar").json(), "blk.0.ffn_up.weight");
    let tensor = report["tensors"].as_array().unwrap().iter().find(|tensor| tensor["name"] == name).unwrap();
    assert_eq!((&tensor["type"], &tensor["dims"]), (&json!("CQ4"), &json!([64, 32])));
    assert_eq!(tensor["kernel"], "scalar CQ4 group-64 panels");
    assert_eq!(report["parameters"], desk.run("inspect m.gguf --json").json()["parameters"]);

    let [exact, decoded] =
        ["m", "cq"].map(|stem| floats(desk.run(&format!("dump {stem}.gguf {name}")).bytes()));
    let error: f32 = exact.iter().zip(&decoded).map(|(a, b)| (a - b).powi(2)).sum();
    assert!(exact.len() == decoded.len() && error < 0.015 * exact.iter().map(|a| a * a).sum::<f32>());
    let record = quernel::ModelFile::from_bytes(desk.read("cq.gguf")).unwrap().tensor(name).unwrap().clone();
    desk.write("up.weights", record.data());
    assert_eq!(floats(desk.run("dump up.weights").bytes()), decoded);

    // The norms of the last sixteen rows lead their block.
    desk.poison("cq.gguf", "bad.gguf", name, record.data().len() - 544);
    desk.run("inspect bad.gguf --verify").assert_fails(1, name);
}

#[test]
fn inspect_names_each_kernel_after_the_level() {
    let desk = Desk::with("gemma4");
    desk.run("quantize m.gguf q.gguf q8_0").text();
    // Floats are never prepacked.
    for (options, name) in [
        ("m.gguf", "F16 file-order"),
        ("m.gguf --isa scalar", "F16 file-order"),
        ("m.gguf --prepack", "F16 file-order"),
        ("q.gguf", "Q8_0 file-order"),
        ("q.gguf --prepack", "Q8_0 prepacked"),
    ] {
        let report = desk.run(&format!("inspect --json -t 1 {options}")).json();
        assert_eq!((&report["architecture"], &report["threads"]), (&json!("gemma4"), &json!(1)));
        assert!(!options.contains("scalar") || report["isa"] == "scalar");
        let tensors = report["tensors"].as_array().unwrap();
        let kernel = |name| &tensors.iter().find(|tensor| tensor["name"] == name).unwrap()["kernel"];
        assert_eq!(kernel("blk.0.attn_q.weight"), &format!("{} {name}", report["isa"].as_str().unwrap()));
        assert_eq!(kernel("per_layer_token_embd.weight"), "lookup");
        assert!(tensors.iter().all(|tensor| tensor["kernel"].is_string() && tensor["type"].is_string()));
    }
    let ran = desk.run("inspect m.gguf --tensors --metadata --ctx 100");
    for phrase in ["gemma4", "cache at 100 tokens", "threads", "blk.0.attn_q.weight", "gemma4.block_count"] {
        assert!(ran.text().contains(phrase), "{phrase}");
    }
}

#[test]
fn inspect_describes_files_that_cannot_run() {
    let desk = Desk::with("llama");
    for name in
        ["files/everything.gguf", "files/adapter.gguf", "files/split-00002-of-00003.gguf", "text/qwen2.gguf"]
    {
        let path = fixture(name);
        assert!(desk.run_with("inspect --tensors --metadata", &[&path], b"").text().contains("cannot run"));
        let report = desk.run_with("inspect --json --metadata", &[&path], b"").json();
        assert!(report["runs"] == false && report["problem"].is_string() && report["metadata"].is_object());
    }
}

#[test]
fn strings_from_a_file_cannot_steer_the_terminal() {
    let (desk, hostile) = (Desk::with("llama"), "\u{1b}[2J\u{9b}\u{7f}é");
    let mut metadata = Metadata::new();
    for key in ["general.name", "general.architecture", "tokenizer.ggml.model", hostile] {
        metadata.set(key, hostile);
    }
    let mut writer = GgufWriter::new(Vec::new(), &metadata, [(hostile, TensorType::F32, [1])]).unwrap();
    writer.write_data(&f32::NAN.to_le_bytes()).unwrap();
    desk.write("hostile.gguf", writer.finish().unwrap());
    for options in ["--tensors", "--json"] {
        let ran = desk.run(&format!("inspect hostile.gguf --metadata --verify {options}"));
        ran.assert_fails(1, "not finite");
        let text = String::from_utf8(ran.stdout).unwrap();
        assert!(text.contains("[2J") && !text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
    }
    assert_eq!(desk.run("inspect hostile.gguf --json").json()["name"], hostile);
}

#[test]
fn verify_names_the_block_that_makes_a_run_fail() {
    let desk = Desk::with("llama");
    desk.run("quantize m.gguf q.gguf q8_0").text();
    assert!(desk.run("inspect q.gguf --verify").text().contains("every block is finite"));
    desk.poison("q.gguf", "bad.gguf", "blk.1.ffn_up.weight", (2 * 5 + 1) * TensorType::Q8_0.block_bytes());
    desk.run("run bad.gguf Hi").assert_fails(1, "inspect --verify");
    let ran = desk.run("inspect bad.gguf --verify");
    ran.assert_fails(1, "blk.1.ffn_up.weight");
    assert!(String::from_utf8_lossy(&ran.stdout).contains("blk.1.ffn_up.weight, row 5, block 1 (1 "));
    assert!(!desk.run("inspect bad.gguf").text().contains("finite"));
    desk.run_with("inspect --verify", &[&fixture("files/everything.gguf")], b"").assert_fails(1, "tensor");
}

#[test]
fn quantize_writes_the_type_and_spares_its_input() {
    let desk = Desk::with("llama");
    let ran = desk.run("quantize m.gguf q.gguf q4_0 -t 1");
    assert!(ran.text().is_empty() && ran.stderr.contains("wrote q.gguf"));
    assert_eq!(desk.run("inspect q.gguf --json").json()["types"][0]["type"], "Q4_0");
    let before = desk.read("m.gguf");
    desk.run("quantize m.gguf ./m.gguf Q8_0").assert_fails(1, "m.gguf");
    assert!(desk.read("m.gguf") == before);
}

#[test]
fn tokenize_needs_only_a_vocabulary() {
    let (desk, cases) = (Desk::with("llama"), read_json("text/ids.json"));
    for case in cases.as_array().unwrap().iter().take(4) {
        desk.write("text", case["text"].as_str().unwrap());
        for name in ["sentencepiece", "llama-bpe"] {
            let ran = desk.run_with("tokenize -f text", &[&fixture(&format!("text/{name}.gguf"))], b"");
            assert_eq!(ran.json(), case[name]);
        }
    }
    assert!(desk.run_with("tokenize m.gguf", &[], b"<|eot_id|>").json().as_array().unwrap().len() > 1);
}

#[test]
fn dump_writes_a_tensor_of_any_size_row_by_row() {
    let desk = Desk::with("llama");
    let numbers: Vec<i32> = (-70_000..80_000).collect();
    let mut writer =
        GgufWriter::new(Vec::new(), &Metadata::new(), [("only", TensorType::I32, [1000, 150])]).unwrap();
    writer.write_data(&numbers.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<_>>()).unwrap();
    desk.write("numbers.gguf", writer.finish().unwrap());
    assert!(
        floats(desk.run("dump numbers.gguf").bytes())
            .into_iter()
            .eq(numbers.iter().map(|&number| number as f32))
    );

    desk.run("quantize m.gguf q.gguf Q8_0").text();
    let [exact, rounded] =
        ["m", "q"].map(|name| floats(desk.run(&format!("dump {name}.gguf output.weight")).bytes()));
    let step = exact.iter().copied().map(f32::abs).fold(0.0, f32::max) / 127.0;
    assert!(exact.len() == 64 * 285 && rounded.len() == exact.len() && rounded != exact);
    assert!(exact.iter().zip(rounded).all(|(exact, rounded)| (exact - rounded).abs() <= step));
}

#[test]
fn dump_says_why_there_are_no_values() {
    let desk = Desk::with("llama");
    desk.run("dump m.gguf").assert_fails(1, "name one");
    desk.run("dump m.gguf absent").assert_fails(1, "`absent`");
    desk.write("all.gguf", fs::read(fixture("files/everything.gguf")).unwrap());
    desk.run("dump all.gguf Q8_K").assert_fails(1, "cannot decode");
}
