//! SME2: the shapes and values that its tiles are particular about, and its manners towards a caller.
#![allow(unsafe_code)]

use std::arch::asm;
use std::ops::Range;

use quernel_core::{Activations, AnyMatrix, Cpu, Format, Layout, Level, Matrix, SPAN};

use crate::random::Random;
use crate::{bits, suits_matrix_unit};

/// The level, if Linux reports it. Core cannot ask.
pub fn detect() -> Option<Cpu> {
    #[cfg(target_os = "linux")]
    {
        unsafe extern "C" {
            safe fn getauxval(entry: u64) -> u64;
        }
        const AT_HWCAP2: u64 = 26;
        const I8MM_AND_SME2: u64 = 1 << 13 | 1 << 37;
        if getauxval(AT_HWCAP2) & I8MM_AND_SME2 == I8MM_AND_SME2 {
            // SAFETY: Linux reports the extensions, and a CPU that has them has the dot product too.
            return unsafe { Cpu::assume_sme2() };
        }
    }
    None
}

/// The tokens in a tile, which has four times as many rows.
fn lanes(cpu: Cpu) -> usize {
    assert_eq!(cpu.level(), Level::Sme2);
    let bytes: usize;
    // SAFETY: the CPU has SME.
    unsafe { asm!(".arch_extension sme", "rdsvl {}, #1", out(reg) bytes) };
    bytes / 4
}

fn quantized() -> impl Iterator<Item = Format> {
    Format::ALL.iter().copied().filter(|&format| suits_matrix_unit(format))
}

/// Two spans, of which the second is short if the blocks allow it.
fn columns_for(block: usize) -> usize {
    SPAN + if block == 32 { 96 } else { block }
}

/// The product's bits, and whether it entered streaming mode. That sets a flag which these kernels otherwise never do.
fn multiply(matrix: AnyMatrix<'_>, rows: Range<usize>, input: &[&[f32]]) -> (Vec<u32>, bool) {
    const SATURATED: u64 = 1 << 27;
    const GUARD: f32 = 12345.0;
    let (rounding, columns, tokens) = (matrix.rounding(), input[0].len(), input.len());
    let mut buffer = vec![0xff; 1 + rounding.bytes(columns, tokens)];
    for (index, out) in buffer[1..].chunks_mut(rounding.span_bytes()).enumerate() {
        matrix.round_span(input[index % tokens], index / tokens, out).unwrap();
    }
    let input = Activations::from_spans(rounding, &buffer[1..], columns, tokens).unwrap();
    let status: u64;
    let len = rows.len() * tokens;
    let mut out = vec![GUARD; 4 + len + 256];
    // SAFETY: the register holds only cumulative flags.
    unsafe { asm!("msr fpsr, xzr") };
    matrix.multiply(rows, &input, &mut out[4..][..len]).unwrap();
    // SAFETY: this only reads it.
    unsafe { asm!("mrs {}, fpsr", out(reg) status) };
    assert!(out[..4].iter().chain(&out[4 + len..]).all(|&x| x == GUARD), "it wrote outside its output");
    (bits(&out[4..][..len]), status & SATURATED != 0)
}

/// Compares ragged ranges and batches of `matrices` with the whole of `scalar`. There are at least 17 tokens.
fn check(scalar: AnyMatrix<'_>, matrices: [AnyMatrix<'_>; 2], rows: usize, input: &[&[f32]]) {
    let (reference, _) = multiply(scalar, 0..rows, input);
    let cases = [(0..rows, input.len()), (3..rows - 2, 16), (5..6, 17), (rows - 1..rows, 16), (2..9, 15)];
    for matrix in matrices {
        let name = matrix.kernel().to_string();
        assert!(name.starts_with("sme2 ") && name.contains(" from-16-tokens "), "{name}");
        for (range, tokens) in cases.clone() {
            let expected = reference.chunks(rows).take(tokens).flat_map(|totals| &totals[range.clone()]);
            let (actual, streamed) = multiply(matrix, range.clone(), &input[..tokens]);
            assert!(actual.iter().eq(expected), "{name}, rows {range:?}, {tokens} tokens");
            assert_eq!(streamed, tokens >= 16, "{name}, {tokens} tokens");
        }
    }
}

fn check_blocks(cpu: Cpu, format: Format, weights: &[u8], columns: usize, input: &[f32]) {
    let rows = weights.len() / format.ty().bytes_for(columns).unwrap();
    let [scalar, plain] =
        [Cpu::SCALAR, cpu].map(|cpu| Matrix::new(cpu, format, weights, rows, columns).unwrap());
    let mut bytes = vec![0xff; plain.prepacked_bytes(rows)];
    plain.prepack(0..rows, &mut bytes).unwrap();
    let prepacked = Matrix::with_layout(cpu, format, Layout::Prepacked, &bytes, rows, columns).unwrap();
    check(scalar.into(), [plain.into(), prepacked.into()], rows, &input.chunks(columns).collect::<Vec<_>>());
}

/// Rows and tokens for at least one whole tile and a part of another.
fn ragged_shape(cpu: Cpu) -> (usize, usize) {
    (4 * lanes(cpu) + 7, lanes(cpu).max(16) + 3)
}

