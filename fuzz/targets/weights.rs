//! Any bytes as a CQ `.weights` file, or a valid one with bytes changed. One that opens has to give the same
//! bits at every level and in both layouts.
#![no_main]

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use quernel_core::Cpu;
use quernel_core::cq::{Codec, Header, Matrix};
use quernel_fuzz::{CqShape, bits, cpus, noise, or_good_error, pick};

#[derive(Arbitrary, Debug)]
struct Case<'a> {
    level: u8,
    tokens: u8,
    first_row: u8,
    /// A file, with places in it and their new bytes.
    made: Option<(CqShape, Vec<(u16, u8)>)>,
    /// The file, if none is made.
    bytes: &'a [u8],
}

fuzz_target!(|case: Case| {
    // A box ends where its bytes do, so that the sanitizer sees a read past them.
    let mut file: Box<[u8]> = case.made.as_ref().map_or(case.bytes.into(), |(shape, _)| shape.build().into());
    for &(at, byte) in case.made.iter().flat_map(|(_, changes)| changes) {
        file[usize::from(at) % file.len()] = byte;
    }
    let open = |header: Header| Some((or_good_error(Codec::new(&header, &file[header.metadata()]))?, header));
    let Some((codec, header)) = or_good_error(Header::parse(&file)).and_then(open) else {
        return assert!(case.made.is_none_or(|(_, changes)| !changes.is_empty()), "a valid file was refused");
    };

    let (rows, columns, tokens) = (codec.rows(), codec.columns(), 1 + usize::from(case.tokens % 6));
    let first = usize::from(case.first_row) % rows;
    let values: Vec<f32> = noise(1).take(tokens * columns).map(|byte| f32::from(byte) - 127.5).collect();
    let results = |matrix: Matrix| {
        let mut rounded = vec![0xff; matrix.rounding().bytes(columns, tokens)];
        let (mut products, mut row) = (vec![f32::MAX; (rows - first) * tokens], vec![f32::MAX; columns]);
        matrix.multiply(first..rows, &matrix.round(&values, &mut rounded).unwrap(), &mut products).unwrap();
        matrix.decode_row(first, &mut row).unwrap();
        (bits(&products), bits(&row))
    };
    let (cpu, metadata, data) = (*pick(&cpus(), case.level), &file[header.metadata()], &file[header.data()]);
    let expected = results(Matrix::new(Cpu::SCALAR, &codec, metadata, data).unwrap());
    let matrix = Matrix::new(cpu, &codec, metadata, data).unwrap();
    assert!(results(matrix) == expected, "{}", matrix.kernel());

    let mut packed = vec![0xff; matrix.prepacked_bytes(rows)];
    matrix.prepack(0..rows, &mut packed).unwrap();
    let prepacked = results(Matrix::new(cpu, &codec.prepacked(), metadata, &packed).unwrap());
    assert!(prepacked == expected, "{}, prepacked", matrix.kernel());
});
