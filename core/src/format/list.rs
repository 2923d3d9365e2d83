//! The list of formats, which the build script reads too.

/// Calls the macro `$then` with every format, by kind of kernel and module.
macro_rules! with_formats {
    ($then:ident) => {
        $then! {
            float float: F32, F16, BF16;
            quantized legacy: Q4_0, Q4_1, Q5_0, Q5_1, Q8_0;
            quantized k_quants: Q2_K, Q3_K, Q4_K, Q5_K, Q6_K;
            quantized lookup: IQ4_NL, IQ4_XS, MXFP4, NVFP4;
            quantized ternary: TQ1_0, TQ2_0;
            quantized narrow: Q1_0, Q2_0;
            quantized grid: IQ1_S, IQ1_M, IQ2_XXS, IQ2_XS, IQ2_S, IQ3_XXS, IQ3_S;
        }
    };
}
pub(crate) use with_formats;
