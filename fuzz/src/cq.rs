//! Valid CQ `.weights` files of every kind, and a bundle of them.

use arbitrary::Arbitrary;
use quernel_core::cq::Encoder;
use quernel_core::{Cpu, TensorType, f32_to_f16};
use serde_json::{Map, Value, json};

use crate::{Files, noise, plausible_weights, split_safetensors};

const ORTHOGONAL: usize = 0x2;
const INTERLEAVED: usize = 0x4;

/// How a CQ matrix is stored, as far as its shape allows.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct CqKind {
    layout: u8,
    bits: u8,
    group: u8,
    is_orthogonal: bool,
}

impl CqKind {
    /// A file of random indices. There is none for an odd number of columns.
    pub fn file(self, rows: usize, columns: usize) -> Option<Vec<u8>> {
        let widest_group = 1 << columns.trailing_zeros().min(8);
        let is_orthogonal = self.is_orthogonal || widest_group < 32;
        let (bits, group) = match is_orthogonal {
            true if widest_group == 1 => return None,
            true => (4, columns),
            false if self.layout.is_multiple_of(3) => return Some(panels(rows, 1 + self.bits % 4, columns)),
            false => (usize::from(1 + self.bits % 4), widest_group.min(32 << (self.group % 4))),
        };
        let is_interleaved = self.layout % 3 == 1 && rows.is_multiple_of(4) && widest_group >= 8;

        let scales = f32_to_f16(1.0).to_le_bytes().repeat(2 * columns);
        let mut metadata = [halves(1 << bits), scales, halves(rows * columns / group)].concat();
        if is_orthogonal {
            metadata.extend(halves(group * group));
        } else {
            metadata.extend(noise(1).take(2 * group).map(|byte| if byte < 128 { 1 } else { 0xff }));
            let step = usize::from(self.group) | 1;
            metadata.extend((0..group).flat_map(|index| ((index * step % group) as u32).to_le_bytes()));
        }
        let data: Vec<u8> = noise(2).take(rows * columns * bits / 8).collect();
        let flags = ORTHOGONAL * usize::from(is_orthogonal) + INTERLEAVED * usize::from(is_interleaved);
        Some(weights_file(flags, 2 + bits, &[rows, columns], group, [metadata, data]))
    }
}

fn halves(count: usize) -> Vec<u8> {
    plausible_weights(TensorType::F16, count)
}

/// The layout that our encoder writes. Only one row is encoded, since that is slow.
fn panels(rows: usize, bits: u8, columns: usize) -> Vec<u8> {
    let row: Vec<_> = noise(3).take(columns).map(|byte| f32::from(byte) / 256.0).collect();
    let scales = vec![1.0; columns];
    let encoder = Encoder::new(Cpu::best(), rows, bits, &scales).unwrap();
    let mut file = vec![0; encoder.file_bytes()];
    let (preamble, data) = file.split_at_mut(encoder.preamble_bytes());
    encoder.write_preamble(preamble).unwrap();
    // The mask keeps the norms among these bytes below 1.
    data.iter_mut().zip(noise(4)).for_each(|(byte, random)| *byte = random & 0xbb);
    encoder.encode_row(0, &row, &mut data[..encoder.panel_bytes()]).unwrap();
    file
}

/// A header, the metadata and the data, as `docs/quantization.md` lays them out.
fn weights_file(
    flags: usize,
    precision: usize,
    dims: &[usize],
    group: usize,
    sections: [Vec<u8>; 2],
) -> Vec<u8> {
    let dim = |axis: usize| dims.get(axis).copied().unwrap_or(0);
    let shape = [flags, 0, dims.len(), dim(0), dim(1), dim(2), 0, precision];
    let sizes = [sections[1].len(), sections[0].len(), group, dim(1) / group, dim(0)];
    let mut file = b"CACT".to_vec();
    for (field, len) in shape.into_iter().chain(sizes).zip([4, 4, 4, 8, 8, 8, 8, 4, 8, 8, 4, 4, 8]) {
        file.extend(&(field as u64).to_le_bytes()[..len]);
    }
    for section in sections {
        file.resize(file.len().next_multiple_of(32), 0);
        file.extend(section);
    }
    file
}

/// A Cactus bundle with the configuration, tokenizer and shapes of a checkpoint.
pub(crate) fn bundle(mut files: Files) -> Files {
    let (_, tensors) = files.remove(files.iter().position(|(name, _)| name == "model.safetensors").unwrap());
    let mut header: Map<String, Value> = serde_json::from_slice(split_safetensors(&tensors).0).unwrap();
    header.remove("__metadata__");
    let mut entries = Vec::new();
    for (turn, (name, tensor)) in (0u8..).zip(header) {
        let dims: Vec<usize> = serde_json::from_value(tensor["shape"].clone()).unwrap();
        let kind = CqKind { layout: turn, bits: turn, group: turn, is_orthogonal: name.contains("embed") };
        let file = match dims[..] {
            [rows, columns] => kind.file(rows, columns).unwrap(),
            // A convolution is int8, with a scale for each channel.
            [rows, _, taps] => weights_file(1, 0, &dims, 1, [halves(rows), vec![1; rows * taps]]),
            _ => weights_file(0, 1, &dims, 1, [Vec::new(), halves(dims[0])]),
        };
        let output = format!("{turn}.weights");
        entries.push(json!({ "hf_name": name, "output_name": output, "scale_factor": 1 + turn % 2 }));
        files.push((output, file));
    }
    files.push(("weights_manifest.json".into(), json!({ "weights": entries }).to_string().into()));
    files
}
