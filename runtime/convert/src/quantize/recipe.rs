//! The kinds of file that can be written.

use std::fmt;
use std::str::FromStr;

use quernel_base::error::UnknownRecipe;
use quernel_core::TensorType;

/// A mix of tensor types for a whole model. Except for CQ, the names and the mixes are those of llama.cpp.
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
    /// About 4.2 bits a weight, calibrated, with the head in Q6_K. Only quernel reads CQ files.
    CQ4,
    /// About 3.2 bits a weight, calibrated, with the head in Q5_K.
    CQ3,
    /// About 2.2 bits a weight, calibrated, with the head in Q4_K.
    CQ2,
    /// About 1.2 bits a weight, calibrated, with the head in Q4_K.
    CQ1,
}

/// All that sets one recipe apart from the others.
pub(super) struct Ingredients {
    name: &'static str,
    /// The value of `general.file_type`, which has none for CQ.
    pub(super) file_type: Option<u32>,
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
        Self::CQ4,
        Self::CQ3,
        Self::CQ2,
        Self::CQ1,
    ];

    /// The usual name, such as `Q4_K_M`.
    pub const fn name(self) -> &'static str {
        self.ingredients().name
    }

    /// Whether it is one of the CQ recipes, which run the model on some text first.
    pub const fn is_calibrated(self) -> bool {
        self.cq_bits().is_some()
    }

    /// The bit width of the layers' matrices, which then take no type from the ingredients.
    pub(crate) const fn cq_bits(self) -> Option<u8> {
        match self {
            Self::CQ4 => Some(4),
            Self::CQ3 => Some(3),
            Self::CQ2 => Some(2),
            Self::CQ1 => Some(1),
            _ => None,
        }
    }

    pub(super) const fn ingredients(self) -> Ingredients {
        use TensorType::*;
        let (name, file_type, body, sensitive, head) = match self {
            Self::F32 => ("F32", Some(0), F32, F32, F32),
            Self::F16 => ("F16", Some(1), F16, F16, F16),
            Self::BF16 => ("BF16", Some(32), BF16, BF16, BF16),
            Self::Q8_0 => ("Q8_0", Some(7), Q8_0, Q8_0, Q8_0),
            Self::Q4_0 => ("Q4_0", Some(2), Q4_0, Q4_0, Q6_K),
            Self::Q5_0 => ("Q5_0", Some(8), Q5_0, Q5_0, Q6_K),
            Self::Q4_K_M => ("Q4_K_M", Some(15), Q4_K, Q6_K, Q6_K),
            Self::Q5_K_M => ("Q5_K_M", Some(17), Q5_K, Q6_K, Q6_K),
            Self::Q6_K => ("Q6_K", Some(18), Q6_K, Q6_K, Q6_K),
            Self::CQ4 => ("CQ4", None, Q4_K, Q4_K, Q6_K),
            Self::CQ3 => ("CQ3", None, Q4_K, Q4_K, Q5_K),
            Self::CQ2 => ("CQ2", None, Q4_K, Q4_K, Q4_K),
            Self::CQ1 => ("CQ1", None, Q4_K, Q4_K, Q4_K),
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
        found.copied().ok_or_else(|| UnknownRecipe::new(name, Self::ALL.iter().map(|it| it.name()).collect()))
    }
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
