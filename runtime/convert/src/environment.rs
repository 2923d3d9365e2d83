//! The environment variables that the cache and the hub both read.

use std::ffi::OsString;
use std::path::PathBuf;

/// An environment variable that is set and not empty.
pub(crate) fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// A variable that holds a path. Hugging Face's tools expand a `~` or a `$NAME` that the shell left in it.
pub(crate) fn path_variable(name: &str) -> Option<PathBuf> {
    let value = variable(name)?;
    let path = PathBuf::from(value.to_str().map(|text| expanded(text, variable)).unwrap_or(value));
    match path.strip_prefix("~") {
        Ok(rest) => Some(std::env::home_dir()?.join(rest)),
        Err(_) => Some(path),
    }
}

pub(crate) fn hugging_face_home() -> Option<PathBuf> {
    let caches = || path_variable("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    path_variable("HF_HOME").or_else(|| Some(caches()?.join("huggingface")))
}

/// Replaces each `$NAME` and `${NAME}` that has a value.
fn expanded(text: &str, value_of: impl Fn(&str) -> Option<OsString>) -> OsString {
    let mut pieces = text.split('$');
    let mut result = OsString::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
        let braced = piece.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        let (name, rest) = braced.unwrap_or(piece.split_at(end));
        result.extend(match value_of(name) {
            Some(value) => [value, rest.into()],
            None => ["$".into(), piece.into()],
        });
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_variables_that_are_set_are_expanded() {
        let expand = |text| expanded(text, |name| (name == "DATA").then(|| "/d".into()));
        assert_eq!(expand("$DATA/a/${DATA}b"), "/d/a//db");
        assert_eq!(expand("$DATAb/${X}/${DATA/$"), "$DATAb/${X}/${DATA/$");
    }
}
