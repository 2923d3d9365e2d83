//! `AnyMatrix` against the matrix that it holds.

use quernel_core::{Activations, AnyMatrix, Cpu, Format, Matrix, SPAN, cq};

use crate::bits;
use crate::cq_files::Kind;
use crate::random::Random;

const ROWS: usize = 5;

/// Asserts that `AnyMatrix::from(matrix)` does as `matrix` does. `round` is that kind's way to round a row.
macro_rules! assert_alike {
    ($matrix:ident, |$row:ident, $buffer:ident| $round:expr) => {{
        let (any, columns) = (AnyMatrix::from($matrix), $matrix.columns());
        assert_eq!(any.kernel().to_string(), $matrix.kernel().to_string());

        let ($row, size) = (&Random(1).floats(columns), any.rounding().span_bytes());
        let [mut spans, mut whole] = [0, 0xff].map(|fill| vec![fill; any.rounding().bytes(columns, 1)]);
        spans.chunks_mut(size).enumerate().for_each(|(span, out)| any.round_span($row, span, out).unwrap());
        let input = Activations::from_spans(any.rounding(), &spans, columns, 1).unwrap();
        let ($buffer, mut actual, mut expected) = (&mut whole, [1.0; ROWS - 1], [2.0; ROWS - 1]);
        any.multiply(1..ROWS, &input, &mut actual).unwrap();
        $matrix.multiply(1..ROWS, &$round.unwrap(), &mut expected).unwrap();
        assert_eq!(bits(&actual), bits(&expected));

        let [mut actual, mut expected] = [1.0, 2.0].map(|fill| vec![fill; columns]);
        any.decode_row(3, &mut actual).and($matrix.decode_row(3, &mut expected)).unwrap();
        assert_eq!(bits(&actual), bits(&expected));

        let [mut actual, mut expected] = [1, 2].map(|fill| vec![fill; any.prepacked_bytes(ROWS)]);
        any.prepack(0..ROWS, &mut actual).and($matrix.prepack(0..ROWS, &mut expected)).unwrap();
        assert!(actual == expected);

        for span in [columns.div_ceil(SPAN), usize::MAX] {
            assert!(any.round_span($row, span, &mut spans[..size]).is_err());
        }
        assert!(any.round_span(&$row[1..], 0, &mut spans[..size]).is_err());
        assert!(any.round_span($row, 0, &mut spans[..size - 1]).is_err());
    }};
}

#[test]
fn blocks_give_what_their_own_matrix_gives() {
    for &format in Format::ALL {
        let (cpu, columns) = (Cpu::best(), (SPAN + 1).next_multiple_of(format.ty().block_values()));
        let weights = Random(2).weights(format, ROWS * columns);
        let matrix = Matrix::new(cpu, format, &weights, ROWS, columns).unwrap();
        assert_alike!(matrix, |row, buffer| Activations::round(cpu, matrix.rounding(), row, columns, buffer));
    }
}

#[test]
#[cfg_attr(not(CQ), ignore = "its format is left out")]
fn cq_gives_what_its_own_matrix_gives() {
    let file = Kind { bits: 3, group: 64, columns: 320, interleaved: false, orthogonal: false }.file(ROWS, 1);
    let header = cq::Header::parse(&file).unwrap();
    let codec = cq::Codec::new(&header, &file[header.metadata()]).unwrap();
    let matrix =
        cq::Matrix::new(Cpu::best(), &codec, &file[header.metadata()], &file[header.data()]).unwrap();
    assert_alike!(matrix, |row, buffer| matrix.round(row, buffer));
}
