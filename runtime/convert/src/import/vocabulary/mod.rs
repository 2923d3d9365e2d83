//! A checkpoint's tokenizer, special tokens and chat template, as `tokenizer.*` keys.

mod wordpiece;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use quernel_engine::internal::Family;
use quernel_text::token_type::{
    BYTE, CONTROL, NORMAL, TOOL_MARKERS, UNKNOWN, UNUSED, USER_DEFINED, looks_like_control,
};
use serde_json::Value;

use super::ImportError;
use super::json::{Json, as_u32, read_optional_text};
use super::pipeline::{Kind, SpacePrefix, flatten};
use crate::gguf::Metadata;

/// Gemma 4 calls these special, but they delimit thoughts, so answers must show them.
const THOUGHT_MARKERS: [&str; 2] = ["<|channel>", "<channel|>"];

/// The files that describe a tokenizer.
pub(super) struct Vocabulary {
    kind: Kind,
    tokenizer: Json,
    settings: Json,
    template: Option<String>,
}

/// Each id's text and type; `None` for a row of the embedding that has no token.
type Tokens<'a> = Vec<Option<(&'a str, i32)>>;

impl Vocabulary {
    pub fn read(folder: &Path, family: &Family) -> Result<Self, ImportError> {
        let tokenizer = Json::read(folder, "tokenizer.json")?;
        let settings = Json::read_optional(folder, "tokenizer_config.json")?;
        let template = match read_optional_text(&folder.join("chat_template.jinja"))? {
            Some(template) => Some(template),
            None => {
                template_in(&settings).or(template_in(&Json::read_optional(folder, "chat_template.json")?))
            }
        };
        let kind = Kind::of(&tokenizer, family)?;
        if kind == Kind::WordPiece {
            wordpiece::check(&tokenizer)?;
        }
        Ok(Self { kind, tokenizer, settings, template })
    }

    /// `size` is the rows of the embedding. `configs` may name special tokens by id.
    pub fn describe(&self, size: u32, configs: &[&Json], metadata: &mut Metadata) -> Result<(), ImportError> {
        let tokens = self.tokens(size)?;
        let ids: HashMap<_, _> =
            tokens.iter().zip(0..size).filter_map(|(t, id)| Some((t.as_ref()?.0, id))).collect();
        let (model, split, space_prefix) = match self.kind {
            Kind::ByteLevel { split, whole_words } => {
                metadata.set("tokenizer.ggml.ignore_merges", whole_words);
                ("gpt2", Some(split), false)
            }
            Kind::SentencePiece(prefix) => {
                if let SpacePrefix::Metaspace(scheme) = prefix {
                    metadata.set("tokenizer.ggml.metaspace.prepend_scheme", scheme);
                }
                ("llama", Some("default"), prefix != SpacePrefix::Never)
            }
            Kind::Gemma4 => ("gemma4", None, false),
            Kind::WordPiece => ("bert", None, false),
        };
        metadata.set("tokenizer.ggml.model", model);
        if let Some(split) = split {
            metadata.set("tokenizer.ggml.pre", split);
        }
        metadata.set("tokenizer.ggml.add_space_prefix", space_prefix);
        let text = |(id, token): (usize, &Option<(&str, i32)>)| match *token {
            None => format!("[PAD{id}]"),
            Some((text, kind)) if self.kind == Kind::WordPiece && kind != CONTROL => wordpiece::respell(text),
            Some((text, _)) => text.to_owned(),
        };
        metadata.set("tokenizer.ggml.tokens", tokens.iter().enumerate().map(text).collect::<Vec<_>>());
        let types = tokens.iter().map(|token| token.map_or(UNUSED, |(_, kind)| kind));
        metadata.set("tokenizer.ggml.token_type", types.collect::<Vec<_>>());
        if self.kind == Kind::WordPiece {
            return wordpiece::describe(&self.tokenizer, &ids, configs, metadata);
        }
        let merges = self.merges()?;
        if let Kind::SentencePiece(_) = self.kind {
            metadata.set("tokenizer.ggml.scores", scores(tokens.len(), &ids, &merges));
        } else {
            let joined = merges.iter().map(|(left, right)| format!("{left} {right}"));
            metadata.set("tokenizer.ggml.merges", joined.collect::<Vec<_>>());
        }
        if let Some(template) = &self.template {
            metadata.set("tokenizer.chat_template", template.as_str());
        }
        self.describe_trimming(size, metadata);
        self.describe_special_tokens(size, &ids, configs, metadata)
    }

