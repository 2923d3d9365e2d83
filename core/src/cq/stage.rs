//! Reads Cactus's two layouts in place, by moving one group of a few rows into a block.

use core::array::from_fn;

use super::Matrix;
use super::block::{LANES, Line, NORMS_BYTES, fold};
use super::header::Layout;
use crate::isa::{Ints, Isa, Rows, enter, read, write};
use crate::unroll::{each, unroll};

/// Fills the lanes of `out` for the vector of rows that starts at `row`. Those past the last row hold anything.
///
/// One copy for each instruction set serves every bit width and group size.
#[inline(always)]
pub(super) fn stage<I: Isa>(isa: I, matrix: &Matrix<'_>, row: usize, block: usize, out: &mut [u8]) {
    enter!(isa, {
        let shape = &matrix.codec.shape;
        let (norms, lines) = out.split_at_mut(NORMS_BYTES);
        let lines = &mut lines.as_chunks_mut().0[..shape.width() * shape.bits / 32];
        let (group, groups) =
            if shape.is_orthogonal { (0, 1) } else { (block, shape.columns >> shape.group.ilog2()) };
        let (row_bytes, start) = (shape.columns * shape.bits / 8, block * 4 * lines.len());
        let (rows, stored_norms) = (row..shape.rows.min(row + I::LANES), matrix.norms());
        if shape.layout == Layout::Plain {
            for row in rows {
                norms.as_chunks_mut::<2>().0[row % LANES] = stored_norms.as_chunks().0[row * groups + group];
            }
            plain(isa, &matrix.data[row * row_bytes..], row_bytes, start, row % LANES, lines);
        } else {
            for quad in rows.start / 4..rows.end.div_ceil(4) {
                norms.as_chunks_mut::<8>().0[quad % 4] = stored_norms.as_chunks().0[quad * groups + group];
                let tiles = &matrix.data[4 * quad * row_bytes..][..4 * row_bytes];
                interleaved(shape.bits, &tiles[4 * start..], quad % 4, lines);
            }
        }
        if shape.bits == 3 {
            // Interleaved rows were written four at a time, even for a narrower vector.
            let count = if shape.layout == Layout::Plain { I::LANES } else { I::LANES.max(4) };
            for lane in (row % LANES / count * count..).take(count).step_by(I::LANES) {
                for run in lines.as_chunks_mut().0 {
                    refold(isa, lane, run);
                }
            }
        }
    });
}

/// Copies the words at `start` of each row, as far as the row goes.
#[inline(always)]
fn plain<I: Isa>(isa: I, data: &[u8], row_bytes: usize, start: usize, lane: usize, lines: &mut [Line]) {
    if lines.len().is_multiple_of(4) && start + 4 * lines.len() <= row_bytes {
        let rows = Rows::new(data, row_bytes);
        for (index, lines) in lines.as_chunks_mut::<4>().0.iter_mut().enumerate() {
            let words = isa.transpose(rows.part(start + 16 * index, 16).pieces(0));
            unroll!(4, |k| write(words[k], &mut lines[k][4 * lane..]));
        }
        return;
    }
    for (lane, row) in (lane..lane + I::LANES).zip(data.chunks(row_bytes)) {
        let (words, rest) = row[start..].as_chunks::<4>();
        lines.iter_mut().zip(words).for_each(|(line, &word)| line.as_chunks_mut().0[lane] = word);
        if let Some(line) = lines.get_mut(words.len()) {
            line[4 * lane..][..rest.len()].copy_from_slice(rest);
        }
    }
}

/// Gives four rows the words that they would have in the plain layout. CQ4's are taken as they are.
#[inline(always)]
fn interleaved(bits: usize, tile: &[u8], quad: usize, lines: &mut [Line]) {
    let pieces = lines.iter_mut().map(|line| &mut line.as_chunks_mut::<16>().0[quad]);
    match bits {
        4 => pieces.zip(tile.as_chunks().0).for_each(|(to, &from)| *to = from),
        3 => {
            for (lines, run) in lines.as_chunks_mut::<3>().0.iter_mut().zip(tile.as_chunks::<48>().0) {
                // Each six bytes have twelve bits of each row.
                let sixes: [u64; 8] =
                    each!(|k| if k < 7 { read(&run[6 * k..]) } else { read::<u64>(&run[40..]) >> 16 });
                let fields: [[u32; 4]; 8] = each!(|k| each!(|row| (sixes[k] >> (12 * row)) as u32 & 0xfff));
                let [a, b, c, d, e, f, g, h] = fields;
                let words: [[u32; 4]; 3] = [
                    each!(|row| a[row] | b[row] << 12 | c[row] << 24),
                    each!(|row| c[row] >> 8 | d[row] << 4 | e[row] << 16 | f[row] << 28),
                    each!(|row| f[row] >> 4 | g[row] << 8 | h[row] << 20),
                ];
                unroll!(3, |k| write(words[k], &mut lines[k][16 * quad..]));
            }
        }
        _ => {
            for (to, from) in pieces.zip(tile.as_chunks::<16>().0) {
                *to = from_fn(|byte| from[byte % 4 * 4 + byte / 4]);
            }
        }
    }
}

/// Turns a run of 32 consecutive three-bit indices into folded nibbles.
#[inline(always)]
fn refold<I: Isa>(isa: I, lane: usize, run: &mut [Line; 3]) {
    let [a, b, c] = each!(|k| Ints(isa, read(&run[k][4 * lane..])));
    let eights = [a, a >> 24 | b << 8, b >> 16 | c << 16, c >> 8];
    let folded = fold(each!(|k| {
        let fours = eights[k] & 0xfff | eights[k] << 4 & 0x0fff_0000;
        let twos = fours & 0x003f_003f | fours << 2 & 0x3f00_3f00;
        twos & 0x0707_0707 | twos << 1 & 0x7070_7070
    }));
    unroll!(3, |k| write(folded[k].1, &mut run[k][4 * lane..]));
}
