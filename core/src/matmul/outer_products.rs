//! Many tokens on Arm's matrix unit. NEON unpacks a span of a strip of rows, and the unit sweeps every token over it.
//!
//! ```text
//! for each strip of rows, for each span of columns:
//!     unpack the span to weights: run scale * (code - zero)                    Keeper
//!     for each tile of tokens, for each block:                                 Sme2::sweep
//!         S = sum over the columns of activation codes (x) weights
//!         M = sum over the runs of activation sums (x) run minimums
//!         totals += (f32(S) * scale - f32(M) * min scale) * activation scale
//! ```
//!
//! Outer products are cheap. Taking sums out of ZA is dear, and so is entering streaming mode:
//!
//! - A run's scale is multiplied into its weights, so that sums leave ZA once a block and not once a run. Such
//!   weights need 16 bits, and take twice the outer products. Formats without run scales keep to 8.
//! - The tile is all of ZA: four vectors of rows by one of tokens, or 64 by 16 on Apple's CPUs.
//! - Activations are stored token by token, and each tile is transposed again for each strip, through ZA. Keeping
//!   them would take memory that grows with the tokens. The tile is wide in rows to spread that cost.
//! - One stay in streaming mode does all the tokens. Between spans the totals wait in the output.
//! - The float steps are plain vector instructions, since those that accumulate in ZA are fused.
//! - Only the unpacking is compiled for each format, and it is the one that every level uses.

use core::fmt;
use core::marker::PhantomData;
use core::mem::offset_of;
use core::ops::Range;

use bytemuck::{Pod, Zeroable, cast, cast_slice};

use super::{Panel, Prefetcher, Product, Stored};
use crate::activation::Record;
use crate::format::unpack::{HasScheme, Scheme, Sink};
use crate::isa::sme::{BlockLines, FourRows, Records, Sme2, Sweep};
use crate::isa::{Codes, Floats, Ints, Isa, Vectors, enter};
use crate::unroll::unroll;
use crate::{Activations, Level, SPAN};

/// Fewer tokens stay on i8mm. These fill a tile on Apple's CPUs; the best number has not been measured.
const FEWEST_TOKENS: usize = 16;

/// The rows of a NEON panel.
const PANEL: usize = size_of::<FourRows>() / 4;

/// The lines of the largest span. One more lets a sweep start at a row within a panel.
const STRIP_LINES: usize = lines_of(Scheme::scaled(16, Codes::Signed).with_mins()).count() + 1;

/// The matrix unit, if it is to compute this product. One of no tokens asks for the kernel's name.
#[inline(always)]
pub(super) fn unit_for<M: Stored>(product: &Product<'_, M>) -> Option<Sme2> {
    let is_few = (1..FEWEST_TOKENS).contains(&product.input.tokens);
    product.matrix.cpu().matrix_unit().filter(|unit| !is_few && unit.is_free())
}

/// The word in a kernel's name that says when it runs, with a space. Other levels have none.
pub(crate) struct Threshold(pub(crate) Level);

impl fmt::Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == Level::Sme2 { write!(f, "from-{FEWEST_TOKENS}-tokens ") } else { Ok(()) }
    }
}

const fn lines_of(scheme: Scheme) -> BlockLines {
    BlockLines {
        mins: if scheme.mins { SPAN / scheme.run / 2 } else { 0 },
        weights: scheme.width / if scheme.scaled { 2 } else { 4 },
        is_wide: scheme.scaled,
    }
}

/// `I` has to be a level of NEON.
#[inline(never)]
pub(super) fn multiply<'a, I: Isa, P: Panel<'a, I>>(
    isa: I,
    unit: Sme2,
    Product { matrix, rows, input, out }: Product<'a, P::Matrix>,
) {
    if out.is_empty() {
        return;
    }
    let (scheme, lanes) = (P::Format::SCHEME, unit.lanes());
    let (blocks, block_len) = (matrix.columns() / scheme.width, lines_of(scheme).count() * lanes);
    let weights = matrix.bytes_from(rows.start / PANEL * PANEL);
    let mut prefetcher = Prefetcher::new(isa, weights, lanes * blocks * P::BLOCK_BYTES);
    let unpack = &mut |rows: Range<usize>, blocks: Range<usize>, strip: &mut [FourRows]| {
        let prefetcher = &mut prefetcher;
        enter!(isa, {
            for (slot, row) in rows.step_by(PANEL).enumerate() {
                let panel = P::open(isa, matrix, row);
                for (block, to) in blocks.clone().zip(strip.chunks_exact_mut(block_len)) {
                    prefetcher.advance(isa, P::BLOCK_BYTES);
                    let (to, scheme) = (&mut to[slot..], PhantomData);
                    panel.unpack(block, &mut Keeper::<P::Format> { unit, to, lanes, block, scheme });
                }
            }
        });
    };
    let strips = Strips { unit, scheme, blocks, rows, input, out, unpack };
    match lanes {
        ..=16 => strips.multiply::<16>(),
        32 => strips.multiply::<32>(),
        _ => strips.multiply::<64>(),
    }
}

/// Unpacks some rows, from the start of a panel, and some blocks of one span, to a strip.
type Unpacker<'a> = dyn FnMut(Range<usize>, Range<usize>, &mut [FourRows]) + 'a;

