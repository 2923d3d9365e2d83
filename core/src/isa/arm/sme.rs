//! Arm's matrix unit, SME2: a strip of rows times every token, in one stay in streaming mode.
//!
//! ZA is four square tiles of 32-bit sums. An outer product takes a vector with a token to each lane and one with a
//! row to each lane, and adds the dot product of every two lanes to a tile. The tiles lie side by side here, so
//! that slice `t` of all four is a *line*: token `t`'s word for each row of the strip.
//!
//! The compiler knows nothing of streaming mode, where its NEON would trap, and Apple's CPUs have no SVE outside
//! it. So everything between `smstart` and `smstop` is one block of assembly.

use core::arch::aarch64::*;
use core::arch::asm;
use core::mem::offset_of;

use bytemuck::cast;

use crate::isa::intrinsics;
use crate::unroll::each;

/// Invariant: the CPU has SME2, and the operating system lets programs use it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Sme2(());

/// A word for each of four rows. A line is as many of these as a streaming vector has lanes.
pub(crate) type FourRows = int32x4_t;

/// The columns of a sweep, at most, and the codes that a token's record starts with.
const COLUMNS: usize = 256;

/// The lines of a block, in order: its minimums and their scale if it has them, its weights, and its scale.
#[derive(Clone, Copy)]
pub(crate) struct BlockLines {
    /// Lines with two `i16` minimums to a word, one for each run of all [`COLUMNS`]: 0, 4 or 8.
    pub(crate) mins: usize,
    /// Lines of weights, a multiple of four.
    pub(crate) weights: usize,
    /// Whether a word is two `i16` weights, and not four `i8`.
    pub(crate) is_wide: bool,
}

impl BlockLines {
    pub(crate) const fn first_weight(self) -> usize {
        if self.mins > 0 { self.mins + 1 } else { 0 }
    }

    pub(crate) const fn count(self) -> usize {
        self.first_weight() + self.weights + 1
    }

    const fn columns(self) -> usize {
        self.weights * if self.is_wide { 2 } else { 4 }
    }
}

/// A record for each token, which starts with its `i8` codes. The other fields count bytes.
#[derive(Clone, Copy)]
pub(crate) struct Records<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) size: usize,
    /// Where the `f32` scale of every 32 codes is.
    pub(crate) scales_at: usize,
    /// Where the `i16` sum of every run is.
    pub(crate) sums_at: usize,
}

/// The arguments of [`Sme2::sweep`].
pub(crate) struct Sweep<'a> {
    /// The lines of the blocks, from the first row that is wanted.
    pub(crate) strip: &'a [u32],
    pub(crate) lines: BlockLines,
    pub(crate) blocks: usize,
    pub(crate) records: Records<'a>,
    /// Room for [`Sme2::TRANSPOSED_LINES`] lines.
    pub(crate) transposed: &'a mut [FourRows],
    /// Room for a line for each lane.
    pub(crate) min_terms: &'a mut [FourRows],
    /// For each token, `stride` apart, a total for each of `rows`.
    pub(crate) totals: &'a mut [f32],
    pub(crate) rows: usize,
    pub(crate) stride: usize,
    /// Whether the totals start at zero, whatever they hold.
    pub(crate) is_first: bool,
}

/// What the assembly reads only between its loops, and so has no registers for.
struct Constants {
    strip: *const u32,
    transposed: *mut FourRows,
    min_terms: *mut FourRows,
    blocks: usize,
    weights: usize,
    sums_at: usize,
    scales_at: usize,
    /// The bytes from one block's activation scale to the next one's.
    scale_step: usize,
    /// The rows whose totals the first block adds to.
    first_rows: usize,
}

/// Assembly that runs `body` for each token of the tile, with `za0h.b[w12, 0:3]` as its line.
macro_rules! for_each_token {
    ($($body:expr),*) => {
        concat!("mov w12, #0\n 20:\n", $($body, "\n",)* "add w12, w12, #4\n cmp x12, {slices}\n b.lo 20b\n")
    };
}

/// Assembly that appends `left` vectors to `to`, each with one word of every token. The words come from bytes `at`
/// to `end` of the records: `load` puts a line of them in z0 to z3, from so many vectors' worth of bytes.
macro_rules! transpose {
    ($vectors:literal, $load:literal) => {
        concat!(
            "30: whilelt pn10.b, {at}, {end}, vlx",
            $vectors,
            "\n mov {from}, {records}\n",
            for_each_token!(
                $load,
                "mova za0h.b[w12, 0:3], {{z0.b-z3.b}}",
                "add {from}, {from}, {record_size}"
            ),
            "addvl {at}, {at}, #",
            $vectors,
            "
            .irp tile, 0, 1, 2, 3
                mov w12, #0
            31: mova {{z0.s-z3.s}}, za\\tile\\()v.s[w12, 0:3]
                st1w {{z0.s-z3.s}}, pn8, [{to}]
                addvl {to}, {to}, #4
                subs {left}, {left}, #4
                b.eq 32f
                add w12, w12, #4
                cmp x12, {lanes}
                b.lo 31b
            .endr
                b 30b
            32:\n"
        )
    };
}

