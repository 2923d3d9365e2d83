//! What a comparison found, and how that is shown.

use std::fmt;

use arbitrary::Unstructured;
use quernel_core::{TensorType, decode};

use crate::generate::Choices;
use crate::layout::{fields, has_valid_scales};

/// The first place at which a decoder disagrees with quernel's.
///
/// It is shown, by `Debug` too, with the block's bytes by field, and those that the element is made of in brackets.
/// For a write outside the output, the place is the nearest one within it.
#[derive(Clone)]
pub struct Difference {
    /// The format.
    pub ty: TensorType,
    /// The block, counted from 0.
    pub block: usize,
    /// The value within that block, counted from 0.
    pub element: usize,
    /// The bytes of that block.
    pub bytes: Vec<u8>,
    /// What quernel decodes there.
    pub expected: f32,
    /// What the other decoder left there.
    pub actual: f32,
    pub(crate) blocks: usize,
    pub(crate) fault: Fault,
}

#[derive(Clone, Copy)]
pub(crate) enum Fault {
    Value,
    NanPayload,
    SignOfZero,
    Unwritten,
    /// So many values before the first.
    WroteBefore(usize),
    /// So many values after the last.
    WroteAfter(usize),
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ty, block, blocks, element, expected, actual, .. } = self;
        write!(f, "{ty}, block {block} of {blocks}, element {element}: ")?;
        let exact = |value: &f32| format!("{value:?} ({:#010x})", value.to_bits());
        let (expected, actual) = (exact(expected), exact(actual));
        match self.fault {
            Fault::WroteBefore(gap) => {
                return write!(f, "wrote outside the output, {gap} before its first value");
            }
            Fault::WroteAfter(gap) => {
                return write!(f, "wrote outside the output, {gap} after its last value");
            }
            Fault::Unwritten => write!(f, "expected {expected}, but nothing was written")?,
            _ => write!(f, "expected {expected}, got {actual}")?,
        }
        self.write_bytes(f)?;
        let allowance = match self.fault {
            Fault::NanPayload => "nan_payloads",
            Fault::SignOfZero => "sign_of_zero",
            _ if !has_valid_scales(self.ty, &self.bytes) => "invalid_scales",
            _ => return Ok(()),
        };
        write!(f, "\nTo accept this, set `{allowance}` in `Allowed`.")
    }
}

impl Difference {
    fn write_bytes(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const BYTES_IN_A_LINE: usize = 16;
        let is_source = sources(self.ty, self.element);
        let width = fields(self.ty).map(|field| field.name.len()).max().unwrap_or(0);
        for field in fields(self.ty) {
            for start in field.bytes.clone().step_by(BYTES_IN_A_LINE) {
                let name = if start == field.bytes.start { field.name } else { "" };
                let cell = |(at, byte): (usize, &u8)| {
                    if is_source[at] { format!("[{byte:02x}]") } else { format!(" {byte:02x} ") }
                };
                let bytes = self.bytes.iter().enumerate().take(field.bytes.end).skip(start);
                let line: String = bytes.take(BYTES_IN_A_LINE).map(cell).collect();
                write!(f, "\n  {name:width$} {start:3}: {}", line.trim_end())?;
            }
        }
        Ok(())
    }
}

/// For each byte of a block, whether `element` depends on it. The decoder is asked, so that no format is
/// described twice: a byte counts if changing it changes the element in any of many random blocks.
fn sources(ty: TensorType, element: usize) -> Vec<bool> {
    const TRIALS: usize = 128;
    let mut no_input = Unstructured::new(&[]);
    let mut noise = Choices::new(&mut no_input);
    let mut values = vec![0.0; ty.block_values()];
    let mut value_in = |block: &[u8]| {
        decode(ty, block, &mut values).ok()?;
        values.get(element).map(|value| value.to_bits())
    };
    let mut is_source = vec![false; ty.block_bytes()];
    for _ in 0..TRIALS {
        let mut block: Vec<u8> = (0..ty.block_bytes()).map(|_| noise.byte()).collect();
        let mut value = value_in(&block);
        for (at, is_source) in is_source.iter_mut().enumerate() {
            block[at] = noise.byte();
            let changed = value_in(&block);
            *is_source |= changed != value;
            value = changed;
        }
    }
    is_source
}

impl fmt::Debug for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Difference {}
