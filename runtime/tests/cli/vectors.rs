//! `embed` and `rerank`.

use std::fs;

use quernel::{ImportOptions, Recipe, quantize};

use crate::support::{Desk, fixture, floats, read_json, utf16};

/// A desk with `bert.gguf` and `bert-cross.gguf`.
fn desk() -> Desk {
    let desk = Desk::with("qwen3");
    for name in ["bert", "bert-cross"] {
        let folder = desk.path().join(name);
        fs::create_dir(&folder).unwrap();
        for (owner, file) in [(name, "config.json"), (name, "model.safetensors"), ("bert", "tokenizer.json")]
        {
            fs::copy(fixture(&format!("seeded/{owner}/{file}")), folder.join(file)).unwrap();
        }
        quantize(&folder, folder.with_extension("gguf"), Recipe::F32, &ImportOptions::default()).unwrap();
    }
    desk
}

fn numbers(output: &str) -> Vec<f32> {
    output.split(['[', ']', ',', '\n']).filter(|it| !it.is_empty()).map(|it| it.parse().unwrap()).collect()
}

#[test]
fn each_argument_gets_a_line_that_is_near_transformers() {
    let (desk, texts) = (desk(), read_json("seeded/bert/texts.json"));
    let texts: Vec<_> = texts.as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect();
    for (command, name, query) in
        [("embed --no-normalize", "bert", &[][..]), ("rerank", "bert-cross", &texts[..1])]
    {
        let ran = desk.run_with(&format!("{command} {name}:F32 --truncate"), &[query, &texts].concat(), b"");
        assert_eq!(ran.text().lines().count(), texts.len());
        let expected = floats(&fs::read(fixture(&format!("seeded/{name}/results.f32"))).unwrap());
        assert!(numbers(ran.text()).iter().zip(expected).all(|(x, y)| (x - y).abs() < 5e-3), "{name}");
    }
}

#[test]
fn options_choose_the_pooling_and_the_length() {
    let desk = desk();
    let embed = |options: &str| numbers(desk.run(&format!("embed bert.gguf cat {options}")).text());
    let usual = embed("");
    assert!((usual.iter().map(|x| x * x).sum::<f32>() - 1.0).abs() < 1e-5);
    assert_eq!(embed("--pooling mean --no-normalize --normalize"), usual);
    assert!(embed("--pooling cls") != usual && embed("--pooling last") != embed("--pooling cls"));
}

#[test]
fn lines_of_a_file_or_a_pipe_are_texts() {
    // A decoder's tokenizer would show a stray CR or BOM, which BERT's drops.
    let desk = desk();
    for (model, texts) in [("m.gguf", ["é a", " ", "cat"]), ("bert.gguf", ["é a", "", "cat"])] {
        let expected = desk.run_with("embed", &[&[model][..], &texts].concat(), b"");
        let (unix, windows) = (texts.join("\n"), texts.join("\r\n") + "\r\n");
        let marked = format!("\u{feff}{windows}");
        for input in [unix.as_bytes(), format!("{unix}\n").as_bytes(), marked.as_bytes(), &utf16(&windows)] {
            desk.write("texts", input);
            assert_eq!(desk.run(&format!("embed {model} -f texts")).text(), expected.text(), "{input:?}");
            assert_eq!(desk.run_with("embed", &[model], input).text(), expected.text(), "{input:?}");
        }
    }
    assert_eq!(desk.run("embed bert.gguf").text(), "");
    let piped = desk.run_with("rerank bert-cross.gguf cat", &[], b"a\nb");
    assert_eq!(piped.text(), desk.run("rerank bert-cross.gguf cat a b").text());
}

#[test]
fn many_lines_keep_their_order_and_their_numbers() {
    let (desk, lines) = (desk(), "a\nb\nc\n".repeat(100));
    let expected = desk.run("embed bert.gguf a b c").text().repeat(100);
    assert!(desk.run_with("embed bert.gguf", &[], lines.as_bytes()).text() == expected);
    let ran = desk.run_with("embed bert.gguf", &[], (lines.clone() + &"cat ".repeat(159)).as_bytes());
    ran.assert_fails(1, "text 301 has 161 tokens, but at most 160 fit; split it, or pass --truncate");
    desk.run_with("embed m.gguf", &[], (lines + "\n").as_bytes()).assert_fails(1, "text 301 is empty");
    desk.run_with_endless("embed bert.gguf", b"cat ").assert_fails(1, "text 1 is over");
}

#[test]
fn a_model_of_the_wrong_kind_gets_the_right_command() {
    let desk = desk();
    for (line, phrase) in [
        ("chat bert.gguf", "use it with `embed`"),
        ("run bert.gguf cat", "use it with `embed`"),
        ("embed bert-cross.gguf cat", "use it with `rerank`"),
        ("rerank bert.gguf cat cat", "not a cross-encoder"),
    ] {
        desk.run(line).assert_fails(1, phrase);
    }
}
