//! Format x instruction set x layout x {one token, many}.

use std::ops::Range;

use quernel_core::{Activations, Cpu, Error, Format, Layout, Level, Matrix, Rounding, TensorType};

use crate::random::Random;
use crate::{bits, cpus, suits_matrix_unit};

struct Case {
    format: Format,
    weights: Vec<u8>,
    rows: usize,
    columns: usize,
    input: Vec<f32>,
}

/// A copy of `bytes` that starts one byte into its allocation.
fn at_odd_address(bytes: &[u8]) -> Vec<u8> {
    [&[0], bytes].concat()
}

impl Case {
    /// Several spans, and a part of one where the format allows it.
    fn random(format: Format, rows: usize, tokens: usize) -> Self {
        let columns = match format.ty().block_values() {
            1 => 531,
            32 | 64 => 576,
            128 => 640,
            _ => 512,
        };
        let mut random = Random(format.ty().id().into());
        let weights = random.weights(format, rows * columns);
        Self { format, weights, rows, columns, input: random.floats(tokens * columns) }
    }

    fn tokens(&self) -> usize {
        self.input.len() / self.columns
    }

    fn with_matrix<R>(&self, cpu: Cpu, layout: Layout, then: impl FnOnce(Matrix<'_>) -> R) -> R {
        let mut bytes = at_odd_address(&self.weights);
        if layout == Layout::Prepacked {
            let matrix = Matrix::new(cpu, self.format, &self.weights, self.rows, self.columns).unwrap();
            bytes = vec![0xff; 1 + matrix.prepacked_bytes(self.rows)];
            matrix.prepack(0..self.rows, &mut bytes[1..]).unwrap();
        }
        then(Matrix::with_layout(cpu, self.format, layout, &bytes[1..], self.rows, self.columns).unwrap())
    }

    fn multiply(&self, cpu: Cpu, matrix: Matrix<'_>, rows: Range<usize>, tokens: Range<usize>) -> Vec<f32> {
        let values = &self.input[tokens.start * self.columns..tokens.end * self.columns];
        let mut buffer = vec![0xff; 1 + matrix.rounding().bytes(self.columns, tokens.len())];
        let input =
            Activations::round(cpu, matrix.rounding(), values, self.columns, &mut buffer[1..]).unwrap();
        let mut out = vec![12345.0; rows.len() * tokens.len()];
        matrix.multiply(rows, &input, &mut out).unwrap();
        out
    }

    /// The scalar level, one row and one token at a time.
    fn reference(&self) -> Vec<f32> {
        self.with_matrix(Cpu::SCALAR, Layout::FileOrder, |matrix| {
            let cells = (0..self.tokens()).flat_map(|token| (0..self.rows).map(move |row| (token, row)));
            cells.map(|(t, row)| self.multiply(Cpu::SCALAR, matrix, row..row + 1, t..t + 1)[0]).collect()
        })
    }

    fn check_every_cell(&self, ranges: &[Range<usize>], batches: &[usize]) {
        let reference = self.reference();
        for (cpu, layout) in
            cpus().into_iter().flat_map(|cpu| [(cpu, Layout::FileOrder), (cpu, Layout::Prepacked)])
        {
            self.with_matrix(cpu, layout, |matrix| {
                let stays_on_i8mm = cpu.level() == Level::Sme2 && !suits_matrix_unit(self.format);
                assert_eq!(matrix.kernel().level(), if stays_on_i8mm { Level::I8mm } else { cpu.level() });
                for (rows, &tokens) in ranges.iter().flat_map(|rows| batches.iter().map(move |b| (rows, b))) {
                    let expected: Vec<f32> = reference
                        .chunks(self.rows)
                        .take(tokens)
                        .flat_map(|row| &row[rows.clone()])
                        .copied()
                        .collect();
                    let actual = self.multiply(cpu, matrix, rows.clone(), 0..tokens);
                    assert!(
                        bits(&actual) == bits(&expected),
                        "{}, rows {rows:?}, {tokens} tokens",
                        matrix.kernel()
                    );
                }
            });
        }
    }

    /// Compares with f64 sums of the decoded weights, allowing `error` times the sum of the terms' sizes.
    fn check_against_decoding(&self, error: f64) {
        let mut decoded = vec![0.0; self.rows * self.columns];
        self.format.decode(&self.weights, &mut decoded).unwrap();
        let cells =
            self.input.chunks(self.columns).flat_map(|x| decoded.chunks(self.columns).map(move |w| (x, w)));
        for ((x, w), actual) in cells.zip(self.reference()) {
            let terms = || x.iter().zip(w).map(|(&x, &w)| f64::from(x) * f64::from(w));
            let (exact, size): (f64, f64) = (terms().sum(), terms().map(f64::abs).sum());
            assert!(
                (f64::from(actual) - exact).abs() <= error * size + 1e-25,
                "{:?}: {actual} for {exact}",
                self.format
            );
        }
    }
}

#[test]
fn random_blocks_give_the_same_bits_in_every_cell() {
    for &format in Format::ALL {
        Case::random(format, 69, 19)
            .check_every_cell(&[0..69, 3..5, 7..50, 31..33, 68..69, 9..9], &[1, 2, 3, 4, 7, 8, 19]);
    }
}

#[test]
fn products_equal_those_of_the_decoded_weights() {
    for &format in Format::ALL {
        // Whole numbers with 127 in every group survive rounding, so that any wrong weight shows.
        let mut case = Case::random(format, 9, 3);
        for (index, x) in case.input.iter_mut().enumerate() {
            *x = if index % 32 == 5 { 127.0 } else { (*x * 127.0).round() };
        }
        case.check_against_decoding(2e-6);
    }
}

#[test]
fn extreme_codes_and_activations_do_not_saturate() {
    for &format in Format::ALL {
        for fill in [0xff, 0x80, 0x7f, 0x00, 0x0f] {
            // As much of each block is filled as leaves it finite.
            let mut case = Case::random(format, 17, 9);
            let mut values = vec![0.0; format.ty().block_values()];
            let mut first = case.weights[..format.ty().block_bytes()].to_vec();
            for index in 0..first.len() {
                let old = std::mem::replace(&mut first[index], fill);
                format.decode(&first, &mut values).unwrap();
                if !values.iter().all(|x| x.abs() < 1e20) {
                    first[index] = old;
                }
            }
            case.weights = first.repeat(case.weights.len() / first.len());
            for (token, row) in case.input.chunks_mut(case.columns).enumerate() {
                row.fill(if token % 2 == 0 { 127.0 } else { -127.0 });
            }
            case.check_every_cell(std::slice::from_ref(&(0..17)), &[1, 9]);
            if values.iter().any(|x| x.abs() > 1e-6) && fill != 0x0f {
                case.check_against_decoding(1e-4);
            }
        }
    }
}

#[test]
fn arbitrary_bytes_and_floats_give_the_same_bits() {
    for &format in Format::ALL {
        let (mut case, mut random) = (Case::random(format, 33, 5), Random(7));
        case.weights.fill_with(|| random.next() as u8);
        case.input[2 * case.columns..].fill_with(|| f32::from_bits(random.next() as u32 & 0xbfff_ffff));
        case.check_every_cell(std::slice::from_ref(&(0..33)), &[1, 5]);
    }
}

#[test]
fn huge_tiny_and_zero_activations_stay_close() {
    for &format in Format::ALL {
        for scale in [1e7, 1e-20, 1e-40, 0.0] {
            let mut case = Case::random(format, 3, 2);
            case.input.iter_mut().for_each(|x| *x *= scale);
            case.check_every_cell(std::slice::from_ref(&(0..3)), &[1, 2]);
            case.check_against_decoding(5e-3);
        }
    }
}

#[test]
#[cfg_attr(not(Q8_0), ignore = "its format is left out")]
fn subnormal_f16_scales_are_kept() {
    let mut case = Case::random(Format::Q8_0, 3, 2);
    case.weights.chunks_mut(34).for_each(|block| block[..2].copy_from_slice(&[3, 0]));
    case.check_every_cell(std::slice::from_ref(&(0..3)), &[1, 2]);
    case.check_against_decoding(2e-3);
}

#[test]
#[cfg_attr(not(NVFP4), ignore = "its format is left out")]
fn every_nvfp4_scale_is_exact_in_every_run() {
    // A row for each byte in each run, with the block's other scales zero.
    let mut case = Case::random(Format::NVFP4, 0, 0);
    let mut random = Random(3);
    (case.rows, case.columns) = (4 * 256, TensorType::NVFP4.block_values());
    for row in 0..case.rows {
        case.weights.extend(((row as u32 / 4) << (row % 4 * 8)).to_le_bytes());
        case.weights.extend((0..32).map(|_| random.next() as u8));
    }
    case.input = random.floats(9 * case.columns).iter().map(|x| (x * 127.0).round()).collect();
    case.input.iter_mut().step_by(case.columns).for_each(|x| *x = 127.0);
    case.check_every_cell(std::slice::from_ref(&(0..case.rows)), &[1, 9]);
    case.check_against_decoding(0.0);
}

#[test]
fn a_fault_in_the_input_reaches_every_output_of_its_token_alone() {
    for &format in Format::ALL {
        for fault in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
            let mut case = Case::random(format, 3, 2);
            case.input[300] = fault;
            case.check_every_cell(std::slice::from_ref(&(0..3)), &[1, 2]);
            let finite: Vec<bool> = case.reference().iter().map(|x| x.is_finite()).collect();
            assert_eq!(finite, [false, false, false, true, true, true], "{format:?}");
        }
    }
}

