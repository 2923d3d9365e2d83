//! The product: each index is looked up in the int8 codebook on its way to the dot instruction.

use core::cell::RefCell;

use super::Matrix;
use super::block::{LANES, LARGEST_BYTES, Line, NORMS_BYTES, block_bytes, field_bits, unfold};
use super::header::Layout;
use super::stage::stage;
use crate::Level;
use crate::format::unpack::{HasScheme, Scheme, Sink, biased};
use crate::isa::{Codes, Floats, Ints, Isa, read, with_isa};
use crate::matmul::{Panel, Product, Stored, multiply_panels};
use crate::unroll::{each, unroll};

/// How far ahead of its first use a weight is asked for, in bytes.
const PREFETCH_LEAD: usize = 4096;

/// A matrix, for the length of one product.
pub(super) struct Operand<'a> {
    matrix: &'a Matrix<'a>,
    /// Room for a block, if the matrix is not made of them.
    staging: Option<&'a RefCell<Staging>>,
    /// The bytes of [`LANES`] rows.
    panel_bytes: usize,
}

/// Placed so that no line of the block crosses one of the cache.
#[repr(C, align(64))]
pub(super) struct Staging([u8; 64 - NORMS_BYTES], [u8; LARGEST_BYTES]);

impl Staging {
    pub fn new() -> RefCell<Self> {
        RefCell::new(Self([0; _], [0; _]))
    }
}

impl<'a> Operand<'a> {
    pub fn new(matrix: &'a Matrix<'a>, staging: Option<&'a RefCell<Staging>>) -> Self {
        let shape = &matrix.codec.shape;
        let panel_bytes =
            if staging.is_some() { LANES * shape.columns * shape.bits / 8 } else { shape.panel_bytes() };
        Self { matrix, staging, panel_bytes }
    }
}

impl Stored for Operand<'_> {
    #[cfg(sme2)]
    fn cpu(&self) -> crate::Cpu {
        self.matrix.cpu
    }

    #[inline(always)]
    fn columns(&self) -> usize {
        self.matrix.columns().next_multiple_of(32)
    }

    #[inline(always)]
    fn bytes_from(&self, row: usize) -> &[u8] {
        &self.matrix.data[row / LANES * self.panel_bytes..]
    }
}

/// The bit width and the layout are not compiled in: each costs one predictable branch, where a kernel for
/// every combination would take minutes to build.
pub(super) fn multiply<'a>(product: Product<'a, Operand<'a>>) -> Level {
    // What follows a constant failure is not compiled.
    if !cfg!(CQ) {
        unreachable!("a build without CQ makes no codec");
    }
    let matrix = product.matrix.matrix;
    with_isa!(matrix.cpu, |isa| match matrix.codec.shape.width() {
        32 => multiply_panels::<_, Rows<_, 32>>(isa, product),
        64 => multiply_panels::<_, Rows<_, 64>>(isa, product),
        128 => multiply_panels::<_, Rows<_, 128>>(isa, product),
        _ => multiply_panels::<_, Rows<_, 256>>(isa, product),
    })
}

/// A vector of rows, in blocks of `G` weights.
#[derive(Clone, Copy)]
struct Rows<'a, I, const G: usize> {
    isa: I,
    operand: &'a Operand<'a>,
    row: usize,
    bits: usize,
    blocks: &'a [u8],
    /// What to prefetch at the first block.
    ahead: *const u8,
    tables: [[u8; 16]; 4],
    unit: f32,
}

impl<I: Isa, const G: usize> HasScheme for Rows<'_, I, G> {
    const SCHEME: Scheme = Scheme::plain(G, Codes::Signed);
}

impl<'a, I: Isa, const G: usize> Panel<'a, I> for Rows<'a, I, G> {
    type Matrix = Operand<'a>;
    type Format = Self;
    /// The size is known only at run time, so `unpack` does the prefetching.
    const BLOCK_BYTES: usize = 0;
    const SEQUENTIAL: bool = true;

    #[inline(always)]
    fn open(isa: I, operand: &'a Operand<'a>, row: usize) -> Self {
        let (codec, blocks) = (operand.matrix.codec, operand.bytes_from(row));
        // Narrow vectors pass over sixteen rows several times, and each pass asks for its share of the next.
        let is_streamed = I::LANES == LANES && codec.shape.layout == Layout::Panels;
        let lead = PREFETCH_LEAD + if is_streamed { 0 } else { operand.panel_bytes };
        let ahead = blocks.as_ptr().wrapping_add(lead + row % LANES * (operand.panel_bytes / LANES));
        let tables = each!(|field| biased(codec.tables[field], I::BIAS));
        Self { isa, operand, row, bits: codec.shape.bits, blocks, ahead, tables, unit: codec.unit }
    }

    #[inline(always)]
    fn unpack(&self, block: usize, to: &mut impl Sink<I>) {
        let (isa, size) = (self.isa, block_bytes(self.bits, G));
        let share = size / LANES * I::LANES;
        let mut ahead = self.ahead.wrapping_add(block.wrapping_mul(share));
        let mut staging = self.operand.staging.map(RefCell::borrow_mut);
        let block = match &mut staging {
            None => &self.blocks[block * size..][..size],
            Some(staging) => {
                stage(isa, self.operand.matrix, self.row, block, &mut staging.1);
                &staging.1[..size]
            }
        };
        isa.prefetch(ahead.wrapping_add(share - 1));
        let (mut lines, mut index) = (block[NORMS_BYTES..].as_chunks().0, 0);
        while !lines.is_empty() {
            let codes = match self.bits {
                4 => self.next_run::<4>(&mut lines, &mut ahead),
                3 => self.next_run::<3>(&mut lines, &mut ahead),
                2 => self.next_run::<2>(&mut lines, &mut ahead),
                _ => self.next_run::<1>(&mut lines, &mut ahead),
            };
            to.run(index % (G / 32), codes, codes[0]);
            index += 1;
        }
        to.finish(Floats(isa, isa.load_f16(&block[2 * self.lane()..])) * self.unit);
    }
}

impl<I: Isa, const G: usize> Rows<'_, I, G> {
    /// The place of the first row among the sixteen of a block.
    #[inline(always)]
    fn lane(&self) -> usize {
        self.row & (LANES - I::LANES)
    }

    /// Takes the codes of a run of `B`-bit indices. A nibble that holds several is looked up once for each.
    #[inline(always)]
    fn next_run<const B: usize>(&self, lines: &mut &[Line], ahead: &mut *const u8) -> [Ints<I>; 8] {
        let (isa, (run, rest)) = (self.isa, lines.split_first_chunk::<B>().expect("a block is whole runs"));
        *lines = rest;
        unroll!(B, |k| if k * I::LANES % LANES == 0 {
            isa.prefetch(ahead.wrapping_add(4 * I::LANES * k));
        });
        *ahead = ahead.wrapping_add(4 * I::LANES * B);

        let stored: [_; B] = each!(|k| Ints(isa, read(&run[k][4 * self.lane()..])));
        let words: [_; 4] =
            if const { B == 3 } { unfold(each!(|k| stored[k % B])) } else { each!(|k| stored[k % B]) };
        let per_nibble = const { 4 / field_bits(B) };
        each!(|quad| {
            let nibble = quad / per_nibble;
            words[nibble / 2].nibbles(nibble % 2).lookup(self.tables[quad % per_nibble])
        })
    }
}
