//! A tensor's values as floats.

use quernel::{CqTensor, Tensor, printable};
use quernel_core::TensorType;

use crate::failure::{Result, failed};

/// Values decoded at once: whole blocks of every type.
const RUN: usize = 1 << 16;

/// The name of the type that a tensor's values are stored in.
pub fn type_name(tensor: &Tensor) -> &'static str {
    tensor.cq().map_or(tensor.ty().name(), CqTensor::type_name)
}

/// The dimensions of a tensor's values, columns first.
pub fn dims(tensor: &Tensor) -> Vec<usize> {
    tensor.cq().map_or_else(|| tensor.dims().into(), |cq| vec![cq.columns(), cq.rows()])
}

/// Decodes a tensor in bounded memory, and passes each run of whole blocks to `visit`, in order.
pub fn for_each_run(tensor: &Tensor, mut visit: impl FnMut(&[f32]) -> Result) -> Result {
    if let Some(cq) = tensor.cq() {
        let mut values = vec![0.0; cq.columns()];
        return (0..cq.rows()).try_for_each(|row| {
            cq.decode_row(row, &mut values);
            visit(&values)
        });
    }
    let ty = tensor.ty();
    let mut values = Vec::new();
    for bytes in tensor.data().chunks(RUN.div_ceil(ty.block_values()) * ty.block_bytes()) {
        values.resize(bytes.len() / ty.block_bytes() * ty.block_values(), 0.0);
        if decode(ty, bytes, &mut values).is_err() {
            let name = printable(tensor.name());
            return failed(format!("the tensor `{name}` has the type {ty}, which quernel cannot decode"));
        }
        visit(&values)?;
    }
    Ok(())
}

/// Adds the plain numbers, which no model runs on, to the formats that have kernels.
fn decode(ty: TensorType, bytes: &[u8], out: &mut [f32]) -> std::result::Result<(), quernel_core::Error> {
    macro_rules! convert {
        ($number:ty) => {
            for (out, &bytes) in out.iter_mut().zip(bytes.as_chunks().0) {
                *out = <$number>::from_le_bytes(bytes) as f32;
            }
        };
    }
    match ty {
        TensorType::I8 => convert!(i8),
        TensorType::I16 => convert!(i16),
        TensorType::I32 => convert!(i32),
        TensorType::I64 => convert!(i64),
        TensorType::F64 => convert!(f64),
        _ => return quernel_core::decode(ty, bytes, out),
    }
    Ok(())
}
