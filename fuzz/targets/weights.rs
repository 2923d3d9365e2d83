//! Any bytes as a CQ `.weights` file, or a valid one with bytes changed. One that opens has to give the same
//! bits at every level and in both layouts.
#![no_main]

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use quernel_core::Cpu;
use quernel_core::cq::{Codec, Header, Matrix};
use quernel_fuzz::{CqKind, bits, cpus, noise, or_good_error, pick};

#[derive(Arbitrary, Debug)]
struct Case<'a> {
    level: u8,
    tokens: u8,
    first_row: u8,
    made: Option<Made>,
    /// The file, if none is made.
    bytes: &'a [u8],
}

#[derive(Arbitrary, Debug)]
struct Made {
    kind: CqKind,
    rows: u8,
    columns: u8,
    /// Places in the file, and their new bytes.
    changes: Vec<(u16, u8)>,
}

impl Made {
    fn file(&self) -> Vec<u8> {
        let columns = (1 + usize::from(self.columns / 4 % 16)) * pick(&[2, 8, 32, 32], self.columns);
        let mut file = self.kind.file(1 + usize::from(self.rows % 40), columns).unwrap();
        let len = file.len();
        self.changes.iter().for_each(|&(at, byte)| file[usize::from(at) % len] = byte);
        file
    }
}

fuzz_target!(|case: Case| {
    // A box ends where its bytes do, so that the sanitizer sees a read past them.
    let file: Box<[u8]> = case.made.as_ref().map_or(case.bytes.into(), |made| made.file().into());
    let open = |header: Header| Some((or_good_error(Codec::new(&header, &file[header.metadata()]))?, header));
    let Some((codec, header)) = or_good_error(Header::parse(&file)).and_then(open) else {
        return assert!(case.made.is_none_or(|made| !made.changes.is_empty()), "a valid file was refused");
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
