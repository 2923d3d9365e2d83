//! A row of blocks, and the values that it stands for.

use std::fmt;

use arbitrary::{Arbitrary, Unstructured};
use quernel_core::{Error, TensorType, decode};

use crate::generate::Choices;
use crate::layout::fields;

/// Every type that blocks can be made of and compared for.
pub fn formats() -> impl Iterator<Item = TensorType> {
    TensorType::ALL.iter().copied().filter(|&ty| check_format(ty).is_ok())
}

fn check_format(ty: TensorType) -> Result<(), Error> {
    fields(ty).next().map(drop).ok_or(Error::Unsupported(ty))
}

/// Whole blocks of one format, with the values that quernel decodes them to.
///
/// As an [`Arbitrary`], they are of any of the [`formats`].
#[derive(Clone)]
pub struct Blocks {
    ty: TensorType,
    bytes: Vec<u8>,
    values: Vec<f32>,
}

impl Blocks {
    /// These very bytes, as for a test that keeps a finding.
    ///
    /// # Errors
    ///
    /// If `ty` is not one of the [`formats`], or the bytes are not whole blocks.
    pub fn new(ty: TensorType, bytes: impl Into<Vec<u8>>) -> Result<Self, Error> {
        check_format(ty)?;
        let bytes = bytes.into();
        let mut values = vec![0.0; bytes.len().div_ceil(ty.block_bytes()) * ty.block_values()];
        decode(ty, &bytes, &mut values)?;
        Ok(Self { ty, bytes, values })
    }

    /// One or more blocks of one of `types`. Any `input` will do, and the same gives the same blocks.
    ///
    /// # Errors
    ///
    /// If `types` is empty, or has one that is not among the [`formats`].
    pub fn generate(types: &[TensorType], input: &[u8]) -> Result<Self, Error> {
        if types.is_empty() {
            return Err(Error::Invalid("the list of formats to generate is empty"));
        }
        types.iter().copied().try_for_each(check_format)?;
        Ok(Self::choose(types, &mut Unstructured::new(input)))
    }

    fn choose(types: &[TensorType], input: &mut Unstructured<'_>) -> Self {
        let mut choices = Choices::new(input);
        let ty = choices.pick(types);
        Self::new(ty, choices.row(ty)).expect("a row is whole blocks of a format")
    }

    /// Their format.
    pub fn ty(&self) -> TensorType {
        self.ty
    }

    /// The blocks, one after another as in a GGUF file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// What quernel decodes them to.
    pub fn values(&self) -> &[f32] {
        &self.values
    }
}

impl Arbitrary<'_> for Blocks {
    fn arbitrary(input: &mut Unstructured<'_>) -> arbitrary::Result<Self> {
        Ok(Self::choose(&formats().collect::<Vec<_>>(), input))
    }
}

/// The format, and each block in hexadecimal.
impl fmt::Debug for Blocks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hex = |block: &[u8]| block.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        write!(f, "{} ", self.ty)?;
        f.debug_list().entries(self.bytes.chunks(self.ty.block_bytes()).map(hex)).finish()
    }
}
