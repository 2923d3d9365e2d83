//! The two experiments that the design rests on, with random Q4_K weights and one token.

use std::ops::Range;

use quernel::work::{Grid, Split};
use quernel::{Pool, PoolOptions};
use quernel_core::encode::encode;
use quernel_core::{Activations, Cpu, Format, Matrix, PANEL_ROWS, SPAN, TensorType};

use crate::rivals::{Chunks, Rival};
use crate::timing::{median_seconds, table};

/// The rivals' smallest chunk, in panels.
const ROWS_64: usize = 64 / PANEL_ROWS;

fn noise(count: usize, seed: u32) -> Vec<f32> {
    let states =
        std::iter::successors(Some(seed), |state| Some(state.wrapping_mul(1664525).wrapping_add(1013904223)));
    states.skip(1).take(count).map(|state| state as i32 as f32 / i32::MAX as f32).collect()
}

/// A prime number of random blocks, so that repeating them makes neighbouring rows differ.
fn random_blocks() -> Vec<u8> {
    let values = noise(1009 * SPAN, 1);
    let mut blocks = vec![0; TensorType::Q4_K.bytes_for(values.len()).unwrap()];
    encode(TensorType::Q4_K, &values, &mut blocks).unwrap();
    blocks
}

/// A matrix, an input, and the output that one call on one thread gives.
struct Product {
    cpu: Cpu,
    weights: Vec<u8>,
    input: Vec<f32>,
    gains: Vec<f32>,
    rounded: Vec<u8>,
    expected: Vec<f32>,
}

impl Product {
    fn new(blocks: &[u8], columns: usize, rows: usize) -> Self {
        let bytes = rows * TensorType::Q4_K.bytes_for(columns).unwrap();
        let mut weights = blocks.repeat(bytes.div_ceil(blocks.len()));
        weights.truncate(bytes);
        let (cpu, input, gains) = (Cpu::best(), noise(columns, 2), noise(columns, 3));
        let matrix = Matrix::new(cpu, Format::Q4_K, &weights, rows, columns).unwrap();
        let scaled: Vec<f32> = input.iter().zip(&gains).map(|(value, gain)| value * gain).collect();
        let (mut rounded, mut expected) = (vec![0; matrix.rounding().bytes(columns, 1)], vec![0.0; rows]);
        let activations = Activations::round(cpu, matrix.rounding(), &scaled, columns, &mut rounded).unwrap();
        matrix.multiply(0..rows, &activations, &mut expected).unwrap();
        Self { cpu, weights, input, gains, rounded, expected }
    }

    fn matrix(&self) -> Matrix<'_> {
        Matrix::new(self.cpu, Format::Q4_K, &self.weights, self.expected.len(), self.input.len()).unwrap()
    }

    fn cost(&self) -> u64 {
        self.weights.len() as u64
    }

    /// Applies the gains of a norm to one span.
    fn transform(&self, span: usize, out: &mut [f32]) {
        let pairs = self.input[span * SPAN..].iter().zip(&self.gains[span * SPAN..]);
        out.iter_mut().zip(pairs).for_each(|(out, (value, gain))| *out = value * gain);
    }

    fn multiply(&self, rounded: &[u8], mut piece: Grid<'_, f32>) {
        let (matrix, first) = (self.matrix(), piece.origin().1);
        let input = Activations::from_spans(matrix.rounding(), rounded, matrix.columns(), 1).unwrap();
        matrix.multiply(first..first + piece.columns(), &input, piece.row_mut(0)).unwrap();
    }

    /// Also spoils the output, so that the next scheduler cannot pass by doing nothing.
    fn check(&self, output: &mut [f32]) {
        assert!(output == self.expected, "a scheduler changed the result");
        output.fill(f32::NAN);
    }
}

fn panels(output: &mut [f32]) -> Split<'_, f32> {
    Grid::from(output).by_columns(PANEL_ROWS)
}

