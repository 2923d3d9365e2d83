//! A comparison allows what it is told to and no more, and says where the rest is.

use quernel_blocks::{Allowed, Blocks, Difference, TensorType, formats};

const EVERYTHING: Allowed = Allowed { nan_payloads: true, sign_of_zero: true, invalid_scales: true };

/// Compares with a decoder that is right, but for `change`.
fn compare(blocks: &Blocks, allowed: Allowed, change: impl FnOnce(&mut [f32])) -> Result<(), Difference> {
    blocks.compare(allowed, |bytes, out| {
        assert_eq!(bytes, blocks.bytes());
        out.copy_from_slice(blocks.values());
        change(out);
    })
}

/// A block whose codes count up from 0, in both halves.
fn q4_0(scale: u16) -> Vec<u8> {
    scale.to_le_bytes().into_iter().chain((0..16).map(|code| code * 0x11)).collect()
}

#[test]
fn a_report_has_the_block_the_element_and_its_bytes() {
    let blocks = Blocks::new(TensorType::Q4_0, [q4_0(0x3c00), q4_0(0x3800), q4_0(0x3c00)].concat()).unwrap();
    let difference = compare(&blocks, EVERYTHING, |out| out[32 + 19..].fill(2.5)).unwrap_err();
    assert_eq!((difference.block, difference.element), (1, 19));
    assert_eq!((difference.expected, difference.actual), (-2.5, 2.5));
    assert_eq!(difference.bytes, q4_0(0x3800));
    let report = "\
Q4_0, block 1 of 3, element 19: expected -2.5 (0xc0200000), got 2.5 (0x40200000)
  scale   0: [00][38]
  codes   2:  00  11  22 [33] 44  55  66  77  88  99  aa  bb  cc  dd  ee  ff";
    assert_eq!(difference.to_string(), report);
}

#[test]
fn the_bytes_of_an_element_are_found_wherever_they_are() {
    let cases: [(_, _, &[usize]); 3] = [
        (TensorType::Q5_K, 255, &[0, 1, 2, 3, 7, 11, 15, 47, 175]),
        (TensorType::IQ3_S, 37, &[0, 1, 11, 67, 78, 106]),
        (TensorType::IQ1_M, 8, &[1, 32, 48, 49, 51, 53, 55]),
    ];
    for (ty, element, sources) in cases {
        let blocks = Blocks::new(ty, (0..ty.block_bytes() as u8).collect::<Vec<_>>()).unwrap();
        let report = compare(&blocks, EVERYTHING, |out| out[element] = 1e30).unwrap_err().to_string();
        let marked = report.split('[').skip(1).map(|rest| usize::from_str_radix(&rest[..2], 16).unwrap());
        assert_eq!(marked.collect::<Vec<_>>(), sources, "{report}");
    }
}

#[test]
fn the_last_bit_of_the_last_value_counts_in_every_format() {
    for ty in formats() {
        let blocks = Blocks::new(ty, vec![0x31; 2 * ty.block_bytes()]).unwrap();
        compare(&blocks, Allowed::NOTHING, |_| {}).unwrap();
        let nudge = |out: &mut [f32]| out[out.len() - 1] = out[out.len() - 1].next_up();
        let difference = compare(&blocks, EVERYTHING, nudge).unwrap_err();
        assert_eq!((difference.ty, difference.block, difference.element), (ty, 1, ty.block_values() - 1));
    }
}

#[test]
fn each_allowance_covers_its_own_difference_alone() {
    let only = |name| Allowed {
        nan_payloads: name == "nan_payloads",
        sign_of_zero: name == "sign_of_zero",
        invalid_scales: name == "invalid_scales",
    };
    // Element 8 is the scale times zero.
    let cases: [(u16, f32, &[&str]); 5] = [
        (0x7e00, f32::from_bits(0x7fc0_1234), &["nan_payloads", "invalid_scales"]),
        (0x3c00, -0.0, &["sign_of_zero"]),
        (0x7c00, 0.0, &["invalid_scales"]),
        (0x7bff, f32::NAN, &[]),
        (0x3c00, f32::from_bits(1), &[]),
    ];
    for (scale, actual, allowances) in cases {
        let blocks = Blocks::new(TensorType::Q4_0, q4_0(scale)).unwrap();
        let with = |allowed| compare(&blocks, allowed, |out| out[8] = actual);
        for name in ["nan_payloads", "sign_of_zero", "invalid_scales"] {
            assert_eq!(with(only(name)).is_ok(), allowances.contains(&name), "{name} for {scale:#x}");
        }
        let report = with(Allowed::NOTHING).unwrap_err().to_string();
        assert_eq!(report.split('`').nth(1), allowances.first().copied(), "{report}");
    }
}

#[test]
fn invalid_scales_are_those_that_are_no_finite_number() {
    let is_excused = |blocks: &Blocks| compare(blocks, EVERYTHING, |out| out[0] = 1.234_567e-20).is_ok();
    for ty in formats().filter(|ty| ![TensorType::MXFP4, TensorType::NVFP4].contains(ty)) {
        for input in 0..200 {
            let row = Blocks::generate(&[ty], &[input]).unwrap();
            let block = Blocks::new(ty, &row.bytes()[..ty.block_bytes()]).unwrap();
            assert_eq!(is_excused(&block), !block.values()[0].is_finite(), "{block:?}");
        }
    }
    for byte in 0..=255 {
        assert_eq!(is_excused(&Blocks::new(TensorType::MXFP4, [byte; 17]).unwrap()), byte == 0xff);
        assert_eq!(is_excused(&Blocks::new(TensorType::NVFP4, [byte; 36]).unwrap()), byte >= 0x7f);
    }
}

#[test]
fn a_value_that_is_not_written_is_found_whatever_it_should_be() {
    let no_block = Blocks::new(TensorType::F32, []).unwrap();
    no_block.compare(Allowed::NOTHING, |_, _| {}).unwrap();
    let mut filler = 0.0;
    let zero = Blocks::new(TensorType::F32, [0; 4]).unwrap();
    zero.compare(Allowed::NOTHING, |_, out| filler = std::mem::take(&mut out[0])).unwrap();
    for value in [0.0, f32::NAN, filler] {
        let blocks = Blocks::new(TensorType::F32, value.to_le_bytes()).unwrap();
        let report = blocks.compare(Allowed::NAN_PAYLOADS, |_, _| {}).unwrap_err().to_string();
        assert!(report.contains("nothing was written"), "{report}");
        compare(&blocks, Allowed::NOTHING, |_| {}).unwrap();
    }
}
