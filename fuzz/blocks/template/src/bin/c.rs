//! Compares a decoder in C, which `build.rs` compiles, with quernel's.
#![no_main]

use libfuzzer_sys::fuzz_target;
use quernel_blocks::{Allowed, Blocks, TensorType};

type Decoder = unsafe extern "C" fn(blocks: *const u8, out: *mut f32, count: i64);

unsafe extern "C" {
    fn dequantize_row_q8_0(blocks: *const u8, out: *mut f32, count: i64);
}

/// Each of your formats, with its function.
const DECODERS: [(TensorType, Decoder); 1] = [(TensorType::Q8_0, dequantize_row_q8_0)];

const ALLOWED: Allowed = Allowed { nan_payloads: true, sign_of_zero: false, invalid_scales: false };

fuzz_target!(|input: &[u8]| {
    for (ty, decoder) in DECODERS {
        let blocks = Blocks::generate(&[ty], input).unwrap();
        // SAFETY: `bytes` is whole blocks of the function's format, and `out` has room for their values.
        let decode = |bytes: &[u8], out: &mut [f32]| unsafe {
            decoder(bytes.as_ptr(), out.as_mut_ptr(), out.len() as i64);
        };
        blocks.compare(ALLOWED, decode).unwrap();
    }
});
