//! Eight values of -1, 0 or 1 for an index of eleven bits, all shifted up or down by an eighth.

use core::mem::offset_of;

use super::lookup::{Grid, Points, spread_all};
use super::points::{eight_words, odd_scale, split_indices};
use super::tables::{IQ1_GRID, IQ1_LEVELS};
use super::{levels_of, odd};
use crate::format::Block;
use crate::format::fields::{Half, Packed, U16};
use crate::format::unpack::{Scheme, Sink, Unpack, Words};
use crate::isa::{Codes, Ints, Isa, Quad, bytes};
use crate::unroll::{each, unroll};
use crate::{TensorType, f16_to_f32};

const IQ1_POINTS: Grid<2048> = Grid(&IQ1_GRID, &spread_all(&IQ1_GRID));

/// Writes the eight values of the point whose index has these low eight and high three bits.
fn decode_octet(scale: f32, low: u8, high: u16, shift_down: bool, out: &mut [f32]) {
    let point = IQ1_GRID[usize::from(high & 7) << 8 | usize::from(low)];
    let shift = if shift_down { -0.125 } else { 0.125 };
    for (out, level) in out.iter_mut().zip(levels_of::<8>(point, &IQ1_LEVELS)) {
        *out = scale * (level + shift);
    }
}

/// In eighths, a shifted level is between -9 and 9.
const EIGHTHS: Codes = Codes::Unsigned { max: 18, zero: 9 };

/// The codes of four points. `down` is 1 for each point that is shifted down, and otherwise 0.
#[inline(always)]
fn codes<I: Isa, const N: usize>(points: Points<'_, I, N>, four: usize, down: [Ints<I>; 4]) -> [Quad<I>; 2] {
    /// The codes, shifted up, of the low two bits of a nibble, and of the high two.
    const UP: [[u8; 16]; 2] = [
        [2, 10, 18, 0, 2, 10, 18, 0, 2, 10, 18, 0, 0, 0, 0, 0],
        [2, 2, 2, 0, 10, 10, 10, 0, 18, 18, 18, 0, 0, 0, 0, 0],
    ];
    let codes = points.spread(
        four,
        15,
        #[inline(always)]
        |point, nibbles| {
            let shift = down[point] * bytes(2);
            [nibbles.lookup(UP[0]) ^ shift, nibbles.lookup(UP[1]) ^ shift]
        },
    );
    each!(|half| Quad(each!(|k| codes[2 * half + k / 2][k % 2])))
}

block! {
    /// Groups of 32: `scale * group scale * (level + shift)`.
    struct IQ1_S {
        /// The unit of the groups' scales.
        scale: Half,
        /// The low eight bits of each index.
        low: [u8; 32],
        /// For each group, from the lowest bit up: the high three bits of its four indices, three bits
        /// of scale, and a bit that is set if the shift is down.
        groups: [U16; 8],
    }
}

impl Block for IQ1_S {
    const TYPE: TensorType = TensorType::IQ1_S;

    fn decode(&self, out: &mut [f32]) {
        for (octet, out) in out.chunks_exact_mut(8).enumerate() {
            let group = self.groups[octet / 4].get();
            let scale = self.scale.get() * odd(group >> 12 & 7);
            decode_octet(scale, self.low[octet], group >> (octet % 4 * 3), group >> 15 == 1, out);
        }
    }
}

impl Unpack for IQ1_S {
    const SCHEME: Scheme = Scheme::scaled(32, EIGHTHS);
    const LEAD: usize = 2;

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        let (low, Quad(pairs)) =
            (eight_words(block, offset_of!(Self, low)), block.quad(offset_of!(Self, groups)));
        let isa = low[0].0;
        let groups: [_; 8] = each!(|k| pairs[k / 2] >> (k % 2 * 16));
        let mut indices: [_; 8] = each!(|k| [split_indices(low[k], groups[k], 3, 3)]);
        let points = IQ1_POINTS.look_up(isa, &mut indices);
        for (run, group) in groups.iter().enumerate() {
            to.run_of_32(run, codes(points, run, [group.field(15, 1); 4]), odd_scale(*group, 12, 3));
        }
        to.finish(block.edge().f16() * 0.125);
    }
}

block! {
    /// Groups of 16, with a shift for every eight values: `scale * group scale * (level + shift)`.
    struct IQ1_M {
        /// The low eight bits of each index.
        low: [u8; 32],
        /// The high three bits of each index, under a bit that is set if the shift is down.
        high: Packed<16, 4, 1>,
        /// Each holds four group scales of three bits, under four bits of the block's f16 scale. The
        /// first has the lowest four.
        scales: [U16; 4],
    }
}

impl Block for IQ1_M {
    const TYPE: TensorType = TensorType::IQ1_M;

    fn decode(&self, out: &mut [f32]) {
        let scale = f16_to_f32(self.scales.iter().rev().fold(0, |bits, word| bits << 4 | word.get() >> 12));
        let high = self.high.unpack::<32>();
        for (octet, out) in out.chunks_exact_mut(8).enumerate() {
            let group = octet / 2;
            let scale = scale * odd(self.scales[group / 4].get() >> (group % 4 * 3) & 7);
            decode_octet(scale, self.low[octet], high[octet].into(), high[octet] >> 3 == 1, out);
        }
    }
}

impl Unpack for IQ1_M {
    const SCHEME: Scheme = Scheme::scaled(16, EIGHTHS);

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        let (low, Quad(pairs)) =
            (eight_words(block, offset_of!(Self, low)), block.quad(offset_of!(Self, high)));
        let scales: [_; 2] = each!(|k| block.word(offset_of!(Self, scales) + 4 * k));
        let isa = low[0].0;
        let high: [_; 8] = each!(|k| pairs[k / 2] >> (k % 2 * 16));
        let mut indices: [_; 8] = each!(|k| [split_indices(low[k], high[k], 3, 4)]);
        let points = IQ1_POINTS.look_up(isa, &mut indices);
        for (pair, high) in high.iter().enumerate() {
            let codes = codes(points, pair, each!(|k| high.field(4 * k + 3, 1)));
            let scales = scales[pair / 4] >> (pair / 2 % 2 * 16 + pair % 2 * 6);
            unroll!(2, |k| to.run_of_16(2 * pair + k, codes[k], odd_scale(scales, 3 * k, 3)));
        }
        let [a, b, c, d] = each!(|k| scales[k / 2].field(k % 2 * 16 + 12, 4) << (4 * k));
        to.finish((a | b | c | d).f16() * 0.125);
    }
}
