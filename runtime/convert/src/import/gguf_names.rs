//! What the names of GGUF files say: which are shards of one model, of what type, and which only serve another.

use std::collections::HashMap;

/// Words for a file that only serves another model.
const ACCESSORIES: &[&str] = &["eagle3", "dflash", "dspark"];
/// Words that say so too, unless they are part of the model's own name, and so of every file's.
const ACCESSORY_HINTS: &[&str] =
    &["mtp", "draft", "drafter", "eagle", "eagle2", "assistant", "projector", "lora"];

/// One GGUF model: a file, or the shards of one in order.
#[derive(Clone)]
pub(super) struct Gguf<'a> {
    /// The path without extension and shard number.
    stem: &'a str,
    pub files: Vec<&'a str>,
}

/// Every GGUF file among `names`, which are relative paths, with shards put together.
pub(super) fn gguf_files(names: &[String]) -> Vec<Gguf<'_>> {
    let mut files: Vec<_> = names.iter().filter_map(|name| Some((stem(name)?, name.as_str()))).collect();
    files.sort_unstable();
    // A whole file is another model than shards of the same name.
    files
        .chunk_by(|&a, &b| a.0 == b.0 && is_shard(a.0, a.1) && is_shard(b.0, b.1))
        .map(|files| Gguf { stem: files[0].0, files: files.iter().map(|file| file.1).collect() })
        .collect()
}

/// The GGUF models among `names`. Drafters, projectors and the like are left out, unless `wanted` asks
/// for one. A repository holds one model, but a local folder may hold unrelated ones.
pub(super) fn gguf_models<'a>(names: &'a [String], wanted: Option<&str>, is_local: bool) -> Vec<Gguf<'a>> {
    let mut models = gguf_files(names);
    let family = |model: &Gguf| {
        model.words().into_iter().find(|word| !ACCESSORY_HINTS.contains(&word.as_str())).filter(|_| is_local)
    };
    let mut fewest_hints = HashMap::new();
    for model in models.iter().filter(|model| !model.is_accessory()) {
        let fewest = fewest_hints.entry(family(model)).or_insert(usize::MAX);
        *fewest = model.accessory_hints().len().min(*fewest);
    }
    models.retain(|model| {
        !model.is_accessory() && model.accessory_hints().len() == fewest_hints[&family(model)]
            || wanted.is_some_and(|name| model.is_asked_for(name))
    });
    models
}

impl Gguf<'_> {
    /// The type that the name states, in capitals.
    pub fn label(&self) -> Option<String> {
        label(self.stem)
    }

    pub fn has_file(&self, name: &str) -> bool {
        self.files.iter().any(|file| file.eq_ignore_ascii_case(name))
    }

    /// The first shard that the names of the others promise, and that is not among them.
    #[cfg(feature = "hub")]
    pub fn missing_shard(&self) -> Option<String> {
        let (_, end) = self.files[0][self.stem.len()..].split_once("-of-")?;
        let count: usize = end[..end.len() - EXTENSION.len()].parse().ok()?;
        let mut shards = (1..=count).map(|index| format!("{}-{index:05}-of-{end}", self.stem));
        shards.find(|shard| self.files.binary_search(&shard.as_str()).is_err())
    }

    /// Whether the name hints at an accessory with a word that the name of the `repository` lacks.
    #[cfg(feature = "hub")]
    pub fn has_hint_beyond(&self, repository: &str) -> bool {
        let own = parts(repository);
        self.accessory_hints().iter().any(|hint| !own.contains(hint))
    }

    /// Whether `name` means this file even if it is an accessory: it is whole, or has the telling word.
    pub fn is_asked_for(&self, name: &str) -> bool {
        let known = [ACCESSORIES, ACCESSORY_HINTS, &["mmproj", "imatrix"]].concat();
        self.has_file(name) || self.is_called(name) && parts(name).iter().any(|part| known.contains(&&**part))
    }

    pub fn is_split(&self) -> bool {
        is_shard(self.stem, self.files[0])
    }

    /// Without folder, shard number and extension, in small letters.
    pub fn name(&self) -> String {
        self.stem.rsplit('/').next().unwrap_or(self.stem).to_lowercase()
    }

    /// Of the whole path, in small letters. A type is one word.
    pub fn words(&self) -> Vec<String> {
        self.stem.split(['-', '.', '/', ' ']).map(str::to_lowercase).collect()
    }

    pub fn words_but_type(&self) -> Vec<String> {
        self.words().into_iter().filter(|word| label(word).is_none()).collect()
    }

    fn is_accessory(&self) -> bool {
        let name = self.name();
        name.starts_with('.')
            || name.starts_with("mtp-")
            || name.contains("mmproj")
            || name.contains("imatrix") && self.label().is_none()
            || parts(self.stem).iter().any(|part| ACCESSORIES.contains(&&**part))
    }

    fn accessory_hints(&self) -> Vec<String> {
        // In the middle of a name, `mtp` marks a whole model that has such layers too.
        let name = parts(&self.name());
        let is_whole = name.windows(3).any(|three| three[1] == "mtp");
        let is_hint = |part: &String| ACCESSORY_HINTS.contains(&&**part) && !(is_whole && part == "mtp");
        parts(self.stem).into_iter().filter(is_hint).collect()
    }

    /// Whether `name` is this model's file name, or its last words, such as `UD-Q4_K_XL`.
    pub fn is_called(&self, name: &str) -> bool {
        let (own, name) = (self.stem.to_lowercase(), stem(name).unwrap_or(name).to_lowercase());
        own.strip_suffix(&name).is_some_and(|rest| rest.is_empty() || rest.ends_with(['-', '.', '/']))
    }
}

