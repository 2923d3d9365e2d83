//! A valid model of any shape, then damaged. If it loads it has to run, with the same bits however it is run.
#![no_main]

use std::time::Duration;

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use quernel::{
    Context, ContextOptions, EmbedOptions, GenerateOptions, LoadOptions, Message, Model, ModelFile,
    Residency, TensorType,
};
use quernel_fuzz::{KeyEdit, Parts, Shape, Tensor, bits, cpus, noise, or_good_error, pick};

/// The keys that the loader reads or refuses, and that a [`Shape`] leaves out.
const OPTIONAL_KEYS: [&str; 29] = [
    "attention.causal",
    "attention.rope_pattern",
    "attention.scale",
    "attention.value_length",
    "embedding_length_per_layer_input",
    "expert_count",
    "expert_weights_norm",
    "expert_weights_scale",
    "final_logit_softcapping",
    "full_attention_interval",
    "hidden_activation",
    "logit_scale",
    "nextn_predict_layers",
    "pooling_type",
    "rope.freq_base",
    "rope.freq_base_swa",
    "rope.scale_linear",
    "rope.scaling.attn_factor",
    "rope.scaling.factor",
    "rope.scaling.finetuned",
    "rope.scaling.original_context_length",
    "rope.scaling.type",
    "rope.scaling.yarn_attn_factor",
    "rope.scaling.yarn_beta_fast",
    "rope.scaling.yarn_beta_slow",
    "rope.scaling.yarn_ext_factor",
    "rope.scaling.yarn_log_multiplier",
    "rope.scaling.yarn_truncate",
    "ssm.inner_size",
];

#[derive(Arbitrary, Debug)]
struct Case {
    shape: Shape,
    runs: [Run; 2],
    tokens: u8,
    /// Whether a decoder embeds, in place of generating.
    embeds: bool,
    damage: Vec<Damage>,
}

#[derive(Arbitrary, Debug)]
enum Damage {
    Key(KeyEdit),
    Remove { tensor: u8 },
    Reshape { tensor: u8, ty: u8, blocks: u8, rows: u8 },
    Overwrite { tensor: u8, at: u16, byte: u8 },
}

/// The settings that must not change a result.
#[derive(Arbitrary, Debug)]
struct Run {
    level: u8,
    threads: u8,
    batch: u8,
    prepack: bool,
    on_heap: bool,
    /// How many tokens of another prompt to evaluate and take back.
    detour: u8,
}

impl Damage {
    fn apply(&self, parts: &mut Parts, architecture: &str) {
        let index = |tensor: u8| usize::from(tensor) % parts.tensors.len();
        match *self {
            Self::Key(ref edit) => {
                edit.apply(&mut parts.metadata, &OPTIONAL_KEYS.map(|key| format!("{architecture}.{key}")));
            }
            _ if parts.tensors.is_empty() => {}
            Self::Remove { tensor } => _ = parts.tensors.remove(index(tensor)),
            Self::Reshape { tensor, ty, blocks, rows } => {
                let (name, ty) = (parts.tensors.remove(index(tensor)).name, *pick(TensorType::ALL, ty));
                let columns = (1 + usize::from(blocks)).next_multiple_of(ty.block_values());
                parts.tensors.push(Tensor::new(name, ty, [columns, 1 + usize::from(rows)]));
            }
            Self::Overwrite { tensor, at, byte } => {
                let index = index(tensor);
                let data = &mut parts.tensors[index].data;
                let at = usize::from(at) % data.len();
                data[at] = byte;
            }
        }
    }
}

impl Run {
    fn load(&self, file: &ModelFile) -> Option<Model> {
        let mut load = LoadOptions::default();
        load.level = Some(pick(&cpus(), !self.level).level());
        load.prepack = self.prepack;
        load.residency = if self.on_heap { Residency::Heap } else { Residency::Mapped };
        // Threads are slow to start, so most runs have none.
        let threads = usize::from(self.threads.saturating_sub(252)).max(1);
        load.pool = load.pool.threads(threads).oversubscribe(true).work_per_thread(1).spin(Duration::ZERO);
        or_good_error(Model::load(file.clone(), &load))
    }

    fn context(&self, model: &Model) -> Option<Context> {
        or_good_error(model.context(&ContextOptions::default().batch(1 + usize::from(self.batch))))
    }

    /// The embeddings of three texts, and a cross-encoder's scores of three others.
    fn embeddings(&self, model: &Model, count: usize) -> Option<[Option<Vec<u32>>; 2]> {
        let mut embedder =
            or_good_error(model.embedder(&EmbedOptions::default().batch(1 + usize::from(self.batch))))?;
        let text = |len| noise(1).take(len).map(|byte| u32::from(byte) % model.vocab_size() as u32).collect();
        let vectors = or_good_error(embedder.embed_tokens(&[count / 2 + 1, count, 1].map::<_, Vec<_>>(text)));
        let scores = or_good_error(embedder.rerank("a", &["", "a a", "aé"]));
        Some([vectors.map(|vectors| bits(&vectors.concat())), scores.map(|scores| bits(&scores))])
    }

    /// The logits after a prompt, and after one more step.
    fn logits(&self, context: &mut Context, count: usize) -> Option<Vec<u32>> {
        let vocab_size = context.model().vocab_size() as u32;
        let tokens = |seed, count| noise(seed).take(count).map(|byte| u32::from(byte) % vocab_size);
        let detour: Vec<_> = tokens(1, count / 2).chain(tokens(2, usize::from(self.detour % 48))).collect();
        or_good_error(context.evaluate_prompt(&detour));
        let after_prompt =
            bits(or_good_error(context.evaluate_prompt(&tokens(1, count).collect::<Vec<_>>()))?);
        Some([after_prompt, bits(or_good_error(context.evaluate(&[0]))?)].concat())
    }
}

fuzz_target!(|case: Case| {
    let mut parts = case.shape.build();
    case.damage.iter().for_each(|damage| damage.apply(&mut parts, case.shape.architecture()));
    let ([first, second], is_valid) = (&case.runs, case.damage.is_empty());
    let Some((model, file)) = parts.file().and_then(|file| Some((first.load(&file)?, file))) else {
        return assert!(!is_valid, "a valid model was refused");
    };
    let other = second.load(&file).unwrap();

    // Mostly a few tokens; and at times enough to cross a piece of the cache, if the model is small.
    let is_long = case.tokens > 240 && model.weight_bytes() < 8000;
    let count = if is_long { usize::from(case.tokens) - 120 } else { 1 + usize::from(case.tokens % 8) };
    if case.embeds || model.check_is_decoder().is_err() {
        let expected = first.embeddings(&model, count);
        assert!(expected.is_some() || !is_valid, "a valid model gave no embedder");
        return assert!(second.embeddings(&other, count) == expected);
    }
    let Some(mut context) = first.context(&model) else {
        return assert!(!is_valid, "a valid model gave no context");
    };
    let expected = first.logits(&mut context, count);
    assert!(second.logits(&mut second.context(&other).unwrap(), count) == expected);

    let mut options = GenerateOptions::default();
    (options.max_tokens, options.sampling.seed, options.stop) = (Some(3), Some(1), vec!["aa".into()]);
    if let Some(mut answer) = or_good_error(context.answer(&[Message::user("a aé")], &options)) {
        or_good_error(answer.remaining_text());
    }
});