/// A product in any format.
struct Strips<'a> {
    unit: Sme2,
    scheme: Scheme,
    blocks: usize,
    rows: Range<usize>,
    input: &'a Activations<'a>,
    out: &'a mut [f32],
    unpack: &'a mut Unpacker<'a>,
}

/// Memory for vectors of up to `LANES` lanes, placed so that none crosses more cache lines than it has to.
#[repr(C, align(128))]
struct Room<const LANES: usize> {
    strip: [[FourRows; LANES]; STRIP_LINES],
    transposed: [[FourRows; LANES]; Sme2::TRANSPOSED_LINES],
    min_terms: [[FourRows; LANES]; LANES],
}

impl Strips<'_> {
    /// Not inlined, so that only CPUs with long vectors pay for them in stack.
    #[inline(never)]
    fn multiply<const LANES: usize>(self) {
        let Self { unit, scheme, blocks, rows, input, out, unpack } = self;
        let zeros = [FourRows::zeroed(); LANES];
        let mut room = Room { strip: [zeros; _], transposed: [zeros; _], min_terms: [zeros; _] };
        let (strip_rows, per_span) = (PANEL * unit.lanes(), SPAN / scheme.width);
        let sums_at =
            if scheme.run == 16 { offset_of!(Record, sums_of_16) } else { offset_of!(Record, sums_of_32) };
        let (size, scales_at) = (size_of::<Record>(), offset_of!(Record, scales));
        const { assert!(offset_of!(Record, codes) == 0) };

        for row in (rows.start / PANEL * PANEL..rows.end).step_by(strip_rows) {
            let wanted = row.max(rows.start)..rows.end.min(row + strip_rows);
            for (span, bytes) in input.spans.chunks_exact(input.tokens * size).enumerate() {
                let blocks = span * per_span..blocks.min((span + 1) * per_span);
                unpack(row..wanted.end, blocks.clone(), room.strip.as_flattened_mut());
                unit.sweep(Sweep {
                    strip: &cast_slice(room.strip.as_flattened())[wanted.start - row..],
                    lines: lines_of(scheme),
                    blocks: blocks.len(),
                    records: Records { bytes, size, scales_at, sums_at },
                    transposed: room.transposed.as_flattened_mut(),
                    min_terms: room.min_terms.as_flattened_mut(),
                    totals: &mut out[wanted.start - rows.start..],
                    rows: wanted.len(),
                    stride: rows.len(),
                    is_first: span == 0,
                });
            }
        }
    }
}

/// Writes a block of one panel to its place in each of the block's lines.
struct Keeper<'a, S> {
    unit: Sme2,
    /// Starts at the panel's place in the first line.
    to: &'a mut [FourRows],
    lanes: usize,
    /// Which block of the row it is.
    block: usize,
    scheme: PhantomData<S>,
}

impl<S: HasScheme> Keeper<'_, S> {
    const LINES: BlockLines = {
        let (scheme, lines) = (S::SCHEME, lines_of(S::SCHEME));
        assert!(SPAN / scheme.width * lines.count() < STRIP_LINES);
        assert!(!scheme.mins || scheme.width == if scheme.scaled { SPAN } else { scheme.run });
        lines
    };

    #[inline(always)]
    fn put(&mut self, line: usize, words: impl Pod) {
        self.to[line * self.lanes] = cast(words);
    }
}

impl<I: Isa, S: HasScheme> Sink<I> for Keeper<'_, S> {
    #[inline(always)]
    fn run<const W: usize>(&mut self, index: usize, codes: [Ints<I>; W], scale: Ints<I>) {
        let zero = match S::SCHEME.codes {
            Codes::Unsigned { zero, .. } => zero,
            Codes::Signed => I::BIAS,
        };
        let (first, scale) = (Self::LINES.first_weight(), cast(scale.0.repeat_low_halves(scale.1)));
        unroll!(W, |w| {
            let (word, codes) = (index * W + w, cast(codes[w].1));
            if const { S::SCHEME.scaled } {
                let weights = self.unit.wide_weights(codes, zero, scale);
                unroll!(2, |k| self.put(first + 2 * word + k, weights[k]));
            } else {
                self.put(first + word, self.unit.narrow_weights(codes, zero));
            }
        });
    }

    #[inline(always)]
    fn mins(&mut self, index: usize, even: Ints<I>, odd: Ints<I>) {
        self.put(index, (even | odd << 16).1);
    }

    #[inline(always)]
    fn finish_with_mins(&mut self, scale: Floats<I>, min_scale: Floats<I>) {
        if const { S::SCHEME.mins && !S::SCHEME.scaled } {
            // The block is one run. Its minimum is 1, and it has none for the span's other runs.
            let run = self.block % (SPAN / S::SCHEME.run);
            for pair in 0..Self::LINES.mins {
                self.put(pair, scale.0.ints(i32::from(pair == run / 2) << (run % 2 * 16)).1);
            }
        }
        if const { S::SCHEME.mins } {
            self.put(Self::LINES.mins, min_scale.1);
        }
        self.put(Self::LINES.count() - 1, scale.1);
    }
}
