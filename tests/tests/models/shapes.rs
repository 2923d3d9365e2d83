//! Models of unusual shapes.

use quernel::{Error, ImportOptions, LoadOptions, Metadata, Model, Recipe, TensorType};
use quernel_core::f32_to_f16;
use quernel_tests::{Parts, context, logit_bits, tokens};

/// A Llama of one layer, in F16.
fn llama(width: usize, heads: usize, head_size: usize, hidden: usize) -> Parts {
    let mut metadata = Metadata::new();
    metadata.set("general.architecture", "llama").set("llama.attention.layer_norm_rms_epsilon", 1e-5f32);
    for (key, count) in [
        ("block_count", 1),
        ("context_length", 8192),
        ("embedding_length", width),
        ("attention.head_count", heads),
        ("attention.key_length", head_size),
    ] {
        metadata.set(format!("llama.{key}"), count as u32);
    }
    let queries = heads * head_size;
    let shapes = [
        ("token_embd", vec![width, 256]),
        ("output_norm", vec![width]),
        ("blk.0.attn_norm", vec![width]),
        ("blk.0.attn_q", vec![width, queries]),
        ("blk.0.attn_k", vec![width, queries]),
        ("blk.0.attn_v", vec![width, queries]),
        ("blk.0.attn_output", vec![queries, width]),
        ("blk.0.ffn_norm", vec![width]),
        ("blk.0.ffn_gate", vec![width, hidden]),
        ("blk.0.ffn_up", vec![width, hidden]),
        ("blk.0.ffn_down", vec![hidden, width]),
    ];
    let tensor = |(name, dims): (&str, Vec<usize>)| {
        let weight = |byte: u32| f32_to_f16((byte as f32 - 127.5) / 1024.0).to_le_bytes();
        let data = tokens(name.len() as u32, dims.iter().product()).into_iter().flat_map(weight).collect();
        (format!("{name}.weight"), TensorType::F16, dims, data)
    };
    Parts { metadata, tensors: shapes.map(tensor).into() }
}

/// The first is a file of 66 kB, whose default context would hold 1.2 GB of cache.
#[test]
fn a_small_file_cannot_make_a_large_context() {
    for parts in [llama(1, 4096, 2, 1), llama(1, 1, 2, 20_000)] {
        let error = parts.load(&LoadOptions::default()).unwrap_err();
        assert!(
            matches!(error, Error::Unsupported { .. }) && error.to_string().contains("proportion"),
            "{error}"
        );
    }
    // Models that are made for tests often keep the heads of a real one.
    llama(8, 8, 256, 32).load(&LoadOptions::default()).unwrap();
}

#[test]
fn a_width_that_is_no_multiple_of_256_has_the_best_kernels_and_the_same_bits() {
    let folder = tempfile::tempdir().unwrap();
    let [exact, quantized] = ["f16.gguf", "q4_k_m.gguf"].map(|name| folder.path().join(name));
    for width in [576, 896] {
        std::fs::write(&exact, llama(width, 1, 64, 256).bytes()).unwrap();
        quernel::quantize(&exact, &quantized, Recipe::Q4_K_M, &ImportOptions::default()).unwrap();
        let model = Model::open(&quantized).unwrap();
        let matrices: Vec<_> = model.file().tensors().iter().filter(|tensor| tensor.rows() > 1).collect();
        for ty in [TensorType::Q5_0, TensorType::Q8_0] {
            assert!(matrices.iter().any(|tensor| tensor.ty() == ty), "no {ty} in {matrices:?}");
        }
        for tensor in matrices {
            let kernel = model.kernel(tensor.name()).unwrap();
            assert!(kernel.starts_with(&format!("{} {}", model.level(), tensor.ty())), "{kernel}");
        }
        let mut options = LoadOptions::default();
        options.level = Some(quernel::Level::Scalar);
        let scalar = Model::load(model.file().clone(), &options).unwrap();
        let logits = |model, batch| logit_bits(&mut context(model, 5, batch), &tokens(1, 5));
        assert!(logits(&model, 5) == logits(&scalar, 1));
    }
}
