//! What a family's Hugging Face checkpoints call things, and what they leave unsaid.

/// The names and defaults of a family's checkpoints.
#[derive(Clone, Copy, Debug)]
pub struct Checkpoint {
    /// Its further `model_type`s.
    pub other_types: &'static [&'static str],
    /// A JSON object of the settings that its `config.json` may leave out. A setting that only some families
    /// have is obeyed if it is listed here, if only as null.
    pub defaults: &'static str,
    /// A JSON object of the settings of which GGUF can state only one value. Any other but null is refused.
    pub fixed: &'static str,
    /// Settings that it may have under another key: the usual one, and that.
    pub other_keys: &'static [(&'static str, &'static str)],
    /// Whether q, k and v are one matrix.
    pub fuses_qkv: bool,
    /// Whether the weights of its norms have 1 added when they are used.
    pub stores_norms_less_one: bool,
    /// Whether q, k and v may have biases that `config.json` does not announce. In an encoder, all products may.
    pub has_biases: bool,
    /// The key in `config.json` of the norms' epsilon, and its default.
    pub epsilon: (&'static str, f32),
    /// The default of `rope_theta`.
    pub rope_base: f32,
    /// The kinds of RoPE scaling that its GGUF files can state.
    pub rope_scalings: &'static [&'static str],
    /// The share of a head that RoPE turns by default in layers without a window, if divisors may stop the rest.
    pub proportional_rope: Option<f32>,
    /// What GGUF calls its tokenizer, where the tokenizer's own description would suggest another name.
    pub tokenizer: Option<&'static str>,
    /// What comes before a layer's number in the names of its tensors.
    pub layers: &'static str,
    /// Parts of tensors' names that some checkpoints have, and what the others have there.
    pub respellings: &'static [(&'static str, &'static str)],
    /// The tensors that are not named as in Llama, or in BERT: the name in GGUF, and that in a checkpoint.
    pub tensor_names: &'static [(&'static str, &'static str)],
    /// Matrices that GGUF has as one: its name, and those that they would have by themselves.
    pub merged_tensors: &'static [(&'static str, [&'static str; 2])],
    /// How it has its experts, if it has any.
    pub experts: StoredExperts,
}

/// The experts of a family's checkpoints.
#[derive(Clone, Copy, Debug)]
pub struct StoredExperts {
    /// What the names of their tensors start with, within a layer.
    pub module: &'static str,
    /// The names of gate, up and down, where each expert has tensors of its own.
    pub matrices: [&'static str; 3],
    /// Whether GGUF has gate and up as one tensor.
    pub are_written_fused: bool,
    /// Whether the router's scores are sigmoids, to which a bias is added for choosing.
    pub has_biased_sigmoid: bool,
}

impl StoredExperts {
    pub(super) const PLAIN: Self = Self {
        module: "mlp.experts",
        matrices: ["gate_proj", "up_proj", "down_proj"],
        are_written_fused: false,
        has_biased_sigmoid: false,
    };
}

impl Checkpoint {
    pub(super) const PLAIN: Self = Self {
        other_types: &[],
        defaults: "{}",
        fixed: "{}",
        other_keys: &[],
        fuses_qkv: false,
        stores_norms_less_one: false,
        has_biases: false,
        epsilon: ("rms_norm_eps", 1e-6),
        rope_base: 1e4,
        rope_scalings: &[],
        proportional_rope: None,
        tokenizer: None,
        layers: "layers",
        respellings: &[],
        tensor_names: &[],
        merged_tensors: &[],
        experts: StoredExperts::PLAIN,
    };
}
