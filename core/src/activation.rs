//! Rounding the input of a matrix product to the form that its kernel multiplies.

use bytemuck::{Pod, Zeroable, cast_slice_mut, from_bytes_mut};

use crate::Error;
use crate::isa::{Cpu, Floats, Isa, Vectors, dispatch};
use crate::math::{ROUNDER, round_to_13_bits};
use crate::unroll::{each, unroll};

/// Activations are rounded and stored in spans of this many columns.
pub const SPAN: usize = 256;

/// One span of a token's `row`, which has to have `columns` values. The last span may be short.
#[inline]
pub(crate) fn span_of(row: &[f32], columns: usize, span: usize) -> Result<&[f32], Error> {
    Error::check_length("a row of activations", columns, row.len())?;
    row.chunks(SPAN).nth(span).ok_or(Error::Invalid("the span is not within the row"))
}

/// One token's span of activations, rounded to int8. Columns past the end of the row are zero.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Record {
    /// The `i8` codes, in words.
    pub(crate) codes: [[u8; 4]; SPAN / 4],
    /// The `f32` scale of every 32 codes. A wider group repeats its scale.
    pub(crate) scales: [[u8; 4]; SPAN / 32],
    /// The `i16` sum of every 32 codes.
    pub(crate) sums_of_32: [[u8; 2]; SPAN / 32],
    /// The `i16` sum of every 16 codes.
    pub(crate) sums_of_16: [[u8; 2]; SPAN / 16],
}

/// How a kernel wants its activations rounded. [`Matrix::rounding`](crate::Matrix::rounding) says which.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rounding {
    /// To int8, with a scale for every 32 values.
    Int8Per32,
    /// To int8, with a scale for every 256 values.
    Int8Per256,
    /// To floats of 13 significant bits, whose products with f16 are exact.
    Float13,
    /// Not at all.
    Float,
    /// To int8, after a rotation that only the [`cq::Matrix`](crate::cq::Matrix) itself can apply.
    #[non_exhaustive]
    Rotated {
        /// The values that share a scale.
        group: u16,
    },
    /// To int8, for blocks of 64 or 128 values.
    #[non_exhaustive]
    Strided {
        /// The values that share a scale.
        group: u16,
        /// How many columns apart the codes are that are stored side by side.
        stride: u8,
    },
}

impl Rounding {
    /// To int8, with a scale for every `group` values, and the codes of a word `stride` columns apart.
    pub(crate) const fn int8(group: usize, stride: usize) -> Self {
        match (group, stride) {
            (32, 1) => Self::Int8Per32,
            (256, 1) => Self::Int8Per256,
            (64 | 128, 1 | 4 | 8) => Self::Strided { group: group as u16, stride: stride as u8 },
            _ => panic!("no rounding has this group and stride"),
        }
    }

    /// The bytes that one span of one token takes.
    pub const fn span_bytes(self) -> usize {
        match self {
            Self::Float13 | Self::Float => SPAN * size_of::<f32>(),
            _ => size_of::<Record>(),
        }
    }

    /// The bytes that `tokens` rows of `columns` activations take, saturating at `usize::MAX`.
    pub const fn bytes(self, columns: usize, tokens: usize) -> usize {
        columns.div_ceil(SPAN).saturating_mul(tokens).saturating_mul(self.span_bytes())
    }

    /// Rounds one span of one token, for callers that share that work among threads.
    ///
    /// A buffer for [`Activations::from_spans`] holds every token's first span, then every token's second.
    ///
    /// # Errors
    ///
    /// If there are more than [`SPAN`] values, `out` is not [`Self::span_bytes`] long, or this is
    /// [`Self::Rotated`].
    #[inline]
    pub fn round_span(self, cpu: Cpu, values: &[f32], out: &mut [u8]) -> Result<(), Error> {
        if let Self::Rotated { .. } = self {
            return Err(Error::Invalid("a CQ matrix has to round its own input"));
        }
        self.round_as_given(cpu, values, out)
    }