const EXTENSION: &str = ".gguf";

#[cfg(feature = "hub")]
pub(super) fn is_gguf(name: &str) -> bool {
    stem(name).is_some()
}

/// The words of a name in small letters, split also at underscores.
fn parts(name: &str) -> Vec<String> {
    name.split(['-', '.', '/', ' ', '_']).map(str::to_lowercase).collect()
}

fn is_shard(stem: &str, name: &str) -> bool {
    name.len() > stem.len() + EXTENSION.len()
}

/// `a` for `a.gguf` and for `a-00001-of-00002.gguf`.
fn stem(name: &str) -> Option<&str> {
    let (stem, extension) = name.split_at_checked(name.len().checked_sub(EXTENSION.len())?)?;
    let is_number = |text: &str| text.len() == 5 && text.bytes().all(|byte| byte.is_ascii_digit());
    extension.eq_ignore_ascii_case(EXTENSION).then(|| match stem.rsplitn(4, '-').collect::<Vec<_>>()[..] {
        [count, "of", index, model] if is_number(count) && is_number(index) => model,
        _ => stem,
    })
}

/// The last word of a path that looks like a type, in capitals.
fn label(stem: &str) -> Option<String> {
    let is_type = |word: &&str| {
        let number =
            ["Q", "IQ", "TQ", "CQ", "MXFP", "NVFP"].iter().find_map(|family| word.strip_prefix(family));
        number.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
            || ["F16", "BF16", "F32"].contains(word)
    };
    let stem = stem.to_uppercase().replace("FP16", "F16").replace("FP32", "F32");
    stem.rsplit(['-', '.', '/']).find_map(|word| {
        let mut tails = std::iter::successors(Some(word), |word| Some(word.split_once('_')?.1));
        tails.find(is_type).map(str::to_owned)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_are_read_from_names_as_publishers_write_them() {
        for (name, expected) in [
            ("Qwen3-1.7B-Q4_K_M.gguf", Some("Q4_K_M")),
            ("llama-2-7b.q8_0.GGUF", Some("Q8_0")),
            ("qwen2.5-1.5b-instruct-fp16-00001-of-00002.gguf", Some("F16")),
            ("gemma-E2B_q4_0-it.gguf", Some("Q4_0")),
            ("IQ4_XS/model.gguf", Some("IQ4_XS")),
            ("model-BF16.gguf", Some("BF16")),
            ("Qwen3-é.gguf", None),
        ] {
            assert_eq!(label(stem(name).unwrap()).as_deref(), expected, "{name}");
        }
    }
}