    /// Each added token with its id. Those of the settings come last, and so prevail.
    fn added(&self) -> impl Iterator<Item = (Option<u32>, &Value)> {
        let listed = self.tokenizer.value["added_tokens"].as_array().into_iter().flatten();
        let configured = self.settings.value["added_tokens_decoder"].as_object().into_iter().flatten();
        let configured = configured.map(|(id, token)| (id.parse().ok(), token));
        listed.map(|token| (as_u32(&token["id"]), token)).chain(configured)
    }

    /// The added tokens that take the white space on one side of them.
    fn describe_trimming(&self, size: u32, metadata: &mut Metadata) {
        let added: BTreeMap<_, _> = self.added().filter_map(|(id, token)| Some((id?, token))).collect();
        for side in ["lstrip", "rstrip"] {
            let ids: Vec<_> =
                added.range(..size).filter(|(_, token)| token[side] == true).map(|(&id, _)| id).collect();
            // With no list, a reader goes by the spellings of a SentencePiece vocabulary.
            if !ids.is_empty() || side == "rstrip" && matches!(self.kind, Kind::SentencePiece(_)) {
                metadata.set(format!("tokenizer.ggml.{side}_token_ids"), ids);
            }
        }
    }

    fn tokens(&self, size: u32) -> Result<Tokens<'_>, ImportError> {
        let json = &self.tokenizer;
        let model = &json.value["model"];
        let pieces = model["vocab"].as_object().ok_or_else(|| json.invalid("`model.vocab` is missing"))?;
        let learned = pieces.iter().map(|(text, id)| (as_u32(id), Some(text.as_str()), None));
        let added =
            self.added().map(|(id, token)| (id, token["content"].as_str(), Some(token["special"] == true)));