#[test]
fn ragged_tiles_give_the_scalar_bits() {
    let Some(cpu) = detect() else { return };
    let (rows, tokens) = ragged_shape(cpu);
    for format in quantized() {
        let (mut random, columns) = (Random(1), columns_for(format.ty().block_values()));
        let weights = random.weights(format, rows * columns);
        check_blocks(cpu, format, &weights, columns, &random.floats(tokens * columns));
    }
}

#[test]
#[cfg(CQ)]
fn ragged_tiles_of_cq_give_the_scalar_bits() {
    use quernel_core::cq::{Codec, Header, Matrix};

    let Some(cpu) = detect() else { return };
    let (rows, tokens) = ragged_shape(cpu);
    // The other widths differ only in what they unpack to the same blocks.
    for kind in crate::cq_files::Kind::all().into_iter().filter(|kind| kind.bits == 4 || kind.group == 64) {
        let rows = if kind.interleaved { rows.next_multiple_of(4) } else { rows };
        let (file, input) = (kind.file(rows, 1), Random(2).floats(tokens * kind.columns));
        let header = Header::parse(&file).unwrap();
        let (metadata, data) = (&file[header.metadata()], &file[header.data()]);
        let codec = Codec::new(&header, metadata).unwrap();
        let [scalar, plain] = [Cpu::SCALAR, cpu].map(|cpu| Matrix::new(cpu, &codec, metadata, data).unwrap());
        let (mut bytes, prepacked) = (vec![0xff; plain.prepacked_bytes(rows)], codec.prepacked());
        plain.prepack(0..rows, &mut bytes).unwrap();
        let prepacked = Matrix::new(cpu, &prepacked, metadata, &bytes).unwrap();
        let input: Vec<_> = input.chunks(kind.columns).collect();
        check(scalar.into(), [plain.into(), prepacked.into()], rows, &input);
    }
}

#[test]
fn extremes_and_faults_give_the_scalar_bits() {
    let Some(cpu) = detect() else { return };
    for format in quantized() {
        let (mut random, columns) = (Random(3), columns_for(format.ty().block_values()));
        // Rows of one byte have the extreme codes and run scales, and the rest have any float for a scale.
        let row_bytes = format.ty().bytes_for(columns).unwrap();
        let mut weights =
            [0xff, 0x80, 0x7f, 0x00, 0x0f, 0x7b, 0xf8].map(|fill| vec![fill; row_bytes]).concat();
        weights.extend((0..12 * row_bytes).map(|_| random.next() as u8));

        let mut input = random.floats(17 * columns);
        let mut tokens = input.chunks_mut(columns);
        for (value, token) in [127.0, -127.0, 0.0, -0.0].into_iter().zip(&mut tokens) {
            token.fill(value);
        }
        for (fault, token) in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY].into_iter().zip(&mut tokens) {
            token[300] = fault;
        }
        for (scale, token) in [1e37, 1e-35, 1e-40].into_iter().zip(&mut tokens) {
            token.iter_mut().for_each(|x| *x *= scale);
        }
        check_blocks(cpu, format, &weights, columns, &input);
    }
}

#[test]
fn a_caller_keeps_what_it_left_in_za() {
    let (Some(cpu), Some(format)) = (detect(), quantized().next()) else { return };
    let (weights, values) = (Random(4).weights(format, 8 * SPAN), Random(5).floats(16 * SPAN));
    let (matrix, input) = (Matrix::new(cpu, format, &weights, 8, SPAN).unwrap(), values.chunks(SPAN));
    let product = || multiply(matrix.into(), 0..8, &input.clone().collect::<Vec<_>>());
    let (expected, streamed) = product();
    let modes: u64;
    // SAFETY: the CPU has SME, and this only reads a register.
    unsafe { asm!(".arch_extension sme", "mrs {}, svcr", out(reg) modes) };
    assert!(streamed && modes == 0, "streaming mode or ZA was left on");

    let (ours, mut found) = (vec![0x5a_u8; 4 * lanes(cpu)], vec![0_u8; 4 * lanes(cpu)]);
    let mut saved = found.clone();
    // The calling convention's block: where a callee may save ZA, and how many of its vectors.
    let lazy_save = [saved.as_mut_ptr().expose_provenance(), 1];
    // SAFETY: `ours` is one vector long, and the block outlives its use.
    unsafe {
        asm!(".arch_extension sme", "smstart za", "ldr za[w12, 0], [{}]", "msr tpidr2_el0, {}",
            in(reg) ours.as_ptr(), in(reg) &raw const lazy_save, in("w12") 0);
    }
    let (actual, _) = product();
    // SAFETY: `found` is one vector long.
    unsafe {
        asm!(".arch_extension sme", "smstart za", "str za[w12, 0], [{}]", "msr tpidr2_el0, xzr", "smstop za",
            in(reg) found.as_mut_ptr(), in("w12") 0);
    }
    assert!(actual == expected && found == ours);
}

#[test]
fn it_is_never_given_unasked() {
    assert_ne!(Cpu::best().level(), Level::Sme2);
    assert_ne!(crate::cpus().last().unwrap().level(), Level::Sme2);
    // SAFETY: this level is checked. Programs rely on that when they pass every level in turn.
    assert_eq!(unsafe { Cpu::assume(Level::Sme2) }, None);
}
