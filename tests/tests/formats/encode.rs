use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use quernel_core::TensorType::{self, *};
use quernel_core::encode::encode;
use quernel_core::{Error, decode};

/// Each type, the bits of its codes, and the most RMS error that it may leave on [`bell_curve`].
const QUANTIZED: [(TensorType, i32, f64); 8] = [
    (Q8_0, 8, 0.0054),
    (Q4_0, 4, 0.082),
    (Q4_1, 4, 0.071),
    (Q5_0, 5, 0.0405),
    (Q5_1, 5, 0.035),
    (Q4_K, 4, 0.072),
    (Q5_K, 5, 0.0355),
    (Q6_K, 6, 0.017),
];

fn encoded(ty: TensorType, values: &[f32]) -> Vec<u8> {
    let mut bytes = vec![0xa5; ty.bytes_for(values.len()).unwrap() + 1];
    encode(ty, values, &mut bytes[1..]).unwrap();
    bytes.split_off(1)
}

fn round_trip(ty: TensorType, values: &[f32]) -> Vec<f32> {
    let mut decoded = vec![0.0; values.len()];
    decode(ty, &encoded(ty, values), &mut decoded).unwrap();
    decoded
}

fn rms_error(ty: TensorType, values: &[f32]) -> f64 {
    let squares = round_trip(ty, values).into_iter().zip(values).map(|(a, b)| f64::from(a - b).powi(2));
    (squares.sum::<f64>() / values.len() as f64).sqrt()
}

/// Nearly normal values with a deviation of 1, made with exact arithmetic.
fn bell_curve(count: usize) -> Vec<f32> {
    let mut state = 1u64;
    let mut uniform = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 48) as f32 / 65536.0
    };
    (0..count).map(|_| (0..12).map(|_| uniform()).sum::<f32>() - 6.0).collect()
}

#[test]
fn errors_stay_small_at_any_magnitude() {
    for (ty, _, limit) in QUANTIZED {
        for deviation in [1e-3, 1.0, 1e4] {
            let values: Vec<_> = bell_curve(16384).iter().map(|value| value * deviation).collect();
            let error = rms_error(ty, &values) / f64::from(deviation);
            assert!(error < limit, "{ty} at {deviation}: {error}");
        }
    }
}

#[test]
fn floats_keep_the_values_that_they_can_hold() {
    let values = [0.0, -1.5, 0.15625, 49152.0];
    for ty in [F32, F16, BF16] {
        assert_eq!(round_trip(ty, &values), values);
    }
    assert_eq!(round_trip(BF16, &[2f32.powi(100)]), [2f32.powi(100)]);
}

#[test]
fn zeros_and_subnormals_come_back_as_nearly_nothing() {
    for (ty, ..) in QUANTIZED {
        assert_eq!(round_trip(ty, &[0.0; 256]), [0.0; 256], "{ty}");
        assert!(rms_error(ty, &[1e-42; 256]) < 1e-7, "{ty}");
    }
}

#[test]
fn q8_0_leaves_out_the_code_that_cannot_be_negated() {
    for magnitude in [1e-6, 1e-4, 1.0] {
        let values: Vec<_> = bell_curve(4096).iter().map(|value| value * magnitude).collect();
        assert!(encoded(Q8_0, &values).chunks(34).all(|block| !block[2..].contains(&0x80)));
    }
}

#[test]
fn bad_arguments_are_refused_before_anything_is_written() {
    let refuses = |ty: TensorType, value: f32| {
        let mut values = [1.0; 512];
        values[511] = value;
        let mut out = vec![7; ty.bytes_for(512).unwrap()];
        assert!(matches!(encode(ty, &values, &mut out), Err(Error::Invalid(_))), "{ty} took {value}");
        assert!(out.iter().all(|&byte| byte == 7));
    };
    for ty in QUANTIZED.map(|(ty, ..)| ty).into_iter().chain([F16]) {
        [f32::NAN, f32::NEG_INFINITY, -70000.0].into_iter().for_each(|value| refuses(ty, value));
    }
    refuses(F32, f32::INFINITY);
    refuses(BF16, f32::MAX);
    assert_eq!(encode(Q2_K, &[0.0; 256], &mut [0; 84]), Err(Error::Unsupported(Q2_K)));
    assert!(matches!(encode(Q4_K, &[0.0; 32], &mut [0; 18]), Err(Error::PartialBlock { .. })));
    assert!(matches!(encode(Q4_0, &[0.0; 32], &mut [0; 17]), Err(Error::Length { .. })));
}

/// Blocks whose groups are constant, one-sided, sparse or of very different sizes.
fn awkward_block() -> impl Strategy<Value = Vec<f32>> {
    let size = || prop_oneof![Just(0.0), (-1.0..1.0f32), (-8..5).prop_map(|power| 10f32.powi(power))];
    let value = prop_oneof![Just(0.0), Just(1.0), -1.0..1.0f32];
    let group = (size(), size(), prop::collection::vec(value, 32)).prop_map(|(centre, spread, values)| {
        values.iter().map(|value| centre + spread * value).collect::<Vec<_>>()
    });
    (prop::collection::vec(group, 8), prop_oneof![Just(-3.2), Just(1.0f32), Just(1e-4)])
        .prop_map(|(groups, gain)| groups.concat().iter().map(|value| value * gain).collect())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, max_shrink_iters: 64, ..Default::default() })]

    #[test]
    fn no_value_ends_far_from_a_level(values in awkward_block()) {
        for (ty, bits, _) in QUANTIZED {
            let decoded = round_trip(ty, &values);
            for (values, decoded) in values.chunks(ty.block_values()).zip(decoded.chunks(ty.block_values())) {
                let step = 2.0 * values.iter().fold(0f32, |most, value| most.max(value.abs())) / 2f32.powi(bits);
                for (value, decoded) in values.iter().zip(decoded) {
                    prop_assert!((value - decoded).abs() <= 1.5 * step + 1e-7, "{ty}: {value} became {decoded}");
                }
            }
        }
    }
}

/// The checksum was recorded on x86-64. A deliberate change to the search changes it.
#[test]
fn every_machine_writes_the_same_bytes() {
    let values = bell_curve(4096);
    let bytes = QUANTIZED.iter().flat_map(|&(ty, ..)| encoded(ty, &values));
    assert_eq!(
        bytes.fold(0u64, |sum, byte| sum.wrapping_mul(257).wrapping_add(byte.into())),
        2_973_772_221_264_057_052
    );
}
