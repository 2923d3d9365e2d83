//! Local paths, and the cache of conversions.

use std::fs;
use std::ops::ControlFlow;
use std::sync::Mutex;

use quernel::{Activity, ImportError, ImportProgress, ModelFile, Recipe, quantize, resolve_model};
use quernel_core::TensorType;

use crate::support::{Scratch, assert_fails};

fn type_of(path: &std::path::Path) -> TensorType {
    ModelFile::open(path).unwrap().tensor("blk.0.attn_q.weight").unwrap().ty()
}

#[test]
fn a_checkpoint_is_converted_once_and_again_when_it_changes() {
    let scratch = Scratch::of("qwen2");
    let events = Mutex::new(Vec::new());
    let record = |event: ImportProgress| {
        events.lock().unwrap().push((event.activity, event.done == event.total));
        ControlFlow::Continue(())
    };
    let mut options = scratch.options();
    options.progress = Some(&record);
    let resolve =
        || (resolve_model(&scratch.folder, &options).unwrap(), events.lock().unwrap().drain(..).next_back());

    let (first, last_event) = resolve();
    assert_eq!((type_of(&first), last_event), (TensorType::Q8_0, Some((Activity::Converting, true))));
    assert_eq!(type_of(&scratch.resolve(":f16").unwrap()), TensorType::F16);
    assert_eq!(resolve(), (first.clone(), None));

    scratch.write("chat_template.jinja", "new");
    let (second, _) = resolve();
    assert_eq!(
        ModelFile::open(&second).unwrap().get("tokenizer.chat_template").unwrap().as_str(),
        Some("new")
    );
    assert!(!first.exists());
    assert_fails(scratch.resolve(":Q9"), &["Q9", "Q4_K_M"]);
}

#[test]
fn a_cancelled_conversion_leaves_nothing_and_two_at_once_agree() {
    let scratch = Scratch::of("llama");
    let mut options = scratch.options();
    options.progress = Some(&|_| ControlFlow::Break(()));
    assert!(matches!(resolve_model(&scratch.folder, &options), Err(ImportError::Cancelled)));
    let home = fs::read_dir(scratch.root.path().join("cache/converted")).unwrap().next().unwrap().unwrap();
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0);

    let paths = std::thread::scope(|scope| {
        [(); 2].map(|()| scope.spawn(|| scratch.resolve("").unwrap())).map(|thread| thread.join().unwrap())
    });
    assert_eq!(paths[0], paths[1]);
    assert_eq!(type_of(&paths[0]), TensorType::Q8_0);
}

#[test]
fn quantize_reads_checkpoints_and_gguf_alike_and_spares_its_inputs() {
    let scratch = Scratch::of("llama");
    let [f16, direct, indirect] = ["a", "b", "c"].map(|name| scratch.root.path().join(name));
    let options = scratch.options();
    quantize(&scratch.folder, &f16, Recipe::F16, &options).unwrap();
    quantize(&scratch.folder, &direct, Recipe::Q4_0, &options).unwrap();
    quantize(&f16, &indirect, Recipe::Q4_0, &options).unwrap();
    assert!(fs::read(direct).unwrap() == fs::read(indirect).unwrap());
    assert!(!scratch.root.path().join("cache").exists());
    for input in ["model.safetensors", "config.json"] {
        assert_fails(
            quantize(&scratch.folder, scratch.folder.join(input), Recipe::F16, &options),
            &["also an input"],
        );
    }
}

#[test]
fn a_folder_gives_its_only_model_or_the_one_that_is_named() {
    let scratch = Scratch::empty();
    assert_fails(scratch.resolve(""), &["holds no model"]);
    scratch.write("pytorch_model.bin", "");
    assert_fails(scratch.resolve(""), &["pickle", "pytorch_model.bin"]);
    scratch.write("adapter_config.json", "");
    assert_fails(scratch.resolve(""), &["LoRA adapter"]);
    for name in ["mmproj-F16.gguf", "a-Q8_0-00002-of-00002.GGUF", "a-Q8_0-00001-of-00002.GGUF"] {
        scratch.write(name, "");
    }
    assert!(scratch.resolve("").unwrap().ends_with("a-Q8_0-00001-of-00002.GGUF"));
    scratch.write("b-Q4_K_M.gguf", "");
    assert_fails(scratch.resolve(""), &["several models", "a-Q8_0", "b-Q4_K_M"]);
    assert!(scratch.resolve(":q4_k_m").unwrap().ends_with("b-Q4_K_M.gguf"));
    assert_fails(scratch.resolve(":F16"), &["it has `Q4_K_M`, `Q8_0`"]);
}

#[test]
fn a_mistyped_path_is_missing_and_not_a_hub_id() {
    // Tests run in the package's folder, which has `fixtures`.
    for path in ["models/x.gguf", "fixtures/typo", "./a/b", "model", ""] {
        let result = resolve_model(path, &Scratch::empty().options());
        assert!(matches!(result, Err(ImportError::NotFound { .. })), "{path}");
    }
}

#[test]
fn errors_name_the_files_that_were_passed_over() {
    let scratch = Scratch::empty();
    scratch.write("dspark-7b-Q4_0.gguf", "");
    assert_fails(scratch.resolve(""), &["`dspark-7b-Q4_0.gguf`", "naming the file"]);
    scratch.resolve(":dspark-7b-Q4_0").unwrap();
    scratch.write("m-Q8_0.gguf", "");
    assert_fails(scratch.resolve(":Q4_0"), &["it has `Q8_0`, `dspark-7b-Q4_0.gguf`"]);
}
