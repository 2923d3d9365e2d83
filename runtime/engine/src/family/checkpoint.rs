//! What a family's Hugging Face checkpoints call things, and what they leave unsaid.

/// The names and defaults of a family's checkpoints.
#[derive(Clone, Copy, Debug)]
pub struct Checkpoint {
    /// Its further `model_type`s.
    pub other_types: &'static [&'static str],
    /// Whether q, k and v may have biases that `config.json` does not announce.
    pub has_biases: bool,
    /// The key in `config.json` of the norms' epsilon, and its default.
    pub epsilon: (&'static str, f32),
    /// The default of `rope_theta`.
    pub rope_base: f32,
    /// The kinds of RoPE scaling that its GGUF files can state.
    pub rope_scalings: &'static [&'static str],
    /// What GGUF calls its tokenizer, where the tokenizer's own description would suggest another name.
    pub tokenizer: Option<&'static str>,
    /// The tensors that are not named as in Llama: the name in GGUF, and that in a checkpoint.
    pub tensor_names: &'static [(&'static str, &'static str)],
}

impl Checkpoint {
    pub(super) const PLAIN: Self = Self {
        other_types: &[],
        has_biases: false,
        epsilon: ("rms_norm_eps", 1e-6),
        rope_base: 1e4,
        rope_scalings: &[],
        tokenizer: None,
        tensor_names: &[],
    };
}
