//! Chooses a model among the file names of a folder or a repository.

use std::collections::{HashMap, HashSet};

use super::ImportError;

/// Without a type to go by, the best trade of size for quality comes first.
pub(super) const TO_RUN: &[&str] =
    &["Q4_K_M", "Q4_K_S", "Q4_0", "IQ4_XS", "Q5_K_M", "Q5_K_S", "Q6_K", "Q8_0", "F16", "BF16", "F32"];
/// To quantize, the most exact does.
pub(super) const TO_QUANTIZE: &[&str] = &["BF16", "F16", "F32", "Q8_0", "Q6_K"];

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

/// The model of the `wanted` type or file name, or else the first in `preference`. `place` is for errors.
pub(super) fn choose<'a, 'b>(
    models: &'a [Gguf<'b>],
    wanted: Option<&str>,
    preference: &[&str],
    place: &str,
) -> Result<&'a Gguf<'b>, ImportError> {
    let all = |keep: &dyn Fn(&Gguf) -> bool| models.iter().filter(|model| keep(model)).collect::<Vec<_>>();
    let of_type = |among: &[&'a Gguf<'b>], name: &str| {
        let is_of_type = |model: &&Gguf| model.label().is_some_and(|label| label.eq_ignore_ascii_case(name));
        plainest(among.iter().copied().filter(is_of_type).collect(), Gguf::words)
    };
    let every = all(&|_| true);
    let some = |models: &Vec<&Gguf>| !models.is_empty();
    let found = match wanted {
        Some(name) => {
            let called = plainest(all(&|model| model.is_called(name)), Gguf::words);
            [all(&|model| model.has_file(name)), of_type(&every, name), called].into_iter().find(some)
        }
        None => {
            let preferred = |among| preference.iter().map(|name| of_type(among, name)).find(some);
            let plain = plainest(every.clone(), Gguf::words_but_type);
            preferred(&plain).or_else(|| preferred(&every)).or_else(|| Some(every.clone()))
        }
    };
    let found = found.map(without_split_copies);
    let place = place.to_owned();
    match found.as_deref() {
        Some([only]) => Ok(only),
        Some(several) => {
            let files = several.iter().map(|model| model.files[0].to_owned()).collect();
            Err(ImportError::Ambiguous { place, files })
        }
        None => {
            let name = |model: &Gguf| model.label().unwrap_or_else(|| model.files[0].to_owned());
            let mut available: Vec<_> = models.iter().map(name).collect();
            available.sort_unstable();
            available.dedup();
            Err(ImportError::NoSuchType { place, wanted: wanted.unwrap_or_default().to_owned(), available })
        }
    }
}

