//! The two ways that a panel's words are loaded.

use core::marker::PhantomData;

use super::{Matrix, Panel, Prefetcher};
use crate::format::unpack::{Sink, Unpack, Words};
use crate::isa::{Ints, Isa, Part, Quad, Rows, read, write};
use crate::unroll::each;

/// Where a block's edge is, and how long: see [`Unpack::LEAD`].
const fn edge<F: Unpack>() -> (usize, usize) {
    let odd = size_of::<F>() % 4;
    assert!(odd <= 2 && (F::LEAD == 0 || F::LEAD == odd));
    (if F::LEAD > 0 { 0 } else { size_of::<F>() - odd }, odd)
}

/// Rows as a file has them, one after another. Loading a word transposes 16 bytes of each.
#[derive(Clone, Copy)]
pub(super) struct FileOrder<'a, I, F> {
    isa: I,
    rows: Rows<'a>,
    format: PhantomData<F>,
}

impl<'a, I: Isa, F: Unpack> Panel<'a, I> for FileOrder<'a, I, F> {
    type Matrix = Matrix<'a>;
    type Format = F;
    const BLOCK_BYTES: usize = I::LANES * size_of::<F>();
    const SEQUENTIAL: bool = false;

    #[inline(always)]
    fn open(isa: I, matrix: &Matrix<'a>, row: usize) -> Self {
        Self { isa, rows: Rows::new(matrix.bytes_from(row), matrix.row_bytes()), format: PhantomData }
    }

    #[inline(always)]
    fn unpack(&self, block: usize, to: &mut impl Sink<I>) {
        let part = self.rows.part(block * size_of::<F>(), size_of::<F>());
        F::unpack(Transposing::<I, F> { isa: self.isa, part, format: PhantomData }, to);
    }
}

/// One block of a [`FileOrder`] panel.
#[derive(Clone, Copy)]
struct Transposing<'a, I, F> {
    isa: I,
    part: Part<'a>,
    format: PhantomData<F>,
}

impl<I: Isa, F: Unpack> Transposing<'_, I, F> {
    /// The `len` bytes at `offset`, under whatever follows them.
    ///
    /// Neighbours come from the same 16 bytes, and the compiler transposes those once.
    #[inline(always)]
    fn bytes(self, offset: usize, len: usize) -> Ints<I> {
        let mut start = (offset / 16 * 16).min(size_of::<F>() - 16);
        if offset + len > start + 16 {
            start = offset.min(size_of::<F>() - 16);
        }
        let Quad(words) = self.quad(start);
        let (word, skip) = ((offset - start) / 4, (offset - start) % 4);
        let low = words[word] >> (8 * skip);
        if skip + len > 4 { low | words[word + 1] << (32 - 8 * skip) } else { low }
    }
}

impl<I: Isa, F: Unpack> Words<I> for Transposing<'_, I, F> {
    #[inline(always)]
    fn word(self, offset: usize) -> Ints<I> {
        self.bytes(offset, 4)
    }

    #[inline(always)]
    fn edge(self) -> Ints<I> {
        let (offset, len) = const { edge::<F>() };
        self.bytes(offset, len).field(0, 8 * len)
    }

    #[inline(always)]
    fn quad(self, offset: usize) -> Quad<I> {
        let words = self.isa.transpose(self.part.pieces(offset));
        Quad(each!(|k| Ints(self.isa, words[k])))
    }

    #[inline(always)]
    fn quads(self, offset: usize) -> [Quad<I>; 2] {
        let words = self.isa.transpose_32(self.part.pieces(offset));
        each!(|half| Quad(each!(|k| Ints(self.isa, words[half][k]))))
    }
}

/// Rows interleaved word by word, so that loading a word is one instruction.
#[derive(Clone, Copy)]
pub(super) struct Prepacked<'a, I, F> {
    isa: I,
    bytes: &'a [u8],
    format: PhantomData<F>,
}

