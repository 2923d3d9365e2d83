//! Chooses a model among the file names of a folder or a repository.

use std::collections::HashSet;

use super::ImportError;
use super::gguf_names::Gguf;

/// Without a type to go by, the best trade of size for quality comes first.
pub(super) const TO_RUN: &[&str] =
    &["Q4_K_M", "Q4_K_S", "Q4_0", "IQ4_XS", "Q5_K_M", "Q5_K_S", "Q6_K", "Q8_0", "F16", "BF16", "F32"];
/// To quantize, the most exact does.
pub(super) const TO_QUANTIZE: &[&str] = &["BF16", "F16", "F32", "Q8_0", "Q6_K"];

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

#[cfg(test)]
mod tests {
    use super::super::gguf_names::gguf_models;
    use super::*;

    /// The first file of the choice among names that are separated by spaces and lack their extension.
    fn chosen(names: &str, wanted: Option<&str>) -> Option<String> {
        let names: Vec<_> = names.split(' ').map(|name| format!("{name}.gguf")).collect();
        let models = gguf_models(&names, wanted, false);
        Some(choose(&models, wanted, TO_RUN, "here").ok()?.files[0].replace(".gguf", ""))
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
}