#[test]
#[cfg_attr(not(Q5_0), ignore = "its format is left out")]
fn any_row_count_equals_one_row_at_a_time() {
    for rows in [1, 511, 512, 513, 1536, 4164] {
        Case::random(Format::Q5_0, rows, 2).check_every_cell(std::slice::from_ref(&(0..rows)), &[1, 2]);
    }
}

#[test]
fn prepacked_rows_decode_as_they_did() {
    for &format in Format::ALL {
        let case = Case::random(format, 35, 1);
        let mut expected = vec![0.0; 35 * case.columns];
        format.decode(&case.weights, &mut expected).unwrap();
        for cpu in cpus() {
            let mut actual = vec![0.0; expected.len()];
            case.with_matrix(cpu, Layout::Prepacked, |matrix| {
                actual
                    .chunks_mut(case.columns)
                    .enumerate()
                    .for_each(|(row, out)| matrix.decode_row(row, out).unwrap());
            });
            assert!(actual == expected, "{format:?} at {}", cpu.level());
        }
    }
}

#[test]
#[cfg_attr(not(Q8_0), ignore = "its format is left out")]
fn wrong_sizes_are_errors() {
    let (cpu, weights, mut buffer) = (Cpu::best(), [0; 68], [0; 2048]);
    let new = |rows, columns| Matrix::new(cpu, Format::Q8_0, &weights, rows, columns);
    assert_eq!(new(2, 33).err(), Some(Error::PartialBlock { columns: 33, block: 32 }));
    assert!(matches!(new(3, 32), Err(Error::Length { expected: 102, actual: 68, .. })));
    assert!(new(usize::MAX, 32).is_err() && new(2, 0).is_err());

    let matrix = new(2, 32).unwrap();
    assert!(Activations::round(cpu, matrix.rounding(), &[0.0; 32], 32, &mut buffer[..9]).is_err());
    assert!(Activations::round(cpu, matrix.rounding(), &[0.0; 33], 32, &mut buffer).is_err());
    let floats = Activations::round(cpu, Rounding::Float, &[0.0; 32], 32, &mut buffer).unwrap();
    assert!(matches!(matrix.multiply(0..2, &floats, &mut [0.0; 2]), Err(Error::Invalid(_))));
    let input = Activations::round(cpu, matrix.rounding(), &[0.0; 32], 32, &mut buffer).unwrap();
    assert!(matrix.multiply(0..3, &input, &mut [0.0; 3]).is_err());
    assert!(matrix.multiply(0..2, &input, &mut [0.0; 3]).is_err());
    assert!(matrix.decode_row(usize::MAX, &mut [0.0; 32]).is_err());
    assert!(matrix.prepack(1..2, &mut [0; 34 * 32]).is_err());
}
