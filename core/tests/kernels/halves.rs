//! Each level's conversions between f16 and f32, on every f16 and around every tie.

use quernel_core::{Activations, Attention, Cpu, Format, Matrix, f16_to_f32};

use crate::{bits, cpus, same_everywhere};

#[test]
#[cfg_attr(not(F16), ignore = "its format is left out")]
fn every_half_widens_exactly() {
    let weights: Vec<u8> = (0..=u16::MAX).flat_map(u16::to_le_bytes).collect();
    let products = same_everywhere(|cpu| {
        let matrix = Matrix::new(cpu, Format::F16, &weights, 1 << 16, 1).unwrap();
        let (mut buffer, mut out) = (vec![0; matrix.rounding().bytes(1, 1)], vec![0.0; 1 << 16]);
        let one = Activations::round(cpu, matrix.rounding(), &[1.0], 1, &mut buffer).unwrap();
        matrix.multiply(0..1 << 16, &one, &mut out).unwrap();
        out
    });
    let expected: Vec<f32> = (0..=u16::MAX).map(|half| 0.0 + f16_to_f32(half)).collect();
    assert!(bits(&products) == bits(&expected));
}

#[test]
fn every_tie_narrows_as_the_scalar_level_does() {
    let mut values =
        vec![f32::MIN_POSITIVE, 1e-40, 1e-9, 65504.0, 65520.0, f32::MAX, f32::INFINITY, f32::NAN];
    for low in 0..0x7bff {
        let middle = (f16_to_f32(low) + f16_to_f32(low + 1)) / 2.0;
        values.extend([f16_to_f32(low), middle.next_down(), middle, middle.next_up()]);
    }
    for key in values.chunks(4096) {
        let value: Vec<f32> = key.iter().map(|x| -x).collect();
        let stored = |cpu| {
            let attention = Attention::new(cpu, key.len()).unwrap();
            let mut piece = vec![0; attention.piece_bytes()];
            attention.store(&mut piece, 0, key, &value).unwrap();
            piece
        };
        let is_nan = |half: &[u8]| f16_to_f32(u16::from_le_bytes([half[0], half[1]])).is_nan();
        let expected = stored(Cpu::SCALAR);
        for cpu in cpus() {
            let actual = stored(cpu);
            let mut pairs = actual.chunks(2).zip(expected.chunks(2));
            assert!(
                actual == expected || pairs.all(|(a, b)| a == b || is_nan(a) && is_nan(b)),
                "{}",
                cpu.level()
            );
        }
    }
}
