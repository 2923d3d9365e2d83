//! `inspect` on files that are only partly a language model's weights.

use quernel::{GgufWriter, Metadata, ModelFile, TensorType};

use crate::support::Desk;

type Tensor = (String, TensorType, Vec<usize>, Vec<u8>);

fn parts(desk: &Desk) -> (Metadata, Vec<Tensor>) {
    let file = ModelFile::from_bytes(desk.read("m.gguf")).unwrap();
    let tensors =
        file.tensors().iter().map(|it| (it.name().into(), it.ty(), it.dims().into(), it.data().into()));
    (Metadata::from(&file), tensors.collect())
}

fn write(desk: &Desk, name: &str, metadata: &Metadata, tensors: &[Tensor]) {
    let list = tensors.iter().map(|(name, ty, dims, _)| (name, *ty, dims));
    let mut writer = GgufWriter::new(Vec::new(), metadata, list).unwrap();
    tensors.iter().for_each(|(.., data)| writer.write_data(data).unwrap());
    desk.write(name, writer.finish().unwrap());
}

/// Writes `changed.gguf`, in which the tensor `last` is changed and comes last.
fn end_with(desk: &Desk, last: &str, change: impl FnOnce(&mut [u8])) {
    let (metadata, mut tensors) = parts(desk);
    tensors.sort_by_key(|tensor| tensor.0 == last);
    change(&mut tensors.last_mut().unwrap().3);
    write(desk, "changed.gguf", &metadata, &tensors);
}

fn zero_the_end(bytes: &mut [u8], count: usize) {
    bytes.iter_mut().rev().take(count).for_each(|byte| *byte = 0);
}

#[test]
fn verify_finds_the_zeros_of_an_unfinished_download() {
    let desk = Desk::with("qwen2");
    let whole = desk.read("m.gguf");
    for count in [100, 5000, whole.len() / 2] {
        let mut bytes = whole.clone();
        zero_the_end(&mut bytes, count);
        desk.write("cut.gguf", bytes);
        desk.run("inspect cut.gguf --verify").assert_fails(1, "download reserves its space");
    }
    end_with(&desk, "token_embd.weight", |data| zero_the_end(data, 1024));
    desk.run("inspect changed.gguf --verify").assert_fails(1, "starting in `token_embd.weight`");

    let mut holed = whole.clone();
    holed[whole.len() / 2..whole.len() - 1000].fill(0);
    desk.write("holed.gguf", holed);
    desk.run("inspect holed.gguf --verify").assert_fails(1, "zeros in place of weights");
}

#[test]
fn verify_looks_at_the_end_of_every_shard() {
    let desk = Desk::with("llama");
    let (mut metadata, mut tensors) = parts(&desk);
    metadata.set("split.count", 2u16).set("split.tensors.count", tensors.len() as i32);
    write(&desk, "s-00002-of-00002.gguf", metadata.set("split.no", 1u16), &tensors.split_off(2));
    write(&desk, "s-00001-of-00002.gguf", metadata.set("split.no", 0u16), &tensors);
    desk.run("inspect s-00001-of-00002.gguf --verify").text();
    zero_the_end(&mut tensors[1].3, 1000);
    write(&desk, "s-00001-of-00002.gguf", &metadata, &tensors);
    desk.run("inspect s-00001-of-00002.gguf --verify").assert_fails(1, "starting in `output.weight`");
}

#[test]
fn verify_accepts_biases_and_padding_of_zeros() {
    type Change = fn(&mut [u8]);
    const ROW_BYTES: usize = 96 * 2;
    let desk = Desk::with("qwen2");
    let cases: [(&str, Change); 3] = [
        ("blk.1.attn_v.bias", |data| data.fill(0)),
        ("token_embd.weight", |data| zero_the_end(data, 6 * ROW_BYTES)),
        ("blk.1.attn_output.weight", |data| data.chunks_mut(ROW_BYTES).for_each(|row| zero_the_end(row, 64))),
    ];
    for (last, change) in cases {
        end_with(&desk, last, change);
        assert!(desk.run("inspect changed.gguf --verify --json").json()["zeros_from"].is_null());
    }
}

#[test]
fn inspect_counts_no_vision_tensor_and_names_unknown_keys() {
    let desk = Desk::with("llama");
    let (mut metadata, mut tensors) = parts(&desk);
    tensors.push(("v.clamp".into(), TensorType::F32, vec![1], f32::INFINITY.to_le_bytes().into()));
    write(&desk, "blob", metadata.set("llama.novelty", 1u32), &tensors);
    let [plain, blob] =
        ["m.gguf", "blob"].map(|name| desk.run(&format!("inspect {name} --verify --json")).json());
    for key in ["runs", "parameters", "weight_bytes", "types"] {
        assert_eq!(plain[key], blob[key]);
    }
    let text = desk.run("inspect blob").text().to_owned();
    assert!(text.contains("1 tensor for vision or audio") && text.contains("llama.novelty (ignored)"));
}