impl<'a, I: Isa, F: Unpack> Panel<'a, I> for Prepacked<'a, I, F> {
    type Matrix = Matrix<'a>;
    type Format = F;
    const BLOCK_BYTES: usize = I::LANES * size_of::<F>();
    const SEQUENTIAL: bool = true;

    #[inline(always)]
    fn open(isa: I, matrix: &Matrix<'a>, row: usize) -> Self {
        Self { isa, bytes: matrix.bytes_from(row), format: PhantomData }
    }

    #[inline(always)]
    fn unpack(&self, block: usize, to: &mut impl Sink<I>) {
        F::unpack(Self { bytes: &self.bytes[block * Self::BLOCK_BYTES..][..Self::BLOCK_BYTES], ..*self }, to);
    }
}

impl<I: Isa, F: Unpack> Words<I> for Prepacked<'_, I, F> {
    #[inline(always)]
    fn word(self, offset: usize) -> Ints<I> {
        Ints(self.isa, read(&self.bytes[offset * I::LANES..]))
    }

    #[inline(always)]
    fn edge(self) -> Ints<I> {
        let (offset, len) = const { edge::<F>() };
        let from = &self.bytes[offset * I::LANES..];
        Ints(self.isa, if len == 1 { self.isa.load_bytes(from) } else { self.isa.load_halves(from) })
    }
}

/// How a format's blocks are cut up for prepacking.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    size: usize,
    lead: usize,
    edge: (usize, usize),
}

impl Cut {
    pub(super) const fn of<F: Unpack>() -> Self {
        Self { size: size_of::<F>(), lead: F::LEAD, edge: edge::<F>() }
    }

    /// Prepacks whole `rows` of a matrix in file order. Spare lanes of the last panel repeat the last row.
    #[inline(always)]
    pub(super) fn interleave<I: Isa>(self, isa: I, rows: &[u8], row_bytes: usize, out: &mut [u8]) {
        let Self { size, lead, edge: (edge, edge_len) } = self;
        let last_quad = lead + size - edge_len - 16;
        let mut prefetcher = Prefetcher::new(isa, rows, I::LANES * row_bytes);
        for (rows, panel) in rows.chunks(I::LANES * row_bytes).zip(out.chunks_mut(I::LANES * row_bytes)) {
            let rows = Rows::new(rows, row_bytes);
            for (block, out) in panel.chunks_exact_mut(I::LANES * size).enumerate() {
                let part = rows.part(block * size, size);
                for offset in (lead..last_quad).step_by(16).chain([last_quad]) {
                    prefetcher.advance(isa, 16 * I::LANES);
                    write(isa.transpose(part.pieces(offset)), &mut out[offset * I::LANES..]);
                }
                let out = &mut out[edge * I::LANES..];
                for lane in 0..I::LANES {
                    match edge_len {
                        1 => out[lane] = part.pieces::<1>(edge).read(lane),
                        2 => write::<u16>(part.pieces::<2>(edge).read(lane), &mut out[2 * lane..]),
                        _ => {}
                    }
                }
            }
            prefetcher.stop_at_end();
        }
    }
}

/// Decodes one lane of a prepacked panel.
pub(super) fn decode_lane<F: Unpack>(panel: &[u8], lanes: usize, lane: usize, out: &mut [f32]) {
    for (out, blocks) in
        out.chunks_exact_mut(F::TYPE.block_values()).zip(panel.chunks_exact(lanes * size_of::<F>()))
    {
        let mut block = F::zeroed();
        let bytes = bytemuck::bytes_of_mut(&mut block);
        let words = (0..size_of::<F>() / 4).map(|word| (F::LEAD + 4 * word, 4));
        for (offset, len) in words.chain([edge::<F>()]) {
            bytes[offset..][..len].copy_from_slice(&blocks[offset * lanes + lane * len..][..len]);
        }
        block.decode(out);
    }
}
