//! The generator reaches what it promises, for every format.

use std::collections::BTreeSet;

use arbitrary::{Arbitrary, Unstructured};
use quernel_blocks::{Blocks, Error, TensorType, formats};

/// Rows from inputs of eight bytes, which is as short as a fuzzer's first ones.
fn rows(ty: TensorType) -> impl Iterator<Item = Blocks> {
    let input = |number: u64| number.wrapping_mul(0x9e37_79b9_7f4a_7c15).to_be_bytes();
    (0..20_000).map(move |number| Blocks::generate(&[ty], &input(number)).unwrap())
}

/// Fails unless each of `wanted` is among what `found_in` gives for some row.
fn assert_reached<T: Ord + std::fmt::Debug>(
    ty: TensorType,
    wanted: impl IntoIterator<Item = T>,
    found_in: impl Fn(&Blocks) -> Vec<T>,
) {
    let mut missing = BTreeSet::from_iter(wanted);
    for row in rows(ty) {
        for found in found_in(&row) {
            missing.remove(&found);
        }
        if missing.is_empty() {
            return;
        }
    }
    panic!("{ty} never reached {missing:x?}");
}

/// The least magnitude above zero and the greatest finite one, worked out from each format's definition.
fn range(ty: TensorType) -> [f32; 2] {
    use TensorType as T;
    let power = |exponent| 2f64.powi(exponent) as f32;
    let greatest_for_a_scale_of_one = match ty {
        T::F32 => return [f32::from_bits(1), f32::MAX],
        T::BF16 => return [power(-133), 255.0 * power(120)],
        T::MXFP4 => return [power(-128), 1.5 * power(127)],
        T::NVFP4 => return [power(-10), 480.0 * 6.0],
        T::IQ1_S | T::IQ1_M => return [power(-27), 65504.0 * 15.0 * 1.125],
        T::F16 | T::Q1_0 | T::TQ1_0 => 1.0,
        T::Q2_0 | T::TQ2_0 => 2.0,
        T::Q4_0 => 8.0,
        T::Q4_1 => 15.0 + 1.0,
        T::Q5_0 => 16.0,
        T::Q5_1 => 31.0 + 1.0,
        T::Q8_0 => 128.0,
        T::Q2_K => 15.0 * 3.0 + 15.0,
        T::Q3_K => 32.0 * 4.0,
        T::Q4_K => 63.0 * 15.0 + 63.0,
        T::Q5_K => 63.0 * 31.0 + 63.0,
        T::Q6_K => 128.0 * 32.0,
        T::IQ4_NL => 127.0,
        T::IQ4_XS => 32.0 * 127.0,
        T::IQ2_XXS | T::IQ2_XS | T::IQ2_S => 31.0 / 8.0 * 43.0,
        T::IQ3_XXS => 31.0 / 4.0 * 62.0,
        T::IQ3_S => 31.0 * 15.0,
        _ => panic!("{ty} needs its range here"),
    };
    [power(-24), 65504.0 * greatest_for_a_scale_of_one]
}

#[test]
fn values_reach_both_ends_of_each_format_with_both_signs() {
    let bits = |value: &f32| if value.is_nan() { u32::MAX } else { value.to_bits() };
    for ty in formats() {
        let beyond: &[f32] = match ty {
            TensorType::NVFP4 => &[],
            TensorType::MXFP4 => &[f32::INFINITY],
            _ => &[f32::INFINITY, f32::NAN],
        };
        let magnitudes = [&[0.0][..], &range(ty), beyond].concat();
        let wanted = magnitudes.iter().flat_map(|&value| [bits(&value), bits(&-value)]);
        // Neither its scale nor its codes have a negative zero, and its scale is never zero.
        let wanted = wanted.filter(|&bits| (ty, bits) != (TensorType::MXFP4, (-0f32).to_bits()));
        assert_reached(ty, wanted, |row| row.values().iter().map(bits).collect());
    }
}

#[test]
fn half_scales_reach_their_edges_even_when_scattered() {
    let edges = [0, 1, 0x03ff, 0x0400, 0x3c00, 0x7bff, 0x7c00, 0x7c01, 0x7e00, 0x7fff];
    let wanted = || edges.into_iter().flat_map(|bits: u16| [bits, bits | 0x8000]);
    let last_half = |block: &[u8]| u16::from_le_bytes(*block.last_chunk().unwrap());
    assert_reached(TensorType::Q6_K, wanted(), |row| row.bytes().chunks(210).map(last_half).collect());
    let scattered = |block: &[u8]| (0..4).map(|k| u16::from(block[49 + 2 * k] >> 4) << (4 * k)).sum();
    assert_reached(TensorType::IQ1_M, wanted(), |row| row.bytes().chunks(56).map(scattered).collect());
}

#[test]
fn every_byte_of_a_block_takes_every_value() {
    for ty in formats() {
        let mut is_seen = vec![[false; 256]; ty.block_bytes()];
        let mut missing = 256 * ty.block_bytes();
        let is_complete = rows(ty).any(|row| {
            for (at, &byte) in row.bytes().iter().enumerate() {
                let is_seen = &mut is_seen[at % ty.block_bytes()][usize::from(byte)];
                missing -= usize::from(!std::mem::replace(is_seen, true));
            }
            missing == 0
        });
        assert!(is_complete, "{ty} lacks {missing}");
    }
}

#[test]
fn whole_blocks_are_at_an_extreme() {
    let wanted = [0x80, 0x7f].map(|code| [&[0xff, 0x7b][..], &[code; 32]].concat());
    assert_reached(TensorType::Q8_0, wanted, |row| row.bytes().chunks(34).map(<[u8]>::to_vec).collect());
}

#[test]
fn rows_have_every_length() {
    assert_reached(TensorType::Q4_0, 1..=9, |row| vec![row.values().len() / 32]);
    assert_reached(TensorType::F16, 1..=80, |row| vec![row.values().len()]);
}

#[test]
fn arbitrary_blocks_are_of_every_format() {
    let of_input = |byte| Blocks::arbitrary(&mut Unstructured::new(&[byte])).unwrap().ty();
    assert_eq!((0..=255).map(of_input).collect::<BTreeSet<_>>(), formats().collect());
    assert!(!Blocks::arbitrary(&mut Unstructured::new(&[])).unwrap().bytes().is_empty());
}

#[test]
fn what_cannot_be_made_is_refused() {
    let unsupported = Some(Error::Unsupported(TensorType::Q8_K));
    assert_eq!(Blocks::generate(&[TensorType::Q4_0, TensorType::Q8_K], &[0]).err(), unsupported);
    assert_eq!(Blocks::new(TensorType::Q8_K, [0; 292]).err(), unsupported);
    assert!(Blocks::generate(&[], &[0]).unwrap_err().to_string().contains("empty"));
    let partial = Blocks::new(TensorType::Q4_0, [0; 19]).unwrap_err();
    assert_eq!(partial.to_string(), "the slice of blocks has length 19, but needs 36");
}
