//! Runs a row function of our own, then a quantized product, on the pool and without a model.

use std::error::Error;

use quernel::{Pool, PoolOptions, work::Grid};
use quernel_core::encode::encode;
use quernel_core::{Activations, Cpu, Format, Matrix, PANEL_ROWS, SPAN, TensorType};

const ROWS: usize = 2048;
const COLUMNS: usize = 1024;

/// Different rows are orthogonal, and each has a squared length of `COLUMNS / 2`.
fn wave(row: usize, column: usize) -> f32 {
    (std::f32::consts::PI * (row % COLUMNS) as f32 * (column as f32 + 0.5) / COLUMNS as f32).cos()
}

fn main() -> Result<(), Box<dyn Error>> {
    let pool = Pool::new(&PoolOptions::from_env()?);
    println!("{}", pool.thread_choice());

    // One phase: make the weights and encode them. Each thread has a row of scratch.
    let row_bytes = TensorType::Q8_0.bytes_for(COLUMNS).ok_or("a row is not whole blocks")?;
    let mut weights = vec![0; ROWS * row_bytes];
    let mut scratch = vec![[0.0; COLUMNS]; pool.threads()];
    let cost = (ROWS * COLUMNS * size_of::<f32>()) as u64;
    pool.run(
        cost,
        &mut scratch,
        Grid::new(&mut weights, ROWS, row_bytes).by_rows(1),
        |values, rows, mut piece| {
            for (row, out) in rows.zip(piece.rows_mut()) {
                *values = std::array::from_fn(|column| wave(row, column));
                encode(TensorType::Q8_0, values, out).expect("the values are finite");
            }
        },
    );

    // Two phases in one dispatch: round the input span by span, then multiply panel by panel.
    let cpu = Cpu::best();
    let matrix = Matrix::new(cpu, Format::Q8_0, &weights, ROWS, COLUMNS)?;
    let rounding = matrix.rounding();
    let input: Vec<f32> = (0..COLUMNS).map(|column| wave(7, column)).collect();
    let (mut rounded, mut output) = (vec![0; rounding.bytes(COLUMNS, 1)], [0.0; ROWS]);
    pool.fused(
        weights.len() as u64,
        &mut scratch,
        Grid::new(&mut rounded, COLUMNS / SPAN, rounding.span_bytes()).by_rows(1),
        |_, spans, mut piece| {
            for (span, out) in spans.zip(piece.rows_mut()) {
                rounding.round_span(cpu, &input[span * SPAN..][..SPAN], out).expect("the sizes match");
            }
        },
        Grid::from(&mut output[..]).by_columns(PANEL_ROWS),
        |_, rounded, _, mut piece| {
            let input = Activations::from_spans(rounding, rounded, COLUMNS, 1).expect("the sizes match");
            let first = piece.origin().1;
            matrix
                .multiply(first..first + piece.columns(), &input, piece.row_mut(0))
                .expect("the sizes match");
        },
    );

    let matches: Vec<_> = (0..ROWS).filter(|&row| output[row] > 100.0).collect();
    println!("{}: the input matches rows {matches:?}", matrix.kernel());
    assert_eq!(matches, [7, 7 + COLUMNS]);
    Ok(())
}