    /// As [`Self::round_span`], for values that need no rotation, or have had it.
    pub(crate) fn round_as_given(self, cpu: Cpu, values: &[f32], out: &mut [u8]) -> Result<(), Error> {
        Error::check_length("the span's buffer", self.span_bytes(), out.len())?;
        let mut padded;
        let values: &[f32; SPAN] = match values.try_into() {
            Ok(whole) => whole,
            Err(_) => {
                padded = [0.0; SPAN];
                let too_long = Error::Length { what: "the span", expected: SPAN, actual: values.len() };
                padded.get_mut(..values.len()).ok_or(too_long)?.copy_from_slice(values);
                &padded
            }
        };
        let slots = match self {
            Self::Int8Per32 => 1,
            Self::Int8Per256 => 8,
            Self::Rotated { group } | Self::Strided { group, .. } => usize::from(group / 32),
            Self::Float13 => {
                dispatch!(cpu, |isa| shorten(isa, values, out));
                return Ok(());
            }
            Self::Float => {
                out.copy_from_slice(bytemuck::cast_slice(values));
                return Ok(());
            }
        };
        let record = from_bytes_mut(out);
        dispatch!(cpu, |isa| quantize(isa, values, slots, record));
        match self {
            Self::Strided { stride: 4, .. } => reorder::<4>(from_bytes_mut(out)),
            Self::Strided { stride: 8, .. } => reorder::<8>(from_bytes_mut(out)),
            _ => {}
        }
        Ok(())
    }
}

/// Rounded activations: the input of [`Matrix::multiply`](crate::Matrix::multiply), a row for each token.
#[derive(Clone, Copy)]
pub struct Activations<'a> {
    pub(crate) spans: &'a [u8],
    pub(crate) rounding: Rounding,
    pub(crate) columns: usize,
    pub(crate) tokens: usize,
}

impl<'a> Activations<'a> {
    /// Rounds rows of `columns` values into `buffer`, which may be at any address.
    ///
    /// # Errors
    ///
    /// If `values` is not whole rows, `buffer` is shorter than [`Rounding::bytes`], or the rounding is
    /// [`Rounding::Rotated`].
    pub fn round(
        cpu: Cpu,
        rounding: Rounding,
        values: &[f32],
        columns: usize,
        buffer: &'a mut [u8],
    ) -> Result<Self, Error> {
        Self::round_with(rounding, values, columns, buffer, |row, span, out| {
            rounding.round_span(cpu, span_of(row, columns, span)?, out)
        })
    }

    /// Has `round_span` write each span of each row to its place in `buffer`.
    pub(crate) fn round_with(
        rounding: Rounding,
        values: &[f32],
        columns: usize,
        buffer: &'a mut [u8],
        round_span: impl Fn(&[f32], usize, &mut [u8]) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        if columns == 0 || !values.len().is_multiple_of(columns) {
            return Err(Error::Invalid("the activations are not a whole number of rows"));
        }
        let tokens = values.len() / columns;
        Activations::from_spans(rounding, buffer, columns, tokens)?;
        let size = rounding.span_bytes();
        for (token, row) in values.chunks(columns).enumerate() {
            for span in 0..columns.div_ceil(SPAN) {
                round_span(row, span, &mut buffer[(span * tokens + token) * size..][..size])?;
            }
        }
        Self::from_spans(rounding, buffer, columns, tokens)
    }

    /// Activations that were rounded earlier, by [`Self::round`] or [`Rounding::round_span`].
    ///
    /// # Errors
    ///
    /// If `buffer` is shorter than [`Rounding::bytes`].
    #[inline]
    pub fn from_spans(
        rounding: Rounding,
        buffer: &'a [u8],
        columns: usize,
        tokens: usize,
    ) -> Result<Self, Error> {
        let expected = rounding.bytes(columns, tokens);
        let too_short = Error::Length { what: "the activation buffer", expected, actual: buffer.len() };
        Ok(Self { spans: buffer.get(..expected).ok_or(too_short)?, rounding, columns, tokens })
    }

