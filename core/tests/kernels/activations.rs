//! The rounding of activations, seen through a matrix that picks each one out.

use quernel_core::{Activations, Format, Matrix};

use crate::same_everywhere;

/// The values of one group as the kernels see them.
fn rounded(values: [f32; 32]) -> Vec<f32> {
    let mut identity = [0; 32 * 34];
    for (row, block) in identity.chunks_mut(34).enumerate() {
        (block[1], block[2 + row]) = (0x3c, 1);
    }
    same_everywhere(|cpu| {
        let matrix = Matrix::new(cpu, Format::Q8_0, &identity, 32, 32).unwrap();
        let (mut buffer, mut out) = (vec![0; matrix.rounding().bytes(32, 1)], vec![0.0; 32]);
        let input = Activations::round(cpu, matrix.rounding(), &values, 32, &mut buffer).unwrap();
        matrix.multiply(0..32, &input, &mut out).unwrap();
        out
    })
}

#[test]
#[cfg_attr(not(Q8_0), ignore = "its format is left out")]
fn ties_go_to_even_and_the_largest_to_127() {
    let mut values = [0.0; 32];
    values[..8].copy_from_slice(&[-127.0, 0.5, 1.5, 2.5, -0.5, -1.5, 125.5, 126.6]);
    assert_eq!(rounded(values)[..8], [-127.0, 0.0, 2.0, 2.0, 0.0, -2.0, 126.0, 127.0]);
}

#[test]
#[cfg_attr(not(Q8_0), ignore = "its format is left out")]
fn the_ends_of_the_range_of_floats_stay_finite() {
    assert_eq!(rounded([f32::from_bits(1); 32]), [0.0; 32]);
    assert!(rounded([-3e38; 32]).iter().all(|x| (x / -3e38 - 1.0).abs() < 1e-6));
}
