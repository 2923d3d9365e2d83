//! Seeded test data.

use quernel_core::{Format, TensorType, f32_to_bf16, f32_to_f16};

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    }

    /// Floats from -1 to 1.
    pub fn floats(&mut self, count: usize) -> Vec<f32> {
        (0..count).map(|_| self.next() as i32 as f32 / 2_147_483_648.0).collect()
    }

    /// Blocks of random bytes whose values are of a moderate size.
    pub fn weights(&mut self, format: Format, count: usize) -> Vec<u8> {
        let ty = format.ty();
        match ty {
            TensorType::F32 => self.floats(count).into_iter().flat_map(f32::to_le_bytes).collect(),
            TensorType::F16 => {
                self.floats(count).into_iter().flat_map(|x| f32_to_f16(x).to_le_bytes()).collect()
            }
            TensorType::BF16 => {
                self.floats(count).into_iter().flat_map(|x| f32_to_bf16(x).to_le_bytes()).collect()
            }
            _ => {
                let (mut bytes, mut values) = (Vec::new(), vec![0.0f32; ty.block_values()]);
                while bytes.len() < ty.bytes_for(count).unwrap() {
                    let block: Vec<u8> = (0..ty.block_bytes()).map(|_| self.next() as u8).collect();
                    format.decode(&block, &mut values).unwrap();
                    if values.iter().all(|x| x.abs() < 30.0) && values.iter().any(|x| x.abs() > 0.1) {
                        bytes.extend(block);
                    }
                }
                bytes
            }
        }
    }
}
