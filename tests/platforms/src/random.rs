//! Seeded weights. The pinned hashes depend on every draw.

use quernel_core::{Format, TensorType, f32_to_bf16, f32_to_f16};

/// A linear congruential generator.
#[derive(Default)]
pub struct Random(u64);

impl Random {
    fn next(&mut self) -> u32 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 32) as u32
    }

    pub fn byte(&mut self) -> u8 {
        (self.next() >> 24) as u8
    }

    /// From -127 to 127, as `seeded_codes` in `make_model_fixtures.py` draws them.
    pub fn code(&mut self) -> i16 {
        (i16::from(self.byte()) - 128).max(-127)
    }

    /// Within a quarter of zero.
    pub fn float(&mut self) -> f32 {
        self.next() as i32 as f32 / (1u64 << 33) as f32
    }

    /// Random blocks whose largest weights are all of a size, so that none is lost in a sum with the others.
    pub fn weights(&mut self, format: Format, count: usize) -> Vec<u8> {
        let ty = format.ty();
        let (mut block, mut values) = (vec![0; ty.block_bytes()], vec![0.0; ty.block_values()]);
        let mut weights = Vec::new();
        for _ in 0..count / values.len() {
            match ty {
                TensorType::F32 => weights.extend_from_slice(&self.float().to_le_bytes()),
                TensorType::F16 => weights.extend_from_slice(&f32_to_f16(self.float()).to_le_bytes()),
                TensorType::BF16 => weights.extend_from_slice(&f32_to_bf16(self.float()).to_le_bytes()),
                _ => loop {
                    block.fill_with(|| self.byte());
                    if ty == TensorType::NVFP4 {
                        // Four small scales at once would take thousands of draws.
                        block[..4].iter_mut().for_each(|scale| *scale &= 0x1f);
                    }
                    format.decode(&block, &mut values).expect("it is one block");
                    if values.iter().all(|x| x.abs() < 0.25) && values.iter().any(|x| x.abs() > 0.01) {
                        break weights.extend_from_slice(&block);
                    }
                },
            }
        }
        weights
    }
}