    /// The number of rows.
    pub fn tokens(&self) -> usize {
        self.tokens
    }

    /// Succeeds if these are what a matrix wants, and `out` has room for just `rows` of its results each.
    pub(crate) fn check_product(
        &self,
        rounding: Rounding,
        rows: usize,
        columns: usize,
        out: &[f32],
    ) -> Result<(), Error> {
        Error::check_length("a row of activations", columns, self.columns)?;
        Error::check_length("the output", rows.saturating_mul(self.tokens), out.len())?;
        if self.rounding != rounding {
            return Err(Error::Invalid("the activations were rounded for another format"));
        }
        Ok(())
    }
}

#[inline(always)]
fn shorten<I: Isa>(isa: I, values: &[f32; SPAN], out: &mut [u8]) {
    for (values, out) in values.chunks_exact(I::LANES).zip(out.chunks_exact_mut(4 * I::LANES)) {
        crate::isa::write(round_to_13_bits(isa.load(values)).1, out);
    }
}

/// Makes each word of codes that are `STRIDE` columns apart. No code leaves its run of 32.
#[inline(never)]
fn reorder<const STRIDE: usize>(record: &mut Record) {
    for words in record.codes.as_chunks_mut::<STRIDE>().0 {
        let plain = *words;
        *words = each!(|word| each!(|byte| plain.as_flattened()[word + STRIDE * byte]));
    }
}

/// Groups whose largest magnitude is below this become zero, since 127 over it could overflow.
const NEGLIGIBLE: f32 = 1e-36;

/// Rounds to int8, with one scale for every `slots` times 32 values.
#[inline(always)]
fn quantize<I: Isa>(isa: I, values: &[f32; SPAN], slots: usize, record: &mut Record) {
    // Magnitudes are compared as integers, which puts NaN above infinity on every CPU.
    let mut largest = [0.0; SPAN / 32];
    for (group, largest) in values.chunks_exact(32 * slots).zip(largest.chunks_exact_mut(slots)) {
        let mut bits = isa.ints(0);
        for values in group.chunks_exact(I::LANES) {
            bits = bits.max(isa.load(values).abs().bits());
        }
        largest.fill(f32::from_bits(bits.largest() as u32));
    }

    let codes: &mut [u8] = cast_slice_mut(&mut record.codes);
    unroll!(8, |slot| {
        let (largest, codes) = (largest[slot], &mut codes[32 * slot..][..32]);
        let scale = if (NEGLIGIBLE..f32::INFINITY).contains(&largest) {
            let inverse = isa.floats(127.0 / largest);
            for (values, codes) in
                values[32 * slot..][..32].chunks_exact(I::LANES).zip(codes.chunks_exact_mut(I::LANES))
            {
                let rounded: Floats<I> = isa.load(values) * inverse + ROUNDER;
                isa.store_bytes(rounded.bits().1, codes);
            }
            largest / 127.0
        } else {
            codes.fill(0);
            if largest.is_finite() { 0.0 } else { f32::NAN }
        };
        record.scales[slot] = scale.to_le_bytes();
    });

    let mut sums = [0; SPAN / 16];
    for (sum, codes) in sums.iter_mut().zip(codes.as_chunks::<16>().0) {
        // Summed as unsigned bytes, in both halves of a word at once, which vectorises well.
        let mut halves = 0;
        for word in codes.as_chunks().0 {
            let biased = u32::from_le_bytes(*word) ^ 0x8080_8080;
            halves += (biased & 0x00ff_00ff) + ((biased >> 8) & 0x00ff_00ff);
        }
        *sum = (halves + (halves >> 16)) as i16 - 16 * 128;
    }
    record.sums_of_16 = bytemuck::cast(sums);
    unroll!(8, |slot| record.sums_of_32[slot] = (sums[2 * slot] + sums[2 * slot + 1]).to_le_bytes());
}
