//! Random CQ tensors, laid out as `docs/quantization.md` says. No encoder has a part in them.

use quernel_core::f32_to_f16;

use crate::random::Random;

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Plain,
    Interleaved,
    Panels,
}

const PANEL_ROWS: usize = 16;
const ALIGNMENT: usize = 32;

fn halves(values: impl IntoIterator<Item = f32>) -> Vec<u8> {
    values.into_iter().flat_map(|value| f32_to_f16(value).to_le_bytes()).collect()
}

fn norms(random: &mut Random, count: usize) -> Vec<u8> {
    halves((0..count).map(|_| 0.5 + random.float()))
}

/// Two rows of signs, and a permutation.
fn rotation(random: &mut Random, group: usize) -> Vec<u8> {
    let signs: Vec<u8> = (0..2 * group).map(|_| if random.byte() < 128 { 1 } else { 0xff }).collect();
    let mut order: Vec<u32> = (0..group as u32).collect();
    (1..group).for_each(|last| order.swap(last, usize::from(random.byte()) % (last + 1)));
    signs.into_iter().chain(order.into_iter().flat_map(u32::to_le_bytes)).collect()
}

/// The bytes of a `.weights` file.
pub fn tensor(random: &mut Random, bits: usize, dims: [usize; 2], group: usize, layout: Layout) -> Vec<u8> {
    let ([columns, rows], groups, entries) = (dims, dims[0] / group, 1 << bits);
    let mut metadata = halves((0..entries).map(|i| (i as f32 + 0.5 + random.float()) / entries as f32 - 0.5));
    let scales: Vec<f32> = (0..columns).map(|_| 1.0 + random.float()).collect();
    metadata.extend(halves(scales.iter().copied().chain(scales.iter().map(|scale| 1.0 / scale))));
    let mut data = Vec::new();
    if layout == Layout::Panels {
        for _ in 0..rows.div_ceil(PANEL_ROWS) * groups {
            data.extend(norms(random, PANEL_ROWS));
            data.extend((0..PANEL_ROWS * group * bits / 8).map(|_| random.byte()));
        }
    } else {
        metadata.extend(norms(random, rows * groups));
        data.extend((0..rows * columns * bits / 8).map(|_| random.byte()));
    }
    metadata.extend(rotation(random, group));

    let mut file = if layout == Layout::Panels { b"QNCQ" } else { b"CACT" }.to_vec();
    let flags = if layout == Layout::Interleaved { 4 } else { 0 };
    let mut put = |width: usize, fields: &[usize]| {
        fields.iter().for_each(|&field| file.extend(&(field as u64).to_le_bytes()[..width]));
    };
    let (rank, precision) = (2, 2 + bits);
    put(4, &[flags, ALIGNMENT, rank]);
    put(8, &[rows, columns, 0, 0]);
    put(4, &[precision]);
    put(8, &[data.len(), metadata.len()]);
    put(4, &[group, groups]);
    put(8, &[rows]);
    for section in [metadata, data] {
        file.resize(file.len().next_multiple_of(ALIGNMENT), 0);
        file.extend(section);
    }
    file
}