/// Leaves out each model that is a variant of another among them, going by their `words`.
fn plainest<'a, 'b>(models: Vec<&'a Gguf<'b>>, words: fn(&Gguf<'b>) -> Vec<String>) -> Vec<&'a Gguf<'b>> {
    // Variants of variants are rare, and comparing all pairs would let a long listing take minutes.
    let Some(plain) = models.iter().map(|model| words(model)).min_by_key(Vec::len) else { return models };
    models.into_iter().filter(|model| !is_variant(words(model), &plain)).collect()
}

/// Whether `words` are `plain` with some added, such as `UD` or `hip-optimized`. An added number is another
/// size or version.
fn is_variant(mut words: Vec<String>, plain: &[String]) -> bool {
    let mut plain = plain.iter().peekable();
    words.retain(|word| plain.next_if_eq(&word).is_none());
    let is_number = |word: &String| word.starts_with(|c: char| c.is_ascii_digit());
    plain.peek().is_none() && !words.is_empty() && !words.iter().any(is_number)
}

/// Leaves out shards where the same model is there as one file.
fn without_split_copies<'a, 'b>(models: Vec<&'a Gguf<'b>>) -> Vec<&'a Gguf<'b>> {
    let whole: HashSet<_> =
        models.iter().filter(|model| !model.is_split()).map(|model| model.name()).collect();
    models.into_iter().filter(|model| !(model.is_split() && whole.contains(&model.name()))).collect()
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

    fn is_split(&self) -> bool {
        is_shard(self.stem, self.files[0])
    }

    /// Without folder, shard number and extension, in small letters.
    fn name(&self) -> String {
        self.stem.rsplit('/').next().unwrap_or(self.stem).to_lowercase()
    }

    /// Of the whole path, in small letters. A type is one word.
    fn words(&self) -> Vec<String> {
        self.stem.split(['-', '.', '/', ' ']).map(str::to_lowercase).collect()
    }

    fn words_but_type(&self) -> Vec<String> {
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
    fn is_called(&self, name: &str) -> bool {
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

    /// The first file of the choice among names that are separated by spaces and lack their extension.
    fn chosen(names: &str, wanted: Option<&str>) -> Option<String> {
        let names: Vec<_> = names.split(' ').map(|name| format!("{name}.gguf")).collect();
        let models = gguf_models(&names, wanted, false);
        Some(choose(&models, wanted, TO_RUN, "here").ok()?.files[0].replace(EXTENSION, ""))
    }

    #[test]
    fn what_only_serves_a_model_is_chosen_only_when_asked_for() {
        for accessory in [
            "mtp-m-Q4_K_M",
            "MTP/m-Q4_K_M",
            "m-Q4_K_M-MTP",
            "dflash-m-Q4_K_M",
            "eagle3-m-Q4_K_M",
            "dspark-m-Q4_K_M",
            "m-EAGLE-Q4_K_M",
            "m_draft.Q4_K_M",
            "m-assistant-Q4_K_M",
            "mmproj-m-Q4_K_M",
            "m.mmproj-Q4_K_M",
            "m-imatrix",
            "m-lora-Q4_K_M",
        ] {
            let names = format!("{accessory} m-Q8_0");
            assert_eq!(chosen(&names, None).unwrap(), "m-Q8_0");
            assert_eq!(chosen(&names, Some("Q4_K_M")), None, "{accessory}");
            assert_eq!(chosen(&names, Some(&format!("{accessory}.gguf"))).unwrap(), accessory);
            assert_eq!(chosen(&names, Some(accessory)).unwrap(), accessory);
        }
        assert_eq!(chosen("mtp-m-Q4_0 m-DFlash-Q4_0 mmproj-F16", None), None);
    }

    #[test]
    fn a_model_may_have_such_a_word_in_its_own_name() {
        for name in ["Eagle-7B-Q4_0", "m-MTP-Q4_0", "smtp-helper-Q4_0", "m-imatrix-Q4_0"] {
            assert_eq!(chosen(&format!("{name} {name}-draft mtp-{name}"), None).unwrap(), name);
        }
    }

    #[test]
    fn in_a_folder_a_name_is_compared_only_with_those_that_start_alike() {
        let names = ["m-Q8_0.gguf", "m-draft-Q8_0.gguf", "my-assistant-Q4_0.gguf"].map(String::from);
        let models: Vec<_> = gguf_models(&names, None, true).iter().map(|model| model.files[0]).collect();
        assert_eq!(models, [&names[0], &names[2]]);
    }

    #[test]
    fn the_plain_name_comes_before_a_variant_and_a_whole_file_before_shards() {
        let split = "m-q4_0-00001-of-00002 m-q4_0-00002-of-00002";
        for (names, wanted, expected) in [
            ("m-Q4_K_M-hip-optimized m-Q4_K_M m-UD-Q4_K_M old/m-Q4_K_M", None, Some("m-Q4_K_M")),
            ("m-Q6_K m-UD-Q6_K", Some("q6_k"), Some("m-Q6_K")),
            ("m-Q6_K m-UD-Q6_K", Some("UD-Q6_K"), Some("m-UD-Q6_K")),
            ("m-Q4_0 m-Q4_0-hip", Some("Q4_0-hip"), Some("m-Q4_0-hip")),
            (&format!("{split} m-q4_0"), None, Some("m-q4_0")),
            (&format!("{split} m-q4_0-hip"), None, Some("m-q4_0-00001-of-00002")),
            (&format!("{split} m-q4_0"), Some("m-q4_0-00002-of-00002.gguf"), Some("m-q4_0-00001-of-00002")),
            ("Q8_0/m-Q8_0-00001-of-00002 Q8_0/m-Q8_0-00002-of-00002 m-Q8_0", None, Some("m-Q8_0")),
            ("m-00001-of-00002 m-00002-of-00002 m", None, Some("m")),
            ("m-Q4_K_M-hip-optimized m-Q8_0", None, Some("m-Q8_0")),
            ("m-UD-Q4_K_M m-Q2_K", None, Some("m-UD-Q4_K_M")),
            ("m-MTP-Q4_K_M m-Q8_0", Some("Q4_K_M"), Some("m-MTP-Q4_K_M")),
            ("m-MTP-Q4_K_M m-Q4_K_M", Some("Q4_K_M"), Some("m-Q4_K_M")),
            ("m-MTP-Q4_K_M m-Q4_K_M", Some("MTP-Q4_K_M"), Some("m-MTP-Q4_K_M")),
            ("a-Q4_0 b-Q4_0", None, None),
            ("m-3-8B-Q4_0 m-3.1-8B-Q4_0", None, None),
        ] {
            assert_eq!(chosen(names, wanted).as_deref(), expected, "{names}");
        }
    }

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