/// Assembly that sets ZA to the sum of the outer products of `left` vectors of tokens, at `word`, with as many
/// lines, at `line`. It then loads the line after those, their scales, into z28 to z31.
macro_rules! outer_products {
    ($size:literal) => {
        concat!("
                zero {{za}}
            40: ld1w {{z0.s-z3.s}}, pn8/z, [{word}]
                ld1w {{z16.s-z19.s}}, pn8/z, [{line}]
                ld1w {{z20.s-z23.s}}, pn8/z, [{line}, #4, mul vl]
                ld1w {{z24.s-z27.s}}, pn8/z, [{line}, #8, mul vl]
                ld1w {{z28.s-z31.s}}, pn8/z, [{line}, #12, mul vl]\n",
                outer_products!($size, "z0", "z16", "z17", "z18", "z19"),
                outer_products!($size, "z1", "z20", "z21", "z22", "z23"),
                outer_products!($size, "z2", "z24", "z25", "z26", "z27"),
                outer_products!($size, "z3", "z28", "z29", "z30", "z31"), "
                addvl {word}, {word}, #4
                addvl {line}, {line}, #16
                subs {left}, {left}, #4
                b.ne 40b
                ld1w {{z28.s-z31.s}}, pn8/z, [{line}]
                addvl {line}, {line}, #4\n"
        )
    };
    ($size:literal, $tokens:literal, $a:literal, $b:literal, $c:literal, $d:literal) => {
        concat!(
            "smopa za0.s, p0/m, p0/m, ", $tokens, $size, ", ", $a, $size, "\n",
            "smopa za1.s, p0/m, p0/m, ", $tokens, $size, ", ", $b, $size, "\n",
            "smopa za2.s, p0/m, p0/m, ", $tokens, $size, ", ", $c, $size, "\n",
            "smopa za3.s, p0/m, p0/m, ", $tokens, $size, ", ", $d, $size, "\n",
        )
    };
}

/// Assembly that applies a float instruction to the line in z0 to z3, and to four other registers.
macro_rules! on_line {
    ($instruction:literal, $a:literal, $b:literal, $c:literal, $d:literal) => {
        concat!(
            $instruction,
            " z0.s, z0.s, ",
            $a,
            ".s\n",
            $instruction,
            " z1.s, z1.s, ",
            $b,
            ".s\n",
            $instruction,
            " z2.s, z2.s, ",
            $c,
            ".s\n",
            $instruction,
            " z3.s, z3.s, ",
            $d,
            ".s\n",
        )
    };
}

/// Assembly that sets z0 to z3 to a token's sums, as floats, times the scales in z28 to z31.
macro_rules! scaled_sums {
    () => {
        concat!(
            "mova {{z0.b-z3.b}}, za0h.b[w12, 0:3]\n",
            "scvtf {{z0.s-z3.s}}, {{z0.s-z3.s}}\n",
            on_line!("fmul", "z28", "z29", "z30", "z31"),
        )
    };
}

impl Sme2 {
    /// The lines, of four vectors each, that a tile of tokens takes with its codes widened, and its sums of 16.
    pub(crate) const TRANSPOSED_LINES: usize = (COLUMNS / 2 + COLUMNS / 32) / 4;

    /// # Safety
    ///
    /// The type's invariant holds.
    pub(in crate::isa) unsafe fn assume() -> Self {
        Self(())
    }

    /// The 32-bit lanes of a streaming vector: a power of two from 4 to 64. Each thread may have its own.
    pub(crate) fn lanes(self) -> usize {
        let bytes: usize;
        // SAFETY: the CPU has SME, and this instruction needs no streaming mode.
        unsafe { asm!(".arch_extension sme", "rdsvl {}, #1", out(reg) bytes, options(nomem, nostack)) };
        bytes / 4
    }

    /// Whether ZA may be overwritten. Under the lazy saving scheme of Arm's calling convention it is either off at
    /// a call, or holds a caller's data, and then this register says so.
    pub(crate) fn is_free(self) -> bool {
        let lazy_save: usize;
        // SAFETY: the register exists wherever SME does.
        unsafe {
            asm!(".arch_extension sme", "mrs {}, tpidr2_el0", out(reg) lazy_save, options(nomem, nostack))
        };
        lazy_save == 0
    }

    intrinsics! {
        fn subtract_bytes(codes: FourRows, zero: u8) -> FourRows { cast(vsubq_u8(cast(codes), vdupq_n_u8(zero))) }
        fn multiply_halves(a: int16x8_t, b: FourRows) -> FourRows { cast(vmulq_s16(a, cast(b))) }
        fn widen_pairs(bytes: FourRows) -> [int16x8_t; 2] {
            let order: [u8; 16] = [0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15];
            let pairs = vqtbl1q_s8(cast(bytes), cast(order));
            [vmovl_s8(vget_low_s8(pairs)), vmovl_high_s8(pairs)]
        }
    }

    /// A word of codes as a word of `i8` weights.
    #[inline(always)]
    pub(crate) fn narrow_weights(self, codes: FourRows, zero: u8) -> FourRows {
        self.subtract_bytes(codes, zero)
    }

    /// A word of codes as two words of `i16` weights, times `scale`, which is in both halves of each lane.
    #[inline(always)]
    pub(crate) fn wide_weights(self, codes: FourRows, zero: u8, scale: FourRows) -> [FourRows; 2] {
        let pairs = self.widen_pairs(self.subtract_bytes(codes, zero));
        each!(|k| self.multiply_halves(pairs[k], scale))
    }

    /// Adds the product of each block and each token to the totals, as the numeric contract says.
    ///
    /// # Panics
    ///
    /// If ZA is not free, or a slice is too short.
    pub(crate) fn sweep(self, sweep: Sweep<'_>) {
        let Sweep { strip, lines, blocks, records, transposed, min_terms, totals, rows, stride, is_first } =
            sweep;
        let (lanes, tokens) = (self.lanes(), records.bytes.len() / records.size);
        assert!(self.is_free());
        assert!(matches!(lines.mins, 0 | 4 | 8) && matches!(lines.columns(), 32 | 64 | 128 | 256));
        assert!((1..=COLUMNS / lines.columns()).contains(&blocks) && (1..=4 * lanes).contains(&rows));
        assert!(strip.len() >= blocks * lines.count() * 4 * lanes);
        assert!(transposed.len() >= Self::TRANSPOSED_LINES * lanes && min_terms.len() >= lanes * lanes);
        assert!(records.size >= COLUMNS && records.size - COLUMNS / 8 >= records.scales_at);
        assert!(records.size - 4 * lines.mins >= records.sums_at);
        assert!(tokens > 0 && totals.len() >= stride.saturating_mul(tokens - 1).saturating_add(rows));

        let constants = Constants {
            strip: strip.as_ptr(),
            transposed: transposed.as_mut_ptr(),
            min_terms: min_terms.as_mut_ptr(),
            blocks,
            weights: lines.weights,
            sums_at: records.sums_at,
            scales_at: records.scales_at,
            scale_step: lines.columns() / 8,
            first_rows: if is_first { 0 } else { rows },
        };
        // SAFETY: the CPU has SME2. The assertions keep every access within its slice, and predicates keep those to
        // the totals within `rows`. ZA was off and is left off, and switching modes clears only the registers listed.
        unsafe {
            asm!(
                ".arch_extension sme2",
                "smstart",
                "ptrue p0.b",
                "ptrue pn8.b",
                "whilelt pn9.s, xzr, {rows}, vlx4",
                "cntw {lanes}",

                // For each tile of tokens. Slices past the last token hold anything, and are never read.
                "2: cmp {tokens}, {lanes}",
                "csel {slices}, {tokens}, {lanes}, lo",
                "lsl {slices}, {slices}, #2",

                // Turn the tokens' run sums, and then their codes, to a token a lane.
                "ldr {to}, [{constants}, #{TRANSPOSED}]",
                "cbz {mins}, 3f",
                "ldr {at}, [{constants}, #{SUMS_AT}]",
                "add {end}, {at}, {mins}, lsl #2",
                "mov {left}, {mins}",
                transpose!(4, "ld1b {{z0.b-z3.b}}, pn10/z, [{from}, {at}]"),
                "3: mov {at}, #0",
                "mov {end}, #{COLUMNS}",
                "cbz {is_wide}, 4f",
                "mov {left}, #{COLUMNS} / 2",
                transpose!(2, "ld1b {{z4.b-z5.b}}, pn10/z, [{from}, {at}]\n sunpk {{z0.h-z3.h}}, {{z4.b-z5.b}}"),
                "b 5f",
                "4: mov {left}, #{COLUMNS} / 4",
                transpose!(4, "ld1b {{z0.b-z3.b}}, pn10/z, [{from}, {at}]"),

                // Lanes that pn11 leaves out are loaded as zero, which is how the totals start.
                "5: ldr {left}, [{constants}, #{FIRST_ROWS}]",
                "whilelt pn11.s, xzr, {left}, vlx4",
                "ldr {line}, [{constants}, #{STRIP}]",
                "ldr {word}, [{constants}, #{TRANSPOSED}]",
                "rdvl {left}, #1",
                "madd {word}, {mins}, {left}, {word}",
                "ldr {at}, [{constants}, #{SCALES_AT}]",
                "ldr {end}, [{constants}, #{BLOCKS}]",

                // For each block, with `at` at its activation scale, and `end` counting down.
                "6: cbz {mins}, 7f",
                // min_terms = f32(M) * min scale
                "mov {from}, {word}",
                "ldr {word}, [{constants}, #{TRANSPOSED}]",
                "mov {left}, {mins}",
                outer_products!(".h"),
                "mov {word}, {from}",
                "ldr {to}, [{constants}, #{MIN_TERMS}]",
                for_each_token!(scaled_sums!(), "st1w {{z0.s-z3.s}}, pn8, [{to}]", "addvl {to}, {to}, #4"),

                // ZA = S
                "7: ldr {left}, [{constants}, #{WEIGHTS}]",
                "cbz {is_wide}, 8f",
                outer_products!(".h"),
                "b 9f",
                "8:",
                outer_products!(".b"),

                // total = total + (f32(S) * scale - min_terms) * activation scale
                "9: add {from}, {records}, {at}",
                "mov {to}, {totals}",
                "ldr {left}, [{constants}, #{MIN_TERMS}]",
                for_each_token!(
                    scaled_sums!(),
                    "cbz {mins}, 21f",
                    "ld1w {{z4.s-z7.s}}, pn8/z, [{left}]",
                    "addvl {left}, {left}, #4",
                    on_line!("fsub", "z4", "z5", "z6", "z7"),
                    "21: ld1rw {{z8.s}}, p0/z, [{from}]",
                    "ld1w {{z4.s-z7.s}}, pn11/z, [{to}]",
                    on_line!("fmul", "z8", "z8", "z8", "z8"),
                    on_line!("fadd", "z4", "z5", "z6", "z7"),
                    "st1w {{z0.s-z3.s}}, pn9, [{to}]",
                    "add {from}, {from}, {record_size}",
                    "add {to}, {to}, {stride}, lsl #2"
                ),
                "whilelt pn11.s, xzr, {rows}, vlx4",
                "ldr {left}, [{constants}, #{SCALE_STEP}]",
                "add {at}, {at}, {left}",
                "subs {end}, {end}, #1",
                "b.ne 6b",

                "madd {records}, {lanes}, {record_size}, {records}",
                "mov {totals}, {to}",
                "subs {tokens}, {tokens}, {lanes}",
                "b.hi 2b",
                "smstop",

                constants = in(reg) &raw const constants,
                mins = in(reg) lines.mins,
                is_wide = in(reg) usize::from(lines.is_wide),
                record_size = in(reg) records.size,
                rows = in(reg) rows,
                stride = in(reg) stride,
                records = inout(reg) records.bytes.as_ptr() => _,
                totals = inout(reg) totals.as_mut_ptr() => _,
                tokens = inout(reg) tokens => _,
                lanes = out(reg) _,
                slices = out(reg) _,
                line = out(reg) _,
                word = out(reg) _,
                from = out(reg) _,
                to = out(reg) _,
                at = out(reg) _,
                end = out(reg) _,
                left = out(reg) _,
                COLUMNS = const COLUMNS,
                STRIP = const offset_of!(Constants, strip),
                TRANSPOSED = const offset_of!(Constants, transposed),
                MIN_TERMS = const offset_of!(Constants, min_terms),
                BLOCKS = const offset_of!(Constants, blocks),
                WEIGHTS = const offset_of!(Constants, weights),
                SUMS_AT = const offset_of!(Constants, sums_at),
                SCALES_AT = const offset_of!(Constants, scales_at),
                SCALE_STEP = const offset_of!(Constants, scale_step),
                FIRST_ROWS = const offset_of!(Constants, first_rows),
                out("x12") _,
                out("v0") _, out("v1") _, out("v2") _, out("v3") _, out("v4") _, out("v5") _,
                out("v6") _, out("v7") _, out("v8") _, out("v9") _, out("v10") _, out("v11") _,
                out("v12") _, out("v13") _, out("v14") _, out("v15") _, out("v16") _, out("v17") _,
                out("v18") _, out("v19") _, out("v20") _, out("v21") _, out("v22") _, out("v23") _,
                out("v24") _, out("v25") _, out("v26") _, out("v27") _, out("v28") _, out("v29") _,
                out("v30") _, out("v31") _, out("p0") _, out("p1") _, out("p2") _, out("p3") _,
                out("p4") _, out("p5") _, out("p6") _, out("p7") _, out("p8") _, out("p9") _,
                out("p10") _, out("p11") _, out("p12") _, out("p13") _, out("p14") _, out("p15") _,
                out("ffr") _,
                options(nostack),
            );
        }
    }
}
