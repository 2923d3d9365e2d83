//! A delta-net's state, which every token overwrites, goes back and forth like any cache.

use quernel::{Error, LoadOptions, Recipe, TensorType};
use quernel_tests::{Parts, bits, context, logit_bits, on_threads, tokens};

use crate::loading::{assert_refused, logits};

#[test]
fn any_guesses_can_be_taken_back_without_evaluating_again() {
    let (model, path) = (Parts::of("qwen35", Recipe::Q8_0).load(&on_threads(2)).unwrap(), tokens(1, 300));
    let expected = logit_bits(&mut context(&model, 300, 1), &path);
    let (mut context, mut len) = (context(&model, 400, 64), 0);
    for choice in tokens(2, 200).chunks(2) {
        let right = (1 + choice[0] as usize % 9).min(path.len() - len);
        // The furthest point reached decides, so a long run of wrong guesses may follow a short one.
        let wrong = tokens(choice[1], [0, 1, 3, 7, 31][choice[1] as usize % 5]);
        if right == 0 {
            break;
        }
        let (step, before) = ([&path[len..len + right], &wrong].concat(), context.evaluated());
        assert!(logit_bits(&mut context, &step)[..right] == expected[len..len + right], "at {len}");
        assert_eq!(context.evaluated() - before, step.len() as u64, "at {len}");
        len += right;
        context.rewind(len);
    }
    assert_eq!(len, path.len());
}

#[test]
fn every_rewind_of_up_to_32_tokens_is_free_wherever_the_checkpoint_is() {
    let (model, path) = (Parts::of("qwen35", Recipe::Q8_0).load(&on_threads(1)).unwrap(), tokens(1, 140));
    let (expected, mut context) =
        (logit_bits(&mut context(&model, 140, 140), &path), context(&model, 140, 8));
    for end in 1..=path.len() {
        context.evaluate(&path[end - 1..end]).unwrap();
        let (mut fork, kept) = (context.fork().unwrap(), end.saturating_sub(32));
        fork.rewind(kept);
        assert!(bits(fork.evaluate(&path[kept..=kept]).unwrap()) == expected[kept], "from {end}");
        assert_eq!(fork.evaluated(), 1, "from {end}");
    }
}

#[test]
fn both_published_layouts_and_a_layer_for_later_tokens_give_the_same_bits() {
    let mut parts = Parts::of("qwen35", Recipe::F16);
    let expected = logits(&parts);
    for (merged, names) in
        [("attn_qkv_gate", ["attn_qkv", "attn_gate"]), ("ssm_beta_alpha", ["ssm_beta", "ssm_alpha"])]
    {
        let [merged, first, second] = [merged, names[0], names[1]].map(|part| format!("blk.0.{part}.weight"));
        if parts.tensors.iter().any(|(name, ..)| *name == merged) {
            let (_, ty, dims, mut data) = parts.remove(&merged);
            // Six value heads of 32 values follow the queries, keys and values; or six alphas follow six betas.
            let rows = if dims[1] == 12 { 6 } else { 6 * 32 };
            let rest = data.split_off(data.len() / dims[1] * (dims[1] - rows));
            parts.tensors.extend([
                (first, ty, vec![dims[0], dims[1] - rows], data),
                (second, ty, vec![dims[0], rows], rest),
            ]);
        } else {
            let [(_, ty, dims, start), (.., more, end)] = [first, second].map(|name| parts.remove(&name));
            parts.tensors.push((merged, ty, vec![dims[0], dims[1] + more[1]], [start, end].concat()));
        }
        assert_eq!(logits(&parts), expected);
    }
    parts.tensors.push(("blk.2.nextn.enorm.weight".into(), TensorType::F32, vec![1], vec![0; 4]));
    assert_refused(&parts, &["blk.2.nextn.enorm"]);
    parts.metadata.set("qwen35.block_count", 3u32).set("qwen35.nextn_predict_layers", 1u32);
    parts.metadata.set("qwen35.attention.recurrent_layers", [true, false, false]);
    assert_eq!(logits(&parts), expected);
}

#[test]
fn an_infinite_weight_is_not_hidden_by_a_sigmoid_or_a_decay() {
    let is_gate = |name: &str| {
        ["ssm_a", "ssm_dt", "ssm_beta", "attn_gate", "inp_shexp"].iter().any(|it| name.contains(it))
    };
    for name in ["qwen35moe", "lfm3"] {
        let (whole, mut tried) = (Parts::of(name, Recipe::F32), 0);
        for index in (0..whole.tensors.len()).filter(|&index| is_gate(&whole.tensors[index].0)) {
            for value in [f32::INFINITY, f32::NEG_INFINITY] {
                let mut parts = whole.clone();
                parts.tensors[index].3[..4].copy_from_slice(&value.to_le_bytes());
                let outcome =
                    context(&parts.load(&LoadOptions::default()).unwrap(), 4, 4).evaluate(&[1, 2]).map(drop);
                assert!(matches!(outcome, Err(Error::NotFinite)), "{}", parts.tensors[index].0);
                tried += 1;
            }
        }
        assert!(tried >= 4, "{name}");
    }
}
