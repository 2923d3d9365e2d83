//! Which models are prepacked unasked.

use quernel::{GgufWriter, LoadOptions, Metadata, Model, ModelFile, Residency};

use crate::support::Desk;

const MATRIX: &str = "blk.0.ffn_up.weight";

/// A desk with `small.gguf`: a Q8_0 model whose feed-forward networks are widened to more than a megabyte.
fn desk_with_small_model() -> Desk {
    const TIMES: usize = 128;
    let desk = Desk::with("llama");
    desk.run("quantize m.gguf tiny.gguf q8_0").text();
    let file = ModelFile::from_bytes(desk.read("tiny.gguf")).unwrap();
    let is_widened = |name: &str| ["ffn_gate", "ffn_up", "ffn_down"].iter().any(|part| name.contains(part));
    let tensors = file.tensors().iter().map(|tensor| {
        let mut dims = tensor.dims().to_vec();
        if is_widened(tensor.name()) {
            dims[usize::from(!tensor.name().contains("down"))] *= TIMES;
        }
        (tensor.name(), tensor.ty(), dims)
    });
    let mut writer = GgufWriter::new(Vec::new(), &Metadata::from(&file), tensors).unwrap();
    for tensor in file.tensors() {
        writer.write_data(&tensor.data().repeat(if is_widened(tensor.name()) { TIMES } else { 1 })).unwrap();
    }
    desk.write("small.gguf", writer.finish().unwrap());
    desk
}

#[test]
fn inspect_says_that_a_small_model_is_prepacked_unless_that_is_turned_off() {
    let desk = desk_with_small_model();
    let logits = desk.run("logits small.gguf --ids [1,2,3] --no-prepack");
    for (options, expected) in [
        ("", true),
        ("--residency heap", true),
        ("--residency mapped --prepack", true),
        ("--no-prepack --prepack", true),
        ("--prepack --no-prepack", false),
        ("--no-prepack", false),
        ("--residency mapped", false),
    ] {
        let report = desk.run(&format!("inspect small.gguf --json {options}")).json();
        let matrix = report["tensors"].as_array().unwrap().iter().find(|tensor| tensor["name"] == MATRIX);
        assert_eq!(matrix.unwrap()["kernel"].as_str().unwrap().ends_with("prepacked"), expected, "{options}");
        assert_eq!(report["prepack"], expected, "{options}");
        assert_eq!(
            desk.run(&format!("inspect small.gguf {options}")).text().contains("(prepacked)"),
            expected
        );
        assert!(desk.run(&format!("logits small.gguf --ids [1,2,3] {options}")).bytes() == logits.bytes());
    }
}

#[test]
fn the_library_prepacks_a_small_model_only_from_a_mapped_file_and_if_nothing_else_is_asked() {
    let (desk, default) = (desk_with_small_model(), LoadOptions::default);
    let is_prepacked =
        |file, options| Model::load(file, &options).unwrap().kernel(MATRIX).unwrap().ends_with("prepacked");
    let mapped = |name| ModelFile::open(desk.path().join(name)).unwrap();
    assert!(is_prepacked(mapped("small.gguf"), default()));
    assert!(!is_prepacked(mapped("tiny.gguf"), default()));
    assert!(!is_prepacked(mapped("small.gguf"), default().prepack(false)));
    assert!(!is_prepacked(mapped("small.gguf"), default().residency(Residency::Mapped)));
    assert!(!is_prepacked(ModelFile::from_bytes(desk.read("small.gguf")).unwrap(), default()));
}
