//! Random `.weights` files, written and decoded index by index as `docs/quantization.md` describes them.

use quernel_core::{f16_to_f32, f32_to_f16};

use crate::random::Random;

const LEVELS: [&[i8]; 4] = [&[127], &[38, 127], &[15, 45, 80, 127], &[6, 18, 31, 44, 59, 76, 97, 127]];

#[derive(Clone, Copy, Debug)]
pub struct Kind {
    pub bits: usize,
    pub group: usize,
    pub columns: usize,
    pub interleaved: bool,
    pub orthogonal: bool,
}

impl Kind {
    /// Every bit width, group size and layout, with a part of a span where the group allows it.
    pub fn all() -> Vec<Self> {
        let mut all = Vec::new();
        for interleaved in [false, true] {
            for (group, columns) in [(32, 32), (32, 288), (64, 320), (128, 384), (256, 512)] {
                all.extend((1..=4).map(|bits| Self { bits, group, columns, interleaved, orthogonal: false }));
            }
            let widths = [if interleaved { 40 } else { 42 }, 96, 320, 512];
            all.extend(widths.map(|group| Self {
                bits: 4,
                group,
                columns: group,
                interleaved,
                orthogonal: true,
            }));
        }
        all
    }

    /// The first bit of an index, and the place of its norm.
    fn place(self, row: usize, column: usize) -> (usize, usize) {
        let (groups, g, r, j) =
            (self.columns / self.group, column / self.group, row % 4, column % self.group);
        if !self.interleaved {
            return ((row * self.columns + column) * self.bits, row * groups + g);
        }
        let tile = row / 4 * groups + g;
        let within = match self.bits {
            4 => 8 * (16 * (j / 8) + 4 * r + j % 4) + if j % 8 < 4 { 0 } else { 4 },
            3 => 3 * (16 * (j / 4) + 4 * r + j % 4),
            2 => 8 * (4 * (j / 4) + r) + 2 * (j % 4),
            _ => 8 * (4 * (j / 8) + r) + j % 8,
        };
        (tile * 4 * self.group * self.bits + within, 4 * tile + r)
    }

    /// A file, and the weights that it stands for. Its codebook and scales lose nothing to rounding.
    pub fn write(self, rows: usize, seed: u64) -> (Vec<u8>, Vec<f64>) {
        self.write_and_decode(rows, seed, rows)
    }

    /// The file alone, which is much quicker.
    #[allow(dead_code, reason = "not every user of this module needs it")]
    pub fn file(self, rows: usize, seed: u64) -> Vec<u8> {
        self.write_and_decode(rows, seed, 0).0
    }

    fn write_and_decode(self, rows: usize, seed: u64, decoded: usize) -> (Vec<u8>, Vec<f64>) {
        let (Self { bits, group, columns, .. }, mut random, mut metadata) = (self, Random(seed), Vec::new());
        let mut put = |values: Vec<f32>| -> Vec<f64> {
            metadata.extend(values.iter().flat_map(|&x| f32_to_f16(x).to_le_bytes()));
            values.iter().map(|&x| f16_to_f32(f32_to_f16(x)).into()).collect()
        };
        let half = LEVELS[bits - 1].iter().map(|&level| f32::from(level) / 256.0);
        let codebook = put(half.clone().rev().map(|x| -x).chain(half).collect());
        let scales = put((0..columns).map(|_| [0.5, 1.0, 2.0][random.next() as usize % 3]).collect());
        put(scales.iter().map(|&scale| 1.0 / scale as f32).collect());
        let norms = put(random.floats(rows * columns / group).iter().map(|x| x + 1.5).collect());
        let rotation = if self.orthogonal {
            put(random.floats(group * group).iter().map(|x| x / (group as f32).sqrt()).collect())
        } else {
            hadamard(group, &mut random, &mut metadata)
        };
        let data: Vec<u8> = (0..rows * columns * bits / 8).map(|_| random.next() as u8).collect();

        let mut weights = Vec::new();
        for (row, start) in (0..decoded).flat_map(|row| (0..columns).step_by(group).map(move |k| (row, k))) {
            let entry = |column| {
                let (first, norm) = self.place(row, column);
                let bit = |k: usize| usize::from(data[(first + k) / 8] >> ((first + k) % 8) & 1) << k;
                norms[norm] * codebook[(0..bits).map(bit).sum::<usize>()]
            };
            let entries: Vec<f64> = (start..start + group).map(entry).collect();
            let dot =
                |(r, scale): (&[f64], &f64)| r.iter().zip(&entries).map(|(r, e)| r * e).sum::<f64>() / scale;
            weights.extend(rotation.chunks(group).zip(&scales[start..]).map(dot));
        }

        let flags = 2 * usize::from(self.orthogonal) + 4 * usize::from(self.interleaved);
        let mut file = b"CACT".to_vec();
        let fields = [
            flags,
            0,
            2,
            rows,
            columns,
            0,
            0,
            2 + bits,
            data.len(),
            metadata.len(),
            group,
            columns / group,
            rows,
        ];
        for (field, len) in fields.into_iter().zip([4, 4, 4, 8, 8, 8, 8, 4, 8, 8, 4, 4, 8]) {
            file.extend(&(field as u64).to_le_bytes()[..len]);
        }
        for section in [metadata, data] {
            file.resize(file.len().next_multiple_of(32), 0);
            file.extend(section);
        }
        (file, weights)
    }
}

/// Appends random signs and a permutation, and returns the matrix that they stand for.
fn hadamard(group: usize, random: &mut Random, metadata: &mut Vec<u8>) -> Vec<f64> {
    let signs: Vec<i8> = (0..2 * group).map(|_| random.next() as i8 >> 7 | 1).collect();
    let mut permutation: Vec<usize> = (0..group).collect();
    permutation.sort_by_cached_key(|_| random.next());
    metadata.extend(signs.iter().map(|&sign| sign as u8));
    metadata.extend(permutation.iter().flat_map(|&m| (m as u32).to_le_bytes()));
    let entry = |i: usize, m: usize| {
        let sign = signs[i] * signs[group + m] * if (i & m).count_ones().is_multiple_of(2) { 1 } else { -1 };
        f64::from(sign) / (group as f64).sqrt()
    };
    (0..group * group).map(|k| entry(k / group, permutation[k % group])).collect()
}
