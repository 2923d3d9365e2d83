//! Block formats: how the bytes of a tensor stand for its values.
//!
//! The layouts are those that ggml defines for GGUF files. Each block is a byte-aligned struct, so
//! weights can be read at any address.

/// Declares a block's struct, and checks its size against the tensor type of the same name.
macro_rules! block {
    ($(#[$doc:meta])* struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $ty:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(C)]
        #[allow(non_camel_case_types)]
        pub(crate) struct $name {
            $($(#[$field_doc])* pub(crate) $field: $ty,)*
        }

        const _: () = assert!(size_of::<$name>() == crate::TensorType::$name.block_bytes());
        const _: () = assert!(align_of::<$name>() == 1);
    };
}

pub(crate) mod fields;
pub(crate) mod float;
pub(crate) mod grid;
pub(crate) mod k_quants;
pub(crate) mod legacy;
mod list;
pub(crate) mod lookup;
pub(crate) mod narrow;
pub(crate) mod ternary;
pub(crate) mod unpack;

use bytemuck::Pod;
pub(crate) use list::with_formats;

use crate::{Error, TensorType};

/// One block of a format.
pub(crate) trait Block: Pod {
    /// The type of a tensor that is made of these blocks.
    const TYPE: TensorType;

    /// Writes the block's values to `out`, which has room for exactly those.
    fn decode(&self, out: &mut [f32]);
}

/// Decodes `bytes`, which are whole blocks of type `ty`, to the values that they stand for.
///
/// Unlike [`Format::of`](crate::Format::of), this links in no kernels.
///
/// # Errors
///
/// If the type has no decoder, `out` is not a whole number of blocks, or `bytes` is not that number.
pub fn decode(ty: TensorType, bytes: &[u8], out: &mut [f32]) -> Result<(), Error> {
    macro_rules! dispatch {
        ($($kind:ident $family:ident: $($name:ident),*;)*) => {
            match ty {
                $($(TensorType::$name => decode_blocks::<$family::$name>(bytes, out),)*)*
                _ => Err(Error::Unsupported(ty)),
            }
        };
    }
    with_formats!(dispatch)
}

pub(crate) fn decode_blocks<B: Block>(bytes: &[u8], out: &mut [f32]) -> Result<(), Error> {
    check_blocks(B::TYPE, out.len(), bytes.len())?;
    let blocks: &[B] = bytemuck::cast_slice(bytes);
    for (block, out) in blocks.iter().zip(out.chunks_exact_mut(B::TYPE.block_values())) {
        block.decode(out);
    }
    Ok(())
}

/// Succeeds if so many values are whole blocks of `ty`, and take exactly so many bytes.
pub(crate) fn check_blocks(ty: TensorType, values: usize, bytes: usize) -> Result<(), Error> {
    let needed =
        ty.bytes_for(values).ok_or(Error::PartialBlock { columns: values, block: ty.block_values() })?;
    Error::check_length("the slice of blocks", needed, bytes)
}