/// The 197 products of one qwen2.5-1.5b decode step, under each scheduler.
pub fn decode_step(options: &PoolOptions) {
    const WIDTH: usize = 1536;
    let layer =
        [WIDTH, 256, 256, WIDTH, 8960, 8960].map(|rows| (WIDTH, rows)).into_iter().chain([(8960, WIDTH)]);
    let shapes = std::iter::repeat_n(layer, 28).flatten().chain([(WIDTH, 151_936)]);
    let blocks = random_blocks();
    let products: Vec<_> = shapes.map(|(columns, rows)| Product::new(&blocks, columns, rows)).collect();
    let bytes: u64 = products.iter().map(Product::cost).sum();
    let mut outputs: Vec<_> = products.iter().map(|product| vec![f32::NAN; product.expected.len()]).collect();

    table(&["Scheduler", "ms per step", "GB/s"]);
    let mut row = |name: &str, multiply: &mut dyn FnMut(&Product, &mut [f32])| {
        let time = median_seconds(15, 1, || {
            products.iter().zip(&mut outputs).for_each(|(product, output)| multiply(product, output));
        });
        products.iter().zip(&mut outputs).for_each(|(product, output)| product.check(output));
        println!("| {name} | {:.1} | {:.1} |", time * 1e3, bytes as f64 / time / 1e9);
    };
    row("One thread", &mut |product, output| product.multiply(&product.rounded, output.into()));

    let threads = options.choose_threads().threads();
    for (name, mut rival, chunks) in [
        ("Threads spawned for each call", Rival::Spawning(threads), Chunks::Equal),
        ("Parked pool, equal chunks", Rival::parked(threads), Chunks::Equal),
        ("Parked pool, stealing 64 rows", Rival::parked(threads), Chunks::Stolen(ROWS_64)),
        ("Parked pool, guided grains", Rival::parked(threads), Chunks::Guided(ROWS_64)),
    ] {
        row(name, &mut |product, output| {
            rival.run(chunks, panels(output), |_, piece| product.multiply(&product.rounded, piece));
        });
    }

    let (pool, workers) = (Pool::new(options), &mut vec![(); threads]);
    row("**Spin then park, guided grains**", &mut |product, output| {
        pool.run(product.cost(), workers, panels(output), |_, _, piece| {
            product.multiply(&product.rounded, piece)
        });
    });
}

/// Transforming, rounding and multiplying: as three joined passes, and as one dispatch.
pub fn fusion(options: &PoolOptions) {
    let (pool, blocks) = (Pool::new(options), random_blocks());
    let (mut rival, workers) = (Rival::parked(pool.threads()), &mut vec![(); pool.threads()]);
    table(&["K x N", "Three passes, microseconds", "Fused, microseconds", "Speed-up"]);
    for (columns, rows) in [(1536, 512), (2048, 1536), (6144, 1536), (1536, 262_144)] {
        let product = Product::new(&blocks, columns, rows);
        let rounding = product.matrix().rounding();
        let (spans, span_bytes) = (columns / SPAN, rounding.span_bytes());
        let (mut scaled, mut rounded) = (vec![0.0; columns], vec![0; spans * span_bytes]);
        let mut output = vec![f32::NAN; rows];
        let calls = ((100 << 20) / product.cost()).max(1) as u32;

        let passes = median_seconds(15, calls, || {
            rival.run(Chunks::Equal, Grid::new(&mut scaled, spans, SPAN).by_rows(1), |spans, mut piece| {
                spans.zip(piece.rows_mut()).for_each(|(span, out)| product.transform(span, out));
            });
            rival.run(
                Chunks::Equal,
                Grid::new(&mut rounded, spans, span_bytes).by_rows(1),
                |spans, mut piece| {
                    for (span, out) in spans.zip(piece.rows_mut()) {
                        rounding.round_span(product.cpu, &scaled[span * SPAN..][..SPAN], out).unwrap();
                    }
                },
            );
            rival.run(Chunks::Equal, panels(&mut output), |_, piece| product.multiply(&rounded, piece));
        });
        product.check(&mut output);
        rounded.fill(0);

        let prepare = |_: &mut (), spans: Range<usize>, mut piece: Grid<'_, u8>| {
            let mut scaled = [0.0; SPAN];
            for (span, out) in spans.zip(piece.rows_mut()) {
                product.transform(span, &mut scaled);
                rounding.round_span(product.cpu, &scaled, out).unwrap();
            }
        };
        let fused = median_seconds(15, calls, || {
            let first = Grid::new(&mut rounded, spans, span_bytes).by_rows(1);
            pool.fused(
                product.cost(),
                workers,
                first,
                prepare,
                panels(&mut output),
                |_, rounded, _, piece| {
                    product.multiply(rounded, piece);
                },
            );
        });
        product.check(&mut output);
        println!("| {columns} x {rows} | {:.1} | {:.1} | {:.2} |", passes * 1e6, fused * 1e6, passes / fused);
    }
}
