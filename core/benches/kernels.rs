//! The speed of every format's kernels on one core: `cargo bench -p quernel-core [-- WORD ...]`.
//!
//! Words choose formats and instruction sets by name. The default is every format at the best level.

use std::time::Instant;

use quernel_core::{Activations, Cpu, Format, Layout, Level, Matrix, cq};

#[allow(dead_code)]
#[path = "../tests/kernels/cq_files.rs"]
mod cq_files;
#[path = "../tests/kernels/random.rs"]
mod random;
use cq_files::Kind;
use random::Random;

const COLUMNS: usize = 1536;
/// Rows in a call for many tokens, as the runtime makes them.
const TILE_ROWS: usize = 64;
const TOKENS: usize = 256;

/// The median time of `work`, in seconds.
fn seconds(mut work: impl FnMut()) -> f64 {
    let (started, mut times) = (Instant::now(), Vec::new());
    while times.len() < 5 || started.elapsed().as_millis() < 60 {
        let start = Instant::now();
        work();
        times.push(start.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// The time to multiply `tokens` by a matrix of about `bytes`, which is returned as its rows and its size.
fn measure(cpu: Cpu, format: Format, layout: Layout, bytes: usize, tokens: usize) -> (f64, usize, usize) {
    let mut random = Random(1);
    let panel = random.weights(format, TILE_ROWS * COLUMNS);
    let reference = Matrix::new(Cpu::SCALAR, format, &panel, TILE_ROWS, COLUMNS).unwrap();
    let mut stored = panel.clone();
    if layout == Layout::Prepacked {
        Matrix::new(cpu, format, &panel, TILE_ROWS, COLUMNS)
            .unwrap()
            .prepack(0..TILE_ROWS, &mut stored)
            .unwrap();
    }
    let copies = bytes.div_ceil(panel.len());
    let (rows, size) = (copies * TILE_ROWS, copies * panel.len());
    let mut storage = vec![0; size + 64];
    let aligned = storage.as_ptr().align_offset(64);
    let weights = &mut storage[aligned..][..size];
    weights.chunks_mut(stored.len()).for_each(|copy| copy.copy_from_slice(&stored));
    let matrix = Matrix::with_layout(cpu, format, layout, weights, rows, COLUMNS).unwrap();

    let mut buffer = vec![0; matrix.rounding().bytes(COLUMNS, tokens)];
    let values = random.floats(tokens * COLUMNS);
    let input = Activations::round(cpu, matrix.rounding(), &values, COLUMNS, &mut buffer).unwrap();
    let step = if tokens == 1 { rows } else { TILE_ROWS };
    let mut out = vec![0.0; step * tokens];
    let time = seconds(|| {
        for row in (0..rows).step_by(step) {
            matrix.multiply(row..row + step, &input, &mut out).unwrap();
        }
    });

    let mut expected = vec![0.0; TILE_ROWS * tokens];
    reference.multiply(0..TILE_ROWS, &input, &mut expected).unwrap();
    assert_eq!(out[..expected.len()], expected, "{}", matrix.kernel());
    (time, rows, size)
}

/// As [`measure`], for a CQ matrix in one of Cactus's layouts, or prepacked into ours.
fn measure_cq(cpu: Cpu, kind: Kind, prepack: bool, bytes: usize, tokens: usize) -> (f64, usize, usize) {
    let rows = (bytes * 8 / kind.bits / COLUMNS).next_multiple_of(TILE_ROWS);
    let file = kind.file(rows, 1);
    let header = cq::Header::parse(&file).unwrap();
    let (metadata, mut data) = (&file[header.metadata()], &file[header.data()]);
    let (mut codec, mut packed) = (cq::Codec::new(&header, metadata).unwrap(), Vec::new());
    if prepack {
        let stored = cq::Matrix::new(cpu, &codec, metadata, data).unwrap();
        packed.resize(stored.prepacked_bytes(rows), 0);
        stored.prepack(0..rows, &mut packed).unwrap();
        (codec, data) = (codec.prepacked(), &packed);
    }
    let matrix = cq::Matrix::new(cpu, &codec, metadata, data).unwrap();
    let (values, mut buffer) =
        (Random(1).floats(tokens * COLUMNS), vec![0; matrix.rounding().bytes(COLUMNS, tokens)]);
    let input = matrix.round(&values, &mut buffer).unwrap();
    let step = if tokens == 1 { rows } else { TILE_ROWS };
    let mut out = vec![0.0; step * tokens];
    let time = seconds(|| {
        (0..rows).step_by(step).for_each(|row| matrix.multiply(row..row + step, &input, &mut out).unwrap());
    });
    (time, rows, data.len())
}

/// Prints a row of the table. `measure` takes whether to prepack, about how many bytes, and the tokens.
fn print_row(name: &str, measure: impl Fn(bool, usize, usize) -> (f64, usize, usize)) {
    print!("| {name} |");
    for (bytes, tokens) in [(200 << 20, 1), (300 << 10, 1), (300 << 10, 4), (2 << 20, TOKENS)] {
        let [file_order, prepacked] = [false, true].map(|prepack| {
            let (time, rows, size) = measure(prepack, bytes, tokens);
            (if tokens == 1 { size } else { rows * COLUMNS * tokens }) as f64 / time / 1e9
        });
        print!(" {file_order:.0} / {prepacked:.0} |");
    }
    println!();
}

fn main() {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let level = words.iter().find_map(|word| Level::from_name(word));
    let cpu = level.map_or(Cpu::best(), |level| Cpu::new(level).expect("this CPU lacks that level"));
    let is_named = |format: &Format| words.iter().any(|word| word.eq_ignore_ascii_case(format.ty().name()));
    let is_cq_named = |bits: &usize| words.iter().any(|word| word.eq_ignore_ascii_case(&format!("CQ{bits}")));
    let all = !Format::ALL.iter().any(is_named) && !(1..=4).any(|bits| is_cq_named(&bits));

    println!("One core, {}, {COLUMNS} columns; file order / prepacked.\n", cpu.level());
    println!(
        "| Format | One token from memory, GB/s | In L2, GB/s | 4 tokens, G multiply-adds/s | {TOKENS} tokens |"
    );
    println!("|---|---|---|---|---|");
    for &format in Format::ALL.iter().filter(|format| all || is_named(format)) {
        print_row(format.ty().name(), |prepack, bytes, tokens| {
            measure(cpu, format, if prepack { Layout::Prepacked } else { Layout::FileOrder }, bytes, tokens)
        });
    }
    for bits in (1..=4).rev().filter(|bits| all || is_cq_named(bits)) {
        for (layout, interleaved) in [("plain", false), ("interleaved", true)] {
            let kind = Kind { bits, group: 128, columns: COLUMNS, interleaved, orthogonal: false };
            print_row(&format!("CQ{bits} {layout}"), |prepack, bytes, tokens| {
                measure_cq(cpu, kind, prepack, bytes, tokens)
            });
        }
    }
}
