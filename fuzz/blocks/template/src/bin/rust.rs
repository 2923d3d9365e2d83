//! Compares a decoder in Rust with quernel's.
#![no_main]

use libfuzzer_sys::fuzz_target;
use quernel_blocks::{Allowed, Blocks, TensorType};

/// The formats that you decode.
const FORMATS: &[TensorType] = &[TensorType::Q4_0, TensorType::Q8_0];

const ALLOWED: Allowed = Allowed { nan_payloads: true, sign_of_zero: false, invalid_scales: false };

fuzz_target!(|input: &[u8]| {
    let blocks = Blocks::generate(FORMATS, input).unwrap();
    blocks.compare(ALLOWED, |bytes, out| decode(blocks.ty(), bytes, out)).unwrap();
});

/// An example to replace with a call to your own decoder.
fn decode(ty: TensorType, bytes: &[u8], out: &mut [f32]) {
    for (block, out) in bytes.chunks(ty.block_bytes()).zip(out.chunks_mut(32)) {
        let (scale, codes) = (half(u16::from_le_bytes([block[0], block[1]])), &block[2..]);
        for (i, out) in out.iter_mut().enumerate() {
            let level = match ty {
                TensorType::Q4_0 => (codes[i % 16] >> (i / 16 * 4) & 15).cast_signed() - 8,
                _ => codes[i].cast_signed(),
            };
            *out = scale * f32::from(level);
        }
    }
}

fn half(bits: u16) -> f32 {
    let value = match (i32::from(bits >> 10 & 31), bits & 1023) {
        (0, fraction) => f32::from(fraction) * 2f32.powi(-24),
        (31, 0) => f32::INFINITY,
        (31, _) => f32::NAN,
        (exponent, fraction) => f32::from(1024 + fraction) * 2f32.powi(exponent - 25),
    };
    if bits >> 15 == 1 { -value } else { value }
}
