//! From a fuzzer's bytes to blocks whose fields are often at their extremes.

use arbitrary::Unstructured;
use quernel_core::TensorType;

use crate::layout::{Content, fields};

/// The least and the greatest byte, without a sign and with one.
const EXTREME_BYTES: [u8; 4] = [0x00, 0xff, 0x80, 0x7f];

/// Those, and bytes whose codes of one, two, four or eight bits are next to an end or the middle, or alternate.
const EDGE_BYTES: [u8; 12] = [0x00, 0xff, 0x80, 0x7f, 0x81, 0x01, 0x88, 0x77, 0x0f, 0xf0, 0x55, 0xaa];

/// A fuzzer's bytes, and after them noise that depends on all of them.
///
/// Fuzzers start with short inputs, and get no feedback from a library that is not instrumented. If zeros followed
/// the input, most of a wide block would stay zero.
pub(crate) struct Choices<'a, 'data> {
    input: &'a mut Unstructured<'data>,
    noise: u64,
}

impl<'a, 'data> Choices<'a, 'data> {
    pub(crate) fn new(input: &'a mut Unstructured<'data>) -> Self {
        Self { input, noise: 1 }
    }

    pub(crate) fn byte(&mut self) -> u8 {
        let given = self.input.bytes(1).ok().map(|bytes| bytes[0]);
        self.noise ^= u64::from(given.unwrap_or(0));
        self.noise = self.noise.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        given.unwrap_or((self.noise >> 56) as u8)
    }

    /// A number below `bound`, which is from 1 to 256.
    fn below(&mut self, bound: usize) -> usize {
        usize::from(self.byte()) % bound
    }

    pub(crate) fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// One or more blocks: enough to fill a decoder's unrolled loop and leave a rest.
    pub(crate) fn row(&mut self, ty: TensorType) -> Vec<u8> {
        let count = 1 + self.below(if ty.block_values() == 1 { 80 } else { 9 });
        let mut row = vec![0; count * ty.block_bytes()];
        for block in row.chunks_mut(ty.block_bytes()) {
            // A value is extreme only if all of its fields are, which they would seldom be each by chance.
            let is_extreme = self.below(4) == 0;
            for field in fields(ty) {
                match field.content {
                    Content::Integers(_) if is_extreme => block[field.bytes].fill(self.pick(&EXTREME_BYTES)),
                    content => self.fill(content, &mut block[field.bytes]),
                }
            }
        }
        row
    }

    fn fill(&mut self, content: Content, field: &mut [u8]) {
        match self.below(4) {
            0 => field.fill(self.pick(&EDGE_BYTES)),
            1 => field.fill_with(|| self.pick(&EDGE_BYTES)),
            _ => field.fill_with(|| self.byte()),
        }
        match content {
            Content::Float(scale) if self.below(2) == 0 => {
                scale.write(self.pick(&scale.edges()) | self.pick(&[0, scale.sign()]), field);
            }
            // One byte that stands out shows a code that went to the wrong place.
            Content::Integers(bytes) if self.below(4) == 0 => field[self.below(bytes)] = self.byte(),
            _ => {}
        }
    }
}
