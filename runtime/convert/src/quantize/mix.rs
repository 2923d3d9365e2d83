//! Which type each tensor gets.

use std::collections::BTreeMap;

use quernel_core::TensorType;

use super::{Recipe, SourceTensor};

/// Parts of the names of weights that are small, or that engines expect as plain floats.
const KEPT_EXACT: [&str; 7] =
    ["norm", "shortconv.conv", "conv1d", "ffn_gate_inp", "position_embd", "token_types", "cls."];

/// The matrices of a layer whose errors matter most. Those of a group have one role.
const SENSITIVE: [&[&str]; 2] = [
    &["attn_v.weight", "attn_qkv.weight", "attn_qkv_gate.weight"],
    &["ffn_down.weight", "ffn_down_exps.weight", "ffn_down_shexp.weight"],
];

/// Parts of the names of matrices that may have only a row for each head, which it gates or decays.
const GATES: [&str; 3] = ["ssm_alpha", "ssm_beta", "attn_gate"];

/// The type of each tensor, in order.
pub(super) fn choose_types(recipe: Recipe, tensors: &[SourceTensor]) -> Vec<TensorType> {
    let ingredients = recipe.ingredients();
    let tied = !tensors.iter().any(|tensor| tensor.name == "output.weight");
    // An encoder's products read the residual stream with its outliers, and the values suffer most from rounding it.
    let keeps_values =
        recipe == Recipe::Q8_0 && tensors.iter().any(|it| it.name == "blk.0.attn_output_norm.weight");
    let mut types: Vec<_> = tensors
        .iter()
        .map(|tensor| match tensor.name.as_str() {
            "output.weight" => ingredients.head,
            "token_embd.weight" | "per_layer_token_embd.weight" if tied => ingredients.head,
            "per_layer_model_proj.weight" if ingredients.body.block_values() > 1 => TensorType::F16,
            _ => ingredients.body,
        })
        .collect();
    for names in SENSITIVE {
        let layers = by_layer(tensors, names);
        for (place, indices) in layers.values().enumerate() {
            if earns_more_bits(place, layers.len()) {
                indices.iter().for_each(|&index| types[index] = ingredients.sensitive);
            }
        }
    }
    for (ty, tensor) in types.iter_mut().zip(tensors) {
        if keeps_values && tensor.name.ends_with(".attn_v.weight") {
            *ty = TensorType::F16;
        }
        *ty = if is_matrix(tensor) { fit_to_width(*ty, tensor.columns()) } else { TensorType::F32 };
    }
    types
}

/// Whether a CQ recipe would encode the tensor as CQ: the matrices of layers, if a group fits their width.
pub(super) fn suits_cq(tensor: &SourceTensor, all: &[SourceTensor]) -> bool {
    let is_small_gate = tensor.rows() < tensor.columns() && GATES.iter().any(|it| tensor.name.contains(it));
    // The engine cannot take gate and up out of one CQ matrix.
    let holds_gate = tensor.name.strip_suffix("ffn_up.weight").is_some_and(|layer| {
        !all.iter().any(|other| other.name.strip_prefix(layer) == Some("ffn_gate.weight"))
    });
    is_matrix(tensor)
        && !is_small_gate
        && !holds_gate
        && tensor.name.starts_with("blk.")
        && tensor.dims.len() == 2
        && tensor.columns().is_multiple_of(32)
}

fn is_matrix(tensor: &SourceTensor) -> bool {
    tensor.rows() > 1
        && tensor.name.ends_with(".weight")
        && !KEPT_EXACT.iter().any(|part| tensor.name.contains(part))
}

/// The indices of the tensors called `blk.N.` and one of `names`, by `N`.
fn by_layer(tensors: &[SourceTensor], names: &[&str]) -> BTreeMap<u32, Vec<usize>> {
    let layer_of = |name: &str| {
        let (layer, rest) = name.strip_prefix("blk.")?.split_once('.')?;
        layer.parse::<u32>().ok().filter(|_| names.contains(&rest))
    };
    let mut layers = BTreeMap::<_, Vec<_>>::new();
    for (index, tensor) in tensors.iter().enumerate() {
        if let Some(layer) = layer_of(&tensor.name) {
            layers.entry(layer).or_default().push(index);
        }
    }
    layers
}

/// True for the first eighth, the last eighth, and every third one between them.
fn earns_more_bits(place: usize, count: usize) -> bool {
    let middle = count / 8..count - count.div_ceil(8);
    !middle.contains(&place) || (place + 1 - middle.start).is_multiple_of(3)
}

