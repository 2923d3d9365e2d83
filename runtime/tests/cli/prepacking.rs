//! Which models are prepacked unasked.

use quernel::{GgufWriter, LoadOptions, Metadata, Model, ModelFile};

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
fn the_library_prepacks_a_small_model_that_is_opened_or_is_mapped_and_allowed_to_be() {
    let (desk, allowed) = (desk_with_small_model(), LoadOptions::default().prepack_if_small(true));
    let is_prepacked =
        |model: Result<Model, _>| model.unwrap().kernel(MATRIX).unwrap().ends_with("prepacked");
    let small = desk.path().join("small.gguf");
    assert!(is_prepacked(Model::open(&small)));
    assert!(!is_prepacked(Model::open(desk.path().join("tiny.gguf"))));
    assert!(is_prepacked(Model::load(ModelFile::open(&small).unwrap(), &allowed)));
    assert!(!is_prepacked(Model::load(ModelFile::open(&small).unwrap(), &LoadOptions::default())));
    assert!(!is_prepacked(Model::load(ModelFile::from_bytes(desk.read("small.gguf")).unwrap(), &allowed)));
}
