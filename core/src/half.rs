//! Conversions between f32 and the two 16-bit float formats, which are held as their bits.

/// 2^-24, the unit of f16's subnormals.
const F16_UNIT: f32 = 1.0 / 16_777_216.0;

/// The value of an IEEE half-precision float. Exact.
#[inline]
pub fn f16_to_f32(bits: u16) -> f32 {
    let magnitude = u32::from(bits & 0x7fff);
    let widened = match magnitude {
        ..0x0400 => (magnitude as f32 * F16_UNIT).to_bits(),
        0x0400..0x7c00 => (magnitude << 13) + (112 << 23),
        _ => magnitude << 13 | 0x7f80_0000,
    };
    f32::from_bits(u32::from(bits & 0x8000) << 16 | widened)
}

/// The nearest IEEE half-precision float, ties to even. Values past its range become infinite.
#[inline]
pub fn f32_to_f16(value: f32) -> u16 {
    let magnitude = value.to_bits() & 0x7fff_ffff;
    let narrowed = match magnitude {
        // Adding a half leaves the value in the low bits, rounded to units of 2^-24.
        ..0x3880_0000 => (f32::from_bits(magnitude) + 0.5).to_bits() - 0.5f32.to_bits(),
        0x3880_0000..0x4780_0000 => (magnitude - (112 << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13,
        0x4780_0000..=0x7f80_0000 => 0x7c00,
        _ => 0x7e00,
    };
    (value.to_bits() >> 16 & 0x8000 | narrowed) as u16
}

/// The value of a bfloat16. Exact.
#[inline]
pub fn bf16_to_f32(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16)
}

/// The nearest bfloat16, ties to even.
#[inline]
pub fn f32_to_bf16(value: f32) -> u16 {
    let bits = value.to_bits();
    if value.is_nan() {
        (bits >> 16 | 0x40) as u16
    } else {
        ((bits + 0x7fff + (bits >> 16 & 1)) >> 16) as u16
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_values() {
        for (bits, value) in
            [(0x3c00, 1.0), (0xc000, -2.0), (0x7bff, 65504.0), (1, F16_UNIT), (0x7c00, f32::INFINITY)]
        {
            assert_eq!(f16_to_f32(bits), value);
            assert_eq!(f32_to_f16(value), bits);
        }
        assert!(f16_to_f32(f32_to_f16(f32::NAN)).is_nan());
        assert!(bf16_to_f32(f32_to_bf16(f32::NAN)).is_nan());
        assert_eq!(f32_to_f16(65520.0), 0x7c00);
        assert_eq!(f32_to_bf16(1.0 + 3.0 / 256.0), 0x3f82);
    }

    #[test]
    fn every_midpoint_rounds_to_even() {
        for low in 0..0x7bffu16 {
            let middle = (f16_to_f32(low) + f16_to_f32(low + 1)) / 2.0;
            assert_eq!(f32_to_f16(middle), low + (low & 1));
            assert_eq!(f32_to_f16(middle.next_down()), low);
            assert_eq!(f32_to_f16(middle.next_up()), low + 1);
        }
    }
}
