//! The two experiments that the design rests on, with random weights and one token.

use std::ops::Range;

use quernel::work::{Grid, Split};
use quernel::{Pool, PoolOptions};
use quernel_core::encode::encode;
use quernel_core::{Activations, Cpu, Format, Matrix, PANEL_ROWS, Rounding, SPAN, TensorType, cq};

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
    /// The codec and the metadata of CQ4 weights. Without them, the weights are Q4_K.
    cq: Option<(cq::Codec, Vec<u8>)>,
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
        Self::of(weights, None, columns, rows)
    }

    /// One random panel, repeated.
    fn cq4(columns: usize, rows: usize) -> Self {
        let scales = vec![1.0; columns];
        let encoder = cq::Encoder::new(Cpu::best(), rows, 4, &scales).unwrap();
        let (mut file, mut panel) = (vec![0; encoder.preamble_bytes()], vec![0; encoder.panel_bytes()]);
        encoder.write_preamble(&mut file).unwrap();
        for (row, values) in noise(cq::Encoder::ROWS * columns, 1).chunks(columns).enumerate() {
            encoder.encode_row(row, values, &mut panel).unwrap();
        }
        file.extend(panel.repeat(rows.div_ceil(cq::Encoder::ROWS)));
        let header = cq::Header::parse(&file).unwrap();
        let metadata = file[header.metadata()].to_vec();
        let codec = cq::Codec::new(&header, &metadata).unwrap();
        Self::of(file.split_off(header.data().start), Some((codec, metadata)), columns, rows)
    }

    fn of(weights: Vec<u8>, cq: Option<(cq::Codec, Vec<u8>)>, columns: usize, rows: usize) -> Self {
        let (cpu, input, gains) = (Cpu::best(), noise(columns, 2), noise(columns, 3));
        let scaled: Vec<f32> = input.iter().zip(&gains).map(|(value, gain)| value * gain).collect();
        let mut product =
            Self { cpu, weights, cq, input, gains, rounded: Vec::new(), expected: vec![0.0; rows] };
        let (mut rounded, mut expected) = (vec![0; product.rounding().bytes(columns, 1)], vec![0.0; rows]);
        for (span, out) in rounded.chunks_mut(product.rounding().span_bytes()).enumerate() {
            product.round(&scaled, span, out);
        }
        product.multiply(&rounded, (&mut expected[..]).into());
        (product.rounded, product.expected) = (rounded, expected);
        product
    }

    fn matrix(&self) -> Matrix<'_> {
        Matrix::new(self.cpu, Format::Q4_K, &self.weights, self.expected.len(), self.input.len()).unwrap()
    }

    fn cq_matrix(&self) -> Option<cq::Matrix<'_>> {
        self.cq
            .as_ref()
            .map(|(codec, metadata)| cq::Matrix::new(self.cpu, codec, metadata, &self.weights).unwrap())
    }

    fn rounding(&self) -> Rounding {
        self.cq_matrix().map_or_else(|| self.matrix().rounding(), |matrix| matrix.rounding())
    }

    /// Rounds one span of `row`, which for CQ4 includes rotating it.
    fn round(&self, row: &[f32], span: usize, out: &mut [u8]) {
        match self.cq_matrix() {
            Some(matrix) => matrix.round_span(row, span, out).unwrap(),
            None => self.rounding().round_span(self.cpu, &row[span * SPAN..][..SPAN], out).unwrap(),
        }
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
        let rows = piece.origin().1..piece.origin().1 + piece.columns();
        let input = Activations::from_spans(self.rounding(), rounded, self.input.len(), 1).unwrap();
        match self.cq_matrix() {
            Some(matrix) => matrix.multiply(rows, &input, piece.row_mut(0)).unwrap(),
            None => self.matrix().multiply(rows, &input, piece.row_mut(0)).unwrap(),
        }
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
    let mut rival = Rival::parked(pool.threads());
    table(&["Type", "K x N", "Three passes, microseconds", "Fused, microseconds", "Speed-up"]);
    let shapes = [(1536, 512), (2048, 1536), (6144, 1536), (1536, 262_144)];
    for (name, (columns, rows)) in
        ["Q4_K", "CQ4"].into_iter().flat_map(|name| shapes.map(|shape| (name, shape)))
    {
        let product =
            if name == "CQ4" { Product::cq4(columns, rows) } else { Product::new(&blocks, columns, rows) };
        let workers = &mut vec![vec![0.0; columns]; pool.threads()];
        let (spans, span_bytes) = (columns / SPAN, product.rounding().span_bytes());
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
                        product.round(&scaled, span, out);
                    }
                },
            );
            rival.run(Chunks::Equal, panels(&mut output), |_, piece| product.multiply(&rounded, piece));
        });
        product.check(&mut output);
        rounded.fill(0);

        let prepare = |scaled: &mut Vec<f32>, spans: Range<usize>, mut piece: Grid<'_, u8>| {
            for (span, out) in spans.zip(piece.rows_mut()) {
                product.transform(span, &mut scaled[span * SPAN..][..SPAN]);
                product.round(scaled, span, out);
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
        println!(
            "| {name} | {columns} x {rows} | {:.1} | {:.1} | {:.2} |",
            passes * 1e6,
            fused * 1e6,
            passes / fused
        );
    }
}
