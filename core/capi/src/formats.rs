//! The formats that the crate's features chose.

use quernel_core::Format;

use crate::Status;

macro_rules! by_feature {
    ($($feature:literal: $format:ident),*) => {
        &[$(#[cfg(feature = $feature)] Format::$format),*]
    };
}

const NAMED: &[Format] = by_feature! {
    "f32": F32, "f16": F16, "bf16": BF16,
    "q4_0": Q4_0, "q4_1": Q4_1, "q5_0": Q5_0, "q5_1": Q5_1, "q8_0": Q8_0,
    "q2_k": Q2_K, "q3_k": Q3_K, "q4_k": Q4_K, "q5_k": Q5_K, "q6_k": Q6_K,
    "iq4_nl": IQ4_NL, "iq4_xs": IQ4_XS, "mxfp4": MXFP4, "nvfp4": NVFP4,
    "tq1_0": TQ1_0, "tq2_0": TQ2_0, "q1_0": Q1_0, "q2_0": Q2_0,
    "iq1_s": IQ1_S, "iq1_m": IQ1_M,
    "iq2_xxs": IQ2_XXS, "iq2_xs": IQ2_XS, "iq2_s": IQ2_S, "iq3_xxs": IQ3_XXS, "iq3_s": IQ3_S
};

const LINKED: &[Format] = if cfg!(feature = "all-formats") { Format::ALL } else { NAMED };

pub const HAS_CQ: bool = cfg!(any(feature = "all-formats", feature = "cq"));

/// The format of the tensor type that has this number in GGUF files.
pub fn with_id(id: u32) -> Result<Format, Status> {
    LINKED.iter().copied().find(|format| format.ty().id() == id).ok_or(Status::UnsupportedType)
}

/// The format with this name, in any letter case.
pub fn named(name: &[u8]) -> Result<Format, Status> {
    let has_name = |format: &Format| format.ty().name().as_bytes().eq_ignore_ascii_case(name);
    LINKED.iter().copied().find(has_name).ok_or(Status::UnsupportedType)
}
