//! Chooses a model among the file names of a folder or a repository.

use super::ImportError;

/// Without a type to go by, the best trade of size for quality comes first.
pub(super) const TO_RUN: &[&str] =
    &["Q4_K_M", "Q4_K_S", "Q4_0", "IQ4_XS", "Q5_K_M", "Q5_K_S", "Q6_K", "Q8_0", "F16", "BF16", "F32"];
/// To quantize, the most exact does.
pub(super) const TO_QUANTIZE: &[&str] = &["BF16", "F16", "F32", "Q8_0", "Q6_K"];

/// One GGUF model: a file, or the shards of one in order.
#[derive(Clone)]
pub(super) struct Gguf<'a> {
    /// The path without extension and shard number.
    stem: &'a str,
    pub files: Vec<&'a str>,
}

/// The GGUF models among `names`, which are relative paths. Projectors and the like are left out.
pub(super) fn gguf_models(names: &[String]) -> Vec<Gguf<'_>> {
    let mut files: Vec<_> = names.iter().filter_map(|name| Some((stem(name)?, name.as_str()))).collect();
    files.sort_unstable();
    let is_model = |stem: &str| {
        let name = stem.rsplit('/').next().unwrap_or(stem).to_lowercase();
        let is_importance_matrix = name.contains("imatrix") && label(stem).is_none();
        !(name.starts_with('.') || name.contains("mmproj") || is_importance_matrix)
    };
    files.retain(|(stem, _)| is_model(stem));
    // A whole file is another model than shards of the same name.
    let is_shard = |(stem, name): (&str, &str)| name.len() > stem.len() + EXTENSION.len();
    files
        .chunk_by(|&a, &b| a.0 == b.0 && is_shard(a) && is_shard(b))
        .map(|files| Gguf { stem: files[0].0, files: files.iter().map(|file| file.1).collect() })
        .collect()
}

/// The model of the `wanted` type or file name, or else the first in `preference`. `place` is for errors.
pub(super) fn choose<'a, 'b>(
    models: &'a [Gguf<'b>],
    wanted: Option<&str>,
    preference: &[&str],
    place: &str,
) -> Result<&'a Gguf<'b>, ImportError> {
    let all = |keep: &dyn Fn(&Gguf) -> bool| models.iter().filter(|model| keep(model)).collect::<Vec<_>>();
    let of_type =
        |name: &str| all(&|model| label(model.stem).is_some_and(|label| label.eq_ignore_ascii_case(name)));
    let some = |models: &Vec<&Gguf>| !models.is_empty();
    let found = match wanted {
        Some(name) => {
            let has_file = all(&|model| model.files.iter().any(|file| file.eq_ignore_ascii_case(name)));
            [has_file, of_type(name), all(&|model| model.is_called(name))].into_iter().find(some)
        }
        None => preference.iter().map(|name| of_type(name)).find(some).or_else(|| Some(all(&|_| true))),
    };
    let place = place.to_owned();
    match found.as_deref() {
        Some([only]) => Ok(only),
        Some(several) => {
            let files = several.iter().map(|model| model.files[0].to_owned()).collect();
            Err(ImportError::Ambiguous { place, files })
        }
        None => {
            let name = |model: &Gguf| label(model.stem).unwrap_or_else(|| model.files[0].to_owned());
            let mut available: Vec<_> = models.iter().map(name).collect();
            available.sort_unstable();
            available.dedup();
            Err(ImportError::NoSuchType { place, wanted: wanted.unwrap_or_default().to_owned(), available })
        }
    }
}

impl Gguf<'_> {
    /// Whether `name` is this model's file name, or its last words, such as `UD-Q4_K_XL`.
    fn is_called(&self, name: &str) -> bool {
        let (own, name) = (self.stem.to_lowercase(), stem(name).unwrap_or(name).to_lowercase());
        own.strip_suffix(&name).is_some_and(|rest| rest.is_empty() || rest.ends_with(['-', '.', '/']))
    }
}

const EXTENSION: &str = ".gguf";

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
    fn a_whole_file_and_its_shards_are_told_apart_by_name() {
        let names =
            ["m-q4_0.gguf", "m-q4_0-00001-of-00002.gguf", "m-q4_0-00002-of-00002.gguf"].map(String::from);
        let models = gguf_models(&names);
        let files = |wanted: &str| &choose(&models, Some(wanted), TO_RUN, "here").unwrap().files;
        assert_eq!(files(&names[0]), &names[..1]);
        assert_eq!(files(&names[2]), &names[1..]);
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
