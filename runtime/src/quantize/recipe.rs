//! The kinds of file that can be written.

use std::fmt;
use std::str::FromStr;

use quernel_core::TensorType;

/// A mix of tensor types for a whole model. The names and the mixes are those of llama.cpp.
///
/// Norms, biases and convolutions are F32 in all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(non_camel_case_types)]
#[non_exhaustive]
pub enum Recipe {
    /// 32-bit floats.
    F32,
    /// IEEE half-precision floats.
    F16,
    /// Bfloat16, in which most models are published.
    BF16,
    /// 8.5 bits a weight, and very close to the original.
    Q8_0,
    /// 4.5 bits a weight, with the head in Q6_K.
    Q4_0,
    /// 5.5 bits a weight, with the head in Q6_K.
    Q5_0,
    /// Q4_K (4.5 bits a weight), with the head and the most sensitive matrices in Q6_K.
    Q4_K_M,
    /// Q5_K (5.5 bits a weight), with the head and the most sensitive matrices in Q6_K.
    Q5_K_M,
    /// 6.56 bits a weight.
    Q6_K,
}

/// All that sets one recipe apart from the others.
pub(super) struct Ingredients {
    name: &'static str,
    /// The value of `general.file_type`.
    pub(super) file_type: u32,
    /// The type of most matrices.
    pub(super) body: TensorType,
    /// The type of the matrices whose errors matter most.
    pub(super) sensitive: TensorType,
    /// The type of the matrix that gives the logits.
    pub(super) head: TensorType,
}

impl Recipe {
    /// Every recipe.
    pub const ALL: &[Self] = &[
        Self::F32,
        Self::F16,
        Self::BF16,
        Self::Q8_0,
        Self::Q4_0,
        Self::Q5_0,
        Self::Q4_K_M,
        Self::Q5_K_M,
        Self::Q6_K,
    ];

    /// The usual name, such as `Q4_K_M`.
    pub const fn name(self) -> &'static str {
        self.ingredients().name
    }

    pub(super) const fn ingredients(self) -> Ingredients {
        use TensorType::*;
        let (name, file_type, body, sensitive, head) = match self {
            Self::F32 => ("F32", 0, F32, F32, F32),
            Self::F16 => ("F16", 1, F16, F16, F16),
            Self::BF16 => ("BF16", 32, BF16, BF16, BF16),
            Self::Q8_0 => ("Q8_0", 7, Q8_0, Q8_0, Q8_0),
            Self::Q4_0 => ("Q4_0", 2, Q4_0, Q4_0, Q6_K),
            Self::Q5_0 => ("Q5_0", 8, Q5_0, Q5_0, Q6_K),
            Self::Q4_K_M => ("Q4_K_M", 15, Q4_K, Q6_K, Q6_K),
            Self::Q5_K_M => ("Q5_K_M", 17, Q5_K, Q6_K, Q6_K),
            Self::Q6_K => ("Q6_K", 18, Q6_K, Q6_K, Q6_K),
        };
        Ingredients { name, file_type, body, sensitive, head }
    }
}

impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Takes a name in any letter case.
impl FromStr for Recipe {
    type Err = UnknownRecipe;

    fn from_str(name: &str) -> Result<Self, UnknownRecipe> {
        let found = Self::ALL.iter().find(|recipe| recipe.name().eq_ignore_ascii_case(name));
        found.copied().ok_or_else(|| UnknownRecipe(name.to_owned()))
    }
}

/// A name that is not that of a [`Recipe`]. Its message lists those that are.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot quantize to {0:?}; choose one of {names}", names = all_names())]
pub struct UnknownRecipe(String);

fn all_names() -> String {
    Recipe::ALL.iter().map(|recipe| recipe.name()).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_parse_in_any_case() {
        for &recipe in Recipe::ALL {
            assert_eq!(format!("{recipe:?}"), recipe.to_string());
            assert_eq!(recipe.name().to_lowercase().parse(), Ok(recipe));
        }
    }

    #[test]
    fn an_unknown_name_is_escaped_and_answered_with_the_list() {
        let message = "q9\x1b".parse::<Recipe>().unwrap_err().to_string();
        assert!(message.contains(r#""q9\u{1b}""#) && message.contains("Q4_K_M, Q5_K_M"), "{message}");
    }
}