        let mut tokens = vec![None; size as usize];
        for (id, text, special) in learned.chain(added) {
            let (id, text) = id.zip(text).ok_or_else(|| json.invalid("a token lacks its id or its text"))?;
            // The small Gemma 3 has no row for the token that stands for a part of an image.
            if id >= size && special == Some(true) && self.is_idle(text) {
                continue;
            }
            let slot = tokens.get_mut(id as usize).ok_or_else(|| {
                json.invalid(format!("token {id} ({text}) is beyond the model's {size} embeddings"))
            })?;
            if special.is_none() && slot.is_some() {
                return Err(json.invalid(format!("two tokens have the id {id}")));
            }
            let is_unknown = matches!(self.kind, Kind::SentencePiece(_)) && model["unk_token"] == text;
            *slot = Some((text, if is_unknown { UNKNOWN } else { self.token_type(text, special) }));
        }
        Ok(tokens)
    }

    /// Whether a special token is one that no prompt has and no answer ends with.
    fn is_idle(&self, text: &str) -> bool {
        let is_named = ["bos", "eos"].into_iter().any(|role| self.named(role) == Some(text));
        !is_named && self.template.as_ref().is_none_or(|template| !template.contains(text))
    }

    /// The token that the settings name for a role.
    fn named(&self, role: &str) -> Option<&str> {
        let token = &self.settings.value[format!("{role}_token")];
        token.as_str().or(token["content"].as_str())
    }

    /// `special` is `None` for a token that was learned, not added.
    fn token_type(&self, text: &str, special: Option<bool>) -> i32 {
        let between = |start, end| text.strip_prefix(start).and_then(|rest: &str| rest.strip_suffix(end));
        let is_byte =
            between("<0x", ">").is_some_and(|hex| hex.len() == 2 && u8::from_str_radix(hex, 16).is_ok());
        let is_shown = THOUGHT_MARKERS.contains(&text) || TOOL_MARKERS.contains(&text);
        let marks_spaces = matches!(self.kind, Kind::SentencePiece(_) | Kind::Gemma4);
        match special {
            _ if is_byte && marks_spaces => BYTE,
            None => NORMAL,
            // Gemma 3 lists its runs of spaces as added, but it is merges that make them.
            Some(false) if marks_spaces && text.chars().all(|c| c == '▁') => NORMAL,
            Some(_) if self.kind == Kind::Gemma4 && is_shown => USER_DEFINED,
            Some(special) if special || looks_like_control(text.as_bytes()) => CONTROL,
            Some(_) => USER_DEFINED,
        }
    }

    fn merges(&self) -> Result<Vec<(&str, &str)>, ImportError> {
        fn pair(merge: &Value) -> Option<(&str, &str)> {
            let pair = match merge.as_str() {
                Some(joined) => joined.split_once(' '),
                None => merge[0].as_str().zip(merge[1].as_str()),
            };
            pair.filter(|(left, right)| !left.contains(' ') && !right.contains(' '))
        }
        let merges = self.tokenizer.value["model"]["merges"].as_array();
        let merges = merges.and_then(|merges| merges.iter().map(pair).collect());
        merges
            .ok_or_else(|| self.tokenizer.invalid("`model.merges` should be pairs of tokens without spaces"))
    }

    fn describe_special_tokens(
        &self,
        size: u32,
        ids: &HashMap<&str, u32>,
        configs: &[&Json],
        metadata: &mut Metadata,
    ) -> Result<(), ImportError> {
        // All the ids for a role, the tokenizer's own first.
        let ids_of = |role: &str| {
            let mut found = Vec::from_iter(self.named(role).and_then(|text| ids.get(text).copied()));
            for config in configs {
                let key = format!("{role}_token_id");
                // Some configurations write -1 for "none".
                let listed = if config.value[&key] == -1 { None } else { config.counts(&key)? };
                // An id beyond the vocabulary is left over from another model, and transformers runs with it.
                found.extend(listed.into_iter().flatten().filter(|&id| id < size));
            }
            Ok::<_, ImportError>(found)
        };
        for (role, name) in [("bos", "bos"), ("eos", "eos"), ("unk", "unknown"), ("pad", "padding")] {
            if let Some(&id) = ids_of(role)?.first() {
                metadata.set(format!("tokenizer.ggml.{name}_token_id"), id);
            }
        }
        let mut ends = ids_of("eos")?;
        let appended = self.appended().and_then(|text| ids.get(text).copied());
        // GGUF can only ask for EOS after a text, so the token that belongs there becomes EOS.
        if self.settings.flag("add_eos_token")?.unwrap_or(appended.is_some())
            && let Some(id) = appended.or(ends.first().copied())
        {
            metadata.set("tokenizer.ggml.eos_token_id", id).set("tokenizer.ggml.add_eos_token", true);
            ends.push(id);
        }
        ends.sort_unstable();
        ends.dedup();
        metadata.set("tokenizer.ggml.eos_token_ids", ends);
        metadata.set("tokenizer.ggml.add_bos_token", self.adds_bos()? && !ids_of("bos")?.is_empty());
        Ok(())
    }

    /// The token that the post-processor puts after a text.
    fn appended(&self) -> Option<&str> {
        let steps = flatten(&self.tokenizer.value["post_processor"], "processors");
        steps.into_iter().find_map(|step| step["single"].as_array()?.last()?["SpecialToken"]["id"].as_str())
    }

    fn adds_bos(&self) -> Result<bool, ImportError> {
        let steps = flatten(&self.tokenizer.value["post_processor"], "processors");
        let by_template = steps.iter().any(|step| step["single"][0]["SpecialToken"].is_object());
        // Gemma 4 needs one even where it is left to the chat template.
        Ok(self.kind == Kind::Gemma4 || self.settings.flag("add_bos_token")?.unwrap_or(by_template))
    }
}

/// A file's only template, or the default one of several.
fn template_in(json: &Json) -> Option<String> {
    let template = &json.value["chat_template"];
    let default =
        || template.as_array()?.iter().find(|named| named["name"] == "default")?["template"].as_str();
    template.as_str().or_else(default).map(str::to_owned)
}

/// SentencePiece joins the pair whose result scores highest, so an earlier merge scores higher.
fn scores(size: usize, ids: &HashMap<&str, u32>, merges: &[(&str, &str)]) -> Vec<f32> {
    let mut scores = vec![-(merges.len() as f32); size];
    for (rank, (left, right)) in merges.iter().enumerate().rev() {
        if let Some(&id) = ids.get(format!("{left}{right}").as_str()) {
            scores[id as usize] = -(rank as f32);
        }
    }
    scores
}