/// `ty` if a row is a whole number of its blocks, or else a type with smaller blocks that loses no more.
fn fit_to_width(ty: TensorType, columns: usize) -> TensorType {
    if columns.is_multiple_of(ty.block_values()) {
        return ty;
    }
    let narrower = match ty {
        TensorType::Q4_K => TensorType::Q5_0,
        TensorType::Q5_K => TensorType::Q5_1,
        TensorType::Q6_K => TensorType::Q8_0,
        _ => TensorType::F16,
    };
    fit_to_width(narrower, columns)
}

/// The expected types are those that llama-quantize chose for tensors of these names and widths.
#[cfg(test)]
mod tests {
    use TensorType::*;

    use super::*;

    fn tensor(name: &str, dims: &[usize]) -> SourceTensor {
        SourceTensor { name: name.to_owned(), dims: dims.to_vec(), ty: F16 }
    }

    fn raised_layers(role: &str, layers: impl Iterator<Item = usize>) -> Vec<usize> {
        let layers: Vec<_> = layers.collect();
        let tensors: Vec<_> =
            layers.iter().map(|layer| tensor(&format!("blk.{layer}.{role}.weight"), &[256, 8])).collect();
        let types = choose_types(Recipe::Q4_K_M, &tensors);
        layers.into_iter().zip(types).filter(|&(_, ty)| ty == Q6_K).map(|(layer, _)| layer).collect()
    }

    #[test]
    fn sensitive_matrices_are_counted_among_their_kind_in_layer_order() {
        assert_eq!(raised_layers("ffn_down", 0..30), [0, 1, 2, 5, 8, 11, 14, 17, 20, 23, 26, 27, 28, 29]);
        assert_eq!(raised_layers("ffn_down", (0..6).rev()), [5, 2]);
        assert_eq!(raised_layers("attn_v", [1, 3].into_iter()), [3]);
        assert_eq!(raised_layers("attn_qkv", 0..6), [2, 5]);
        assert_eq!(raised_layers("ffn_up", 0..30), [0; 0]);
    }

    #[test]
    fn matrices_of_one_role_are_counted_together() {
        let raised = |names: &[&str]| {
            let tensors: Vec<_> =
                names.iter().map(|name| tensor(&format!("blk.{name}.weight"), &[256, 8])).collect();
            choose_types(Recipe::Q4_K_M, &tensors).iter().map(|&ty| ty == Q6_K).collect::<Vec<_>>()
        };
        assert_eq!(
            raised(&["0.attn_qkv_gate", "1.attn_qkv_gate", "2.attn_qkv_gate", "3.attn_v"]),
            [false, false, true, true]
        );
        assert_eq!(raised(&["0.ffn_down", "1.ffn_down_exps", "1.ffn_down_shexp"]), [false, true, true]);
    }

    #[test]
    fn embeddings_are_a_head_only_when_tied() {
        let tensors = [tensor("token_embd.weight", &[256, 8]), tensor("output.weight", &[256, 8])];
        assert_eq!(choose_types(Recipe::Q4_0, &tensors), [Q4_0, Q6_K]);
        assert_eq!(choose_types(Recipe::Q4_0, &tensors[..1]), [Q6_K]);
    }

    #[test]
    fn other_widths_fall_back() {
        let tensors = [576, 48].map(|width| tensor("blk.0.attn_q.weight", &[width, 8]));
        assert_eq!(choose_types(Recipe::Q4_K_M, &tensors), [Q5_0, F16]);
        assert_eq!(choose_types(Recipe::Q5_K_M, &tensors), [Q5_1, F16]);
        assert_eq!(choose_types(Recipe::Q6_K, &tensors), [Q8_0, F16]);
    }

    #[test]
    fn only_matrices_are_quantized() {
        let tensors = [
            tensor("blk.0.attn_norm.weight", &[256]),
            tensor("blk.0.attn_q.bias", &[256]),
            tensor("rope_freqs.weight", &[256]),
            tensor("blk.0.shortconv.conv.weight", &[3, 256]),
            tensor("blk.0.shortconv.in_proj.weight", &[256, 768]),
            tensor("per_layer_model_proj.weight", &[256, 192]),
        ];
        assert_eq!(choose_types(Recipe::Q8_0, &tensors), [F32, F32, F32, F32, Q8_0, F16]);
    }
}
