//! Weights of any type whose values are of an ordinary size.

use std::sync::OnceLock;

use quernel_core::{TensorType, decode};

use crate::noise;

/// The bytes that are made for each type, and then repeated.
const STOCK_BYTES: usize = 4096;

/// At least `values` weights, in whole blocks. They are zero bytes if the type cannot be decoded.
pub fn plausible_weights(ty: TensorType, values: usize) -> Vec<u8> {
    static STOCKS: [OnceLock<Vec<u8>>; TensorType::ALL.len()] = [const { OnceLock::new() }; _];
    let index = TensorType::ALL.iter().position(|&other| other == ty).unwrap();
    let stock = STOCKS[index].get_or_init(|| stock(ty));
    let len = values.div_ceil(ty.block_values()) * ty.block_bytes();
    let mut weights = stock.repeat(len / stock.len());
    weights.extend_from_slice(&stock[..len % stock.len()]);
    weights
}

/// Random blocks, without those that decode to anything tiny, huge or not finite.
fn stock(ty: TensorType) -> Vec<u8> {
    let (mut random, mut stock, mut values) = (noise(1), Vec::new(), vec![0.0; ty.block_values()]);
    while stock.len() < STOCK_BYTES {
        let block: Vec<u8> = random.by_ref().take(ty.block_bytes()).collect();
        if decode(ty, &block, &mut values).is_err() {
            return vec![0; ty.block_bytes()];
        }
        if values.iter().all(|x| x.abs() < 2.0) && values.iter().any(|x| x.abs() > 0.01) {
            stock.extend(block);
        }
    }
    stock
}
