//! A host with its own threads drives the cursor and its barrier through one quantized product.
//!
//! Only `main` needs std. On bare metal or in WASM workers, every core would call `take_part`.
#![allow(unsafe_code)]

use quernel_core::encode::encode;
use quernel_core::work::{Claim, Cursor, Grid, Phase, Split};
use quernel_core::{Activations, Cpu, Error, Format, Matrix, PANEL_ROWS, SPAN, TensorType};

const THREADS: usize = 3;
const ROWS: usize = 1000;
const COLUMNS: usize = 4 * SPAN;

struct Job<'a> {
    cursor: Cursor,
    cpu: Cpu,
    matrix: Matrix<'a>,
    input: &'a [f32],
    /// The first phase rounds the input, a span to a unit.
    rounded: Split<'a, u8>,
    /// The second multiplies, a panel of rows to a unit.
    output: Split<'a, f32>,
}

impl Job<'_> {
    fn take_part(&self, worker: usize) {
        let rounding = self.matrix.rounding();
        while !self.cursor.is_done() {
            let Some(Claim { phase, tickets, .. }) = self.cursor.claim(worker) else {
                core::hint::spin_loop();
                continue;
            };
            let held = tickets.len();
            if phase == 0 {
                let round = |spans: core::ops::Range<usize>, mut piece: Grid<'_, u8>| {
                    for (span, out) in spans.zip(piece.rows_mut()) {
                        let values = &self.input[span * SPAN..][..SPAN];
                        rounding.round_span(self.cpu, values, out).expect("the sizes match");
                    }
                };
                // SAFETY: the cursor gave these tickets to this thread alone.
                unsafe { self.rounded.visit(tickets, round) };
            } else {
                // SAFETY: the second phase opens only when every ticket of the first is finished.
                let rounded = unsafe { self.rounded.whole() };
                let input = Activations::from_spans(rounding, rounded, COLUMNS, 1).expect("the sizes match");
                let multiply = |_, mut piece: Grid<'_, f32>| {
                    let rows = piece.origin().1..piece.origin().1 + piece.columns();
                    self.matrix.multiply(rows, &input, piece.row_mut(0)).expect("the sizes match");
                };
                // SAFETY: the cursor gave these tickets to this thread alone.
                unsafe { self.output.visit(tickets, multiply) };
            }
            self.cursor.finish(held);
        }
    }
}

fn main() -> Result<(), Error> {
    let values: Vec<f32> = (0..ROWS * COLUMNS).map(|index| (index as f32).sin()).collect();
    let mut weights = vec![0; TensorType::Q8_0.bytes_for(values.len()).expect("these are whole blocks")];
    encode(TensorType::Q8_0, &values, &mut weights)?;
    let (cpu, input) = (Cpu::best(), &values[..COLUMNS]);
    let matrix = Matrix::new(cpu, Format::Q8_0, &weights, ROWS, COLUMNS)?;
    let rounding = matrix.rounding();
    let (mut rounded, mut output) = (vec![0; rounding.bytes(COLUMNS, 1)], [0.0; ROWS]);

    let job = &Job {
        cursor: Cursor::default(),
        cpu,
        matrix,
        input,
        rounded: Grid::new(&mut rounded, COLUMNS / SPAN, rounding.span_bytes()).by_rows(1),
        output: Grid::from(&mut output[..]).by_columns(PANEL_ROWS),
    };
    job.cursor.start([job.rounded.tickets(), job.output.tickets()], THREADS);
    std::thread::scope(|scope| {
        for worker in 1..THREADS {
            scope.spawn(move || job.take_part(worker));
        }
        job.take_part(0);
    });

    let mut alone = [0.0; ROWS];
    matrix.multiply(
        0..ROWS,
        &Activations::round(cpu, rounding, input, COLUMNS, &mut rounded)?,
        &mut alone,
    )?;
    assert_eq!(output.map(f32::to_bits), alone.map(f32::to_bits));
    println!("{THREADS} threads gave the same {ROWS} results as one, starting with {}", output[0]);
    Ok(())
}
