//! CQ: bit width x group size x layout x instruction set x {one token, many}.

use std::ops::Range;

use quernel_core::cq::{Codec, Encoder, FileError, Header, Matrix};
use quernel_core::{Activations, Cpu, Error, Format};

use crate::cq_files::Kind;
use crate::random::Random;
use crate::{bits, cpus, same_everywhere};

const USUAL: Kind = Kind { bits: 4, group: 64, columns: 128, interleaved: false, orthogonal: false };

fn open(file: &[u8]) -> Result<(Header, Codec), FileError> {
    let header = Header::parse(file)?;
    Codec::new(&header, &file[header.metadata()]).map(|codec| (header, codec))
}

/// Gives `then` the matrix at an odd address, as stored or prepacked.
fn with_matrix<R>(cpu: Cpu, file: &[u8], prepack: bool, then: impl FnOnce(Matrix<'_>) -> R) -> R {
    let file = &[&[0], file].concat()[1..];
    let (header, codec) = open(file).unwrap();
    let matrix = Matrix::new(cpu, &codec, &file[header.metadata()], &file[header.data()]).unwrap();
    if !prepack {
        return then(matrix);
    }
    let (mut data, cut) = (vec![0xff; matrix.prepacked_bytes(matrix.rows())], matrix.rows() / 32 * 32);
    let (first, second) = data.split_at_mut(matrix.prepacked_bytes(cut));
    matrix.prepack(0..cut, first).and(matrix.prepack(cut..matrix.rows(), second)).unwrap();
    then(Matrix::new(cpu, &codec.prepacked(), &file[header.metadata()], &data).unwrap())
}

fn multiply(matrix: Matrix<'_>, rows: Range<usize>, values: &[f32]) -> Vec<f32> {
    let tokens = values.len() / matrix.columns();
    let mut buffer = vec![0xff; matrix.rounding().bytes(matrix.columns(), tokens)];
    let mut out = vec![12345.0; rows.len() * tokens];
    matrix.multiply(rows, &matrix.round(values, &mut buffer).unwrap(), &mut out).unwrap();
    out
}

fn decode(matrix: Matrix<'_>) -> Vec<f32> {
    let mut out = vec![12345.0; matrix.rows() * matrix.columns()];
    out.chunks_mut(matrix.columns()).enumerate().for_each(|(row, out)| matrix.decode_row(row, out).unwrap());
    out
}

/// The length of the difference over the length of `exact`.
fn relative_error(actual: &[f32], exact: &[f64]) -> f64 {
    assert_eq!(actual.len(), exact.len());
    let error: f64 = actual.iter().zip(exact).map(|(&a, e)| (f64::from(a) - e).powi(2)).sum();
    (error / exact.iter().map(|e| e * e).sum::<f64>()).sqrt()
}

fn exact_product(weights: &[f64], input: &[f32], columns: usize) -> Vec<f64> {
    let dot = |w: &[f64], x: &[f32]| w.iter().zip(x).map(|(w, &x)| w * f64::from(x)).sum();
    input.chunks(columns).flat_map(|x| weights.chunks(columns).map(move |w| dot(w, x))).collect()
}

fn check_every_cell(file: &[u8], input: &[f32], label: &str) {
    let (rows, columns, reference) = with_matrix(Cpu::SCALAR, file, false, |matrix| {
        let by_token = input.chunks(matrix.columns()).map(|token| multiply(matrix, 0..matrix.rows(), token));
        (matrix.rows(), matrix.columns(), by_token.collect::<Vec<_>>())
    });
    for (cpu, prepack) in cpus().into_iter().flat_map(|cpu| [(cpu, false), (cpu, true)]) {
        with_matrix(cpu, file, prepack, |matrix| {
            assert_eq!(matrix.kernel().level(), cpu.level());
            for range in [0..rows, 3..5, 7..35, rows - 1..rows, 9..9] {
                for tokens in [1, 2, reference.len()] {
                    let expected: Vec<_> =
                        reference[..tokens].iter().flat_map(|row| bits(&row[range.clone()])).collect();
                    let actual = multiply(matrix, range.clone(), &input[..tokens * columns]);
                    assert!(bits(&actual) == expected, "{label}: {}, {range:?} x {tokens}", matrix.kernel());
                }
            }
        });
    }
}

#[test]
fn every_kind_decodes_and_multiplies_as_described_with_the_same_bits_everywhere() {
    for kind in Kind::all() {
        let rows = if kind.interleaved { 36 } else { 37 };
        let ((file, weights), mut input) = (kind.write(rows, 1), Random(2).floats(9 * kind.columns));
        for prepack in [false, true] {
            let decoded = same_everywhere(|cpu| with_matrix(cpu, &file, prepack, decode));
            assert!(relative_error(&decoded, &weights) < 1e-6, "{kind:?}");
        }
        let product = with_matrix(Cpu::best(), &file, false, |matrix| multiply(matrix, 0..rows, &input));
        assert!(relative_error(&product, &exact_product(&weights, &input, kind.columns)) < 0.012, "{kind:?}");
        input[8 * kind.columns..].iter_mut().for_each(|x| *x *= 1e-39);
        check_every_cell(&file, &input, &format!("{kind:?}"));
    }
}

#[test]
fn a_fault_in_the_input_reaches_every_output_of_its_token_alone() {
    for kind in [USUAL, Kind { group: 128, orthogonal: true, ..USUAL }] {
        for fault in [f32::NAN, f32::INFINITY] {
            let (file, mut input) = (kind.write(3, 1).0, Random(2).floats(2 * kind.columns));
            input[70] = fault;
            let out = same_everywhere(|cpu| with_matrix(cpu, &file, false, |m| multiply(m, 0..3, &input)));
            assert_eq!(
                out.iter().map(|x| x.is_finite()).collect::<Vec<_>>(),
                [false, false, false, true, true, true]
            );
        }
    }
}

fn encode(cpu: Cpu, bits: u8, weights: &[f32], scales: &[f32]) -> Result<Vec<u8>, Error> {
    let encoder = Encoder::new(cpu, weights.len() / scales.len(), bits, scales).unwrap();
    let mut file = vec![0; encoder.file_bytes()];
    let (preamble, data) = file.split_at_mut(encoder.preamble_bytes());
    encoder.write_preamble(preamble)?;
    for (row, values) in weights.chunks(scales.len()).enumerate() {
        encoder.encode_row(
            row,
            values,
            data.chunks_mut(encoder.panel_bytes()).nth(row / Encoder::ROWS).unwrap(),
        )?;
    }
    Ok(file)
}

#[test]
fn the_encoder_reaches_the_error_of_lloyd_and_max() {
    // The root of the least mean squared error for a Gaussian, from Max's table of 1960.
    for (bits, bound) in [(1, 0.6028), (2, 0.3428), (3, 0.1858), (4, 0.0975)] {
        for columns in [96, 192, 512] {
            let (weights, scales) = (Random(3).floats(37 * columns), vec![1.5; columns]);
            let file = encode(Cpu::SCALAR, bits, &weights, &scales).unwrap();
            assert!(cpus().into_iter().all(|cpu| encode(cpu, bits, &weights, &scales).unwrap() == file));
            let exact: Vec<f64> = weights.iter().map(|&x| x.into()).collect();
            let error = relative_error(&with_matrix(Cpu::best(), &file, false, decode), &exact);
            assert!(error < 1.01 * bound, "CQ{bits}, {columns} columns: {error}");
            check_every_cell(&file, &Random(4).floats(5 * columns), "encoded");
        }
    }
}

#[test]
fn the_encoder_keeps_zeros_and_refuses_what_it_cannot_hold() {
    let file = encode(Cpu::best(), 4, &[0.0; 32], &[1.0; 32]).unwrap();
    assert_eq!(with_matrix(Cpu::best(), &file, false, decode), [0.0; 32]);
    for value in [f32::NAN, f32::INFINITY, 1e6, 1e30] {
        assert!(cpus().into_iter().all(|cpu| encode(cpu, 4, &[value; 32], &[1.0; 32]).is_err()), "{value}");
    }
    for (rows, bits, scales) in
        [(0, 4, &[1.0; 32][..]), (1, 5, &[1.0; 32]), (1, 4, &[1.0; 48]), (1, 4, &[0.0; 32]), (1, 4, &[])]
    {
        assert!(Encoder::new(Cpu::best(), rows, bits, scales).is_err());
    }
}

#[test]
fn inputs_are_shared_only_when_the_rotations_agree() {
    let share = |a: &[u8], b: &[u8]| {
        with_matrix(Cpu::best(), a, false, |a| with_matrix(Cpu::best(), b, true, |b| a.shares_input_with(&b)))
    };
    let encoded = |bits, scale| encode(Cpu::best(), bits, &[0.5; 128], &[scale; 128]).unwrap();
    assert!(share(&encoded(4, 1.0), &encoded(2, 1.0)) && !share(&encoded(4, 1.0), &encoded(4, 2.0)));
    for kind in [USUAL, Kind { group: 128, orthogonal: true, ..USUAL }] {
        let file = kind.write(4, 1).0;
        assert!(share(&file, &file) && !share(&file, &Kind { interleaved: true, ..kind }.write(4, 1).0));
        let (mut other, end) = (file.clone(), Header::parse(&file).unwrap().metadata().end);
        other[end - 8..end].rotate_left(4);
        assert!(!share(&file, &other));
    }
}

#[test]
fn damage_is_named() {
    let file = USUAL.write(6, 1).0;
    let Range { start, end } = Header::parse(&file).unwrap().metadata();
    let cases: [(usize, &[u8], &str); 15] = [
        (0, b"GGUF", "does not start"),
        (4, &[0x20], "flags 0x20"),
        (4, &[0x04], "multiple of 4"),
        (4, &[0x02], "a whole row"),
        (12, &[5], "rank is 5"),
        (16, &[7], "number of rows"),
        (48, &[7], "precision is 7"),
        (48, &[5], "data size"),
        (68, &[48], "group size is 48"),
        (72, &[3], "number of groups"),
        (start + 2, &[0, 0x7c], "entry 1 of its codebook"),
        (start + 32, &[0, 0], "entry 0 of its column scales"),
        (end - 257, &[0], "entry 127 of its signs"),
        (end - 4, &[64], "entry 63 of its permutation"),
        (end - 4, &file[end - 8..end - 4], "entry 63 of its permutation"),
    ];
    for (offset, bytes, expected) in cases {
        let mut damaged = file.clone();
        damaged[offset..][..bytes.len()].copy_from_slice(bytes);
        let message = open(&damaged).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    let mut old = file.clone();
    (old[4], old[48]) = (9, 3);
    assert_eq!(open(&old).err(), Some(FileError::Obsolete));
    assert!(
        (0..file.len()).all(|len| open(&file[..len]).is_err()) && open(&[&file[..], &[0]].concat()).is_err()
    );
}

#[test]
fn whatever_opens_can_be_used() {
    let file = USUAL.write(4, 1).0;
    for (offset, byte) in (0..84).flat_map(|offset| [0, 1, 2, 4, 0x40, 0x80, 0xff].map(|byte| (offset, byte)))
    {
        let mut changed = file.clone();
        changed[offset] = byte;
        if open(&changed).is_ok() {
            let out =
                with_matrix(Cpu::best(), &changed, false, |m| [decode(m), multiply(m, 0..4, &[1.0; 128])]);
            assert!(out.concat().iter().all(|&x| x != 12345.0));
        }
    }
}

#[test]
fn wrong_sizes_are_errors() {
    with_matrix(Cpu::best(), &USUAL.write(4, 1).0, false, |matrix| {
        let mut buffer = vec![0; matrix.rounding().span_bytes()];
        assert!(
            matrix.round(&[0.0; 127], &mut buffer).is_err()
                && matrix.round(&[0.0; 256], &mut buffer).is_err()
        );
        assert!(matrix.round_span(&[0.0; 128], 1, &mut buffer).is_err());
        let input = matrix.round(&[0.0; 128], &mut buffer).unwrap();
        assert!(matrix.multiply(0..5, &input, &mut [0.0; 5]).is_err());
        assert!(matrix.multiply(0..4, &input, &mut [0.0; 5]).is_err());
        assert!(matrix.decode_row(4, &mut [0.0; 128]).is_err() && matrix.prepack(0..4, &mut []).is_err());
    });
    let encoder = Encoder::new(Cpu::best(), 4, 4, &[1.0; 32]).unwrap();
    let mut panel = vec![0; encoder.panel_bytes()];
    assert_eq!([3, 4].map(|row| encoder.encode_row(row, &[1.0; 32], &mut panel).is_ok()), [true, false]);
}

#[test]
#[cfg_attr(not(Q8_0), ignore = "its format is left out")]
fn rotated_and_plain_inputs_cannot_be_mixed_up() {
    with_matrix(Cpu::best(), &Kind { group: 32, columns: 32, ..USUAL }.file(4, 1), false, |rotated| {
        let (cpu, values, mut buffer, mut out) = (Cpu::best(), [1.0; 32], [0; 1024], [0.0]);
        let plain = quernel_core::Matrix::new(cpu, Format::Q8_0, &[0; 34], 1, 32).unwrap();
        assert!(Activations::round(cpu, rotated.rounding(), &values, 32, &mut buffer).is_err());
        let input = Activations::round(cpu, plain.rounding(), &values, 32, &mut buffer).unwrap();
        assert!(plain.multiply(0..1, &input, &mut out).is_ok());
        assert!(rotated.multiply(0..1, &input, &mut out).is_err());
        let input = rotated.round(&values, &mut buffer).unwrap();
        assert!(rotated.multiply(0..1, &input, &mut out).is_ok());
        assert!(plain.multiply(0..1, &input, &mut out).is_err());
    });
}
