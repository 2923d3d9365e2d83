//! Every vector kernel against the scalar one, bit for bit, and against the decoded weights.
#![no_main]

use std::ops::Range;

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use quernel_core::{Activations, Cpu, Format, Layout, Matrix};
use quernel_fuzz::{bits, cpus, noise, pick};

#[derive(Arbitrary, Debug)]
struct Case<'a> {
    format: u8,
    rows: u8,
    columns: u16,
    tokens: u8,
    /// Rows to leave out at the start and at the end.
    margins: (u8, u8),
    misalignment: u8,
    is_prepacked: bool,
    /// Where the weights are compared with their decoded values.
    probe: u16,
    scale: f32,
    /// Activations that replace those of the noise.
    spikes: Vec<(u16, f32)>,
    /// Repeated to fill the matrix.
    weights: &'a [u8],
}

fuzz_target!(|case: Case| {
    let format = *pick(Format::ALL, case.format);
    let (rows, tokens) = (1 + usize::from(case.rows) % 70, 1 + usize::from(case.tokens) % 13);
    let columns = (1 + usize::from(case.columns) % 768).next_multiple_of(format.ty().block_values());
    let start = usize::from(case.margins.0) % rows;
    let range = start..rows - usize::from(case.margins.1) % (rows - start + 1);

    // The weights end where their allocation does, so that the sanitizer sees a read past them.
    let (skip, len) = (usize::from(case.misalignment % 4), rows * format.ty().bytes_for(columns).unwrap());
    let pattern = if case.weights.is_empty() { &[0] } else { case.weights };
    let stored: Box<[u8]> = pattern.repeat((skip + len).div_ceil(pattern.len()))[..skip + len].into();
    let weights = &stored[skip..];

    let multiply = |cpu, layout, range: Range<usize>, values: &[f32]| {
        let (mut matrix, mut packed) =
            (Matrix::new(cpu, format, weights, rows, columns).unwrap(), Vec::new());
        if layout == Layout::Prepacked {
            packed.resize(skip + matrix.prepacked_bytes(rows), 0xff);
            matrix.prepack(0..rows, &mut packed[skip..]).unwrap();
            matrix = Matrix::with_layout(cpu, format, layout, &packed[skip..], rows, columns).unwrap();
        }
        let mut rounded = vec![0xff; skip + matrix.rounding().bytes(columns, values.len() / columns)];
        let input =
            Activations::round(cpu, matrix.rounding(), values, columns, &mut rounded[skip..]).unwrap();
        let mut out = vec![f32::MAX; range.len() * input.tokens()];
        matrix.multiply(range, &input, &mut out).unwrap();
        out
    };
    let layout = if case.is_prepacked { Layout::Prepacked } else { Layout::FileOrder };

    let bytes = noise(case.probe.into()).take(tokens * columns);
    let mut values: Vec<f32> = bytes.map(|byte| (f32::from(byte) - 127.5) * case.scale).collect();
    for &(at, value) in &case.spikes {
        values[usize::from(at) % (tokens * columns)] = value;
    }
    let one_by_one = |token| multiply(Cpu::SCALAR, Layout::FileOrder, range.clone(), token);
    let expected = bits(&values.chunks(columns).flat_map(one_by_one).collect::<Vec<_>>());
    for cpu in cpus() {
        let actual = bits(&multiply(cpu, layout, range.clone(), &values));
        assert!(actual == expected, "{format:?} at {} differs from scalar", cpu.level());
    }

    // All levels share a format's unpacking, so only the plain decoder can show a fault in that. A lone 127
    // survives rounding, and picks out one column.
    let column_of = |token: usize| (usize::from(case.probe) + 37 * token) % columns;
    values.fill(0.0);
    (0..tokens).for_each(|token| values[token * columns + column_of(token)] = 127.0);
    let picked = multiply(Cpu::best(), layout, 0..rows, &values);
    let mut decoded = vec![0.0; columns];
    for row in [start, rows - 1] {
        format.decode(&weights[row * (len / rows)..][..len / rows], &mut decoded).unwrap();
        if !decoded.iter().all(|weight| weight.abs() < 1e30) {
            continue;
        }
        for (token, column) in (0..tokens).map(column_of).enumerate() {
            // A scale and an offset can cancel, so rounding errors are relative to the whole block.
            let block = decoded.chunks(format.ty().block_values()).nth(column / format.ty().block_values());
            let allowed = block.unwrap().iter().fold(1e-30f32, |most, x| most.max(x.abs())) / 1024.0;
            let (actual, weight) = (picked[token * rows + row] / 127.0, decoded[column]);
            assert!((actual - weight).abs() <= allowed, "{format:?} has {actual} for {weight} at {column}");
        }
    }
});
