//! Valid CQ `.weights` files of every kind.

use arbitrary::Arbitrary;
use quernel_core::cq::Encoder;
use quernel_core::{Cpu, TensorType, f32_to_f16};

use crate::{noise, plausible_weights};

/// Choices that always make a valid file.
#[derive(Arbitrary, Debug)]
pub struct CqShape {
    layout: u8,
    bits: u8,
    group: u8,
    groups: u8,
    rows: u8,
    is_orthogonal: bool,
}

impl CqShape {
    /// The file, with random indices.
    pub fn build(&self) -> Vec<u8> {
        let (rows, bits) = (1 + usize::from(self.rows % 40), 1 + self.bits % 4);
        let (group, groups) = (32 << (self.group % 4), 1 + usize::from(self.groups % 3));
        let is_interleaved = match self.layout % 3 {
            0 => return panels(rows, bits, group * groups),
            layout => layout == 2,
        };
        let rows = if is_interleaved { rows.next_multiple_of(4) } else { rows };
        let (bits, group, groups) = match self.is_orthogonal {
            true => (4, (1 + usize::from(self.group % 36)) * if is_interleaved { 8 } else { 2 }, 1),
            false => (usize::from(bits), group, groups),
        };

        let (columns, halves) = (group * groups, |count| plausible_weights(TensorType::F16, count));
        let scales = f32_to_f16(1.0).to_le_bytes().repeat(2 * columns);
        let mut metadata = [halves(1 << bits), scales, halves(rows * groups)].concat();
        if self.is_orthogonal {
            metadata.extend(halves(group * group));
        } else {
            metadata.extend(noise(1).take(2 * group).map(|byte| if byte < 128 { 1 } else { 0xff }));
            let step = 2 * usize::from(self.groups) + 1;
            metadata.extend((0..group).flat_map(|index| ((index * step % group) as u32).to_le_bytes()));
        }
        let data: Vec<u8> = noise(2).take(rows * columns * bits / 8).collect();

        let flags = 2 * usize::from(self.is_orthogonal) + 4 * usize::from(is_interleaved);
        let fields =
            [flags, 0, 2, rows, columns, 0, 0, 2 + bits, data.len(), metadata.len(), group, groups, rows];
        let mut file = b"CACT".to_vec();
        for (field, len) in fields.into_iter().zip([4, 4, 4, 8, 8, 8, 8, 4, 8, 8, 4, 4, 8]) {
            file.extend(&(field as u64).to_le_bytes()[..len]);
        }
        for section in [metadata, data] {
            file.resize(file.len().next_multiple_of(32), 0);
            file.extend(section);
        }
        file
    }
}

/// The layout that our encoder writes. Only a panel's first row is encoded, since that is slow.
fn panels(rows: usize, bits: u8, columns: usize) -> Vec<u8> {
    let (scales, row) = (vec![1.0; columns], noise(3).take(columns).map(f32::from).collect::<Vec<_>>());
    let encoder = Encoder::new(Cpu::best(), rows, bits, &scales).unwrap();
    let mut file = vec![0; encoder.file_bytes()];
    let (preamble, data) = file.split_at_mut(encoder.preamble_bytes());
    encoder.write_preamble(preamble).unwrap();
    data.iter_mut().zip(noise(4)).for_each(|(byte, random)| *byte = random & 0xbb);
    encoder.encode_row(0, &row, &mut data[..encoder.panel_bytes()]).unwrap();
    file
}
