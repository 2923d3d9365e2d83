//! The ways of naming a model on the hub: ids, `hf://`, and addresses from a browser.
//!
//! An address only says which model is meant. Requests always go to the endpoint of the settings.

use percent_encoding::percent_decode_str;
use quernel_base::printable::is_unprintable;

use super::{HubError, MAIN};
use crate::hub_names::{HUB_HOSTS, is_hub_name};

/// The first parts of addresses that are not a model's.
const OTHER_PAGES: [&str; 7] = ["datasets", "spaces", "collections", "buckets", "kernels", "papers", "docs"];
/// The pages that go on with a revision and a path.
const FILE_PAGES: [&str; 5] = ["tree", "blob", "resolve", "raw", "commit"];
const NO_MODEL: &str = "is not the address of a model";

#[derive(Debug, PartialEq)]
pub(crate) struct Address {
    /// `owner/name`, safe in a path and in a URL.
    pub repo: String,
    pub revision: Option<String>,
    /// A file or a folder in the repository.
    pub path: Option<String>,
    /// What followed the colon.
    pub wanted: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// `owner/repo@revision`
    Id,
    /// `hf://owner/repo@revision/path`
    Uri,
    /// `https://host/owner/repo/blob/revision/path`
    Page,
}

impl Address {
    /// Besides Hugging Face's own, the pages of `endpoint` are taken.
    pub fn parse(text: &str, endpoint: &str) -> Result<Self, HubError> {
        let refuse = |address: &str, reason| HubError::Address { address: address.to_owned(), reason };
        let bare = without_scheme(text);
        let mut hosts = HUB_HOSTS.into_iter().chain([without_scheme(endpoint).trim_end_matches('/')]);
        let on_hub = hosts.find_map(|host| strip_prefix(bare, host)?.strip_prefix('/'));
        let (form, rest) = match (strip_prefix(text, "hf://"), on_hub) {
            (Some(rest), _) => (Form::Uri, rest),
            (_, Some(rest)) => (Form::Page, rest),
            _ if bare == text => (Form::Id, text),
            _ => {
                // The rest may hold a password or a signature.
                let host = bare.split(['/', '?']).next().and_then(|host| host.rsplit('@').next());
                let reason =
                    "is not the hub, so download the file yourself, or set HF_ENDPOINT if it is a mirror";
                return Err(refuse(host.unwrap_or_default(), reason));
            }
        };
        Self::read(rest, form).map_err(|reason| refuse(text, reason))
    }

    pub fn revision(&self) -> &str {
        self.revision.as_deref().unwrap_or(MAIN)
    }

    fn read(text: &str, form: Form) -> Result<Self, &'static str> {
        let (text, query) = match form {
            Form::Page => split(split(text, '#').0, '?'),
            _ => (text, None),
        };
        let (text, wanted) = split(text, ':');
        let mut parts: Vec<_> = text.trim_end_matches('/').split('/').collect();
        match parts[..] {
            ["models", owner, _, ..] if form == Form::Uri && !owner.contains('@') => _ = parts.remove(0),
            [kind, _, _, ..] if form != Form::Id && OTHER_PAGES.contains(&kind) => return Err(NO_MODEL),
            _ => {}
        }
        let [owner, name, ref rest @ ..] = parts[..] else { return Err(NO_MODEL) };
        let (name, first) = split(name, '@');
        if !is_hub_name(owner) || !is_hub_name(name) {
            return Err(NO_MODEL);
        }
        let (revision, path) = match (form, first, rest) {
            (Form::Uri, Some(first), _) => revision_and_path(first, rest),
            (Form::Uri, None, _) | (_, None, []) => (None, rest),
            // Where no path can follow, all the rest is the revision.
            (_, Some(first), _) => (Some([&[first], rest].concat().join("/")), &[][..]),
            (Form::Page, None, [page, first, rest @ ..]) if FILE_PAGES.contains(page) => {
                revision_and_path(first, rest)
            }
            _ => return Err(NO_MODEL),
        };
        let revision = revision.as_deref().map(decoded);
        if !revision.as_deref().is_none_or(is_revision) {
            return Err("has a revision that no branch, tag or commit can have");
        }
        // This is how a model's page shows one of its files.
        let shown =
            query.and_then(|query| query.split('&').find_map(|pair| pair.strip_prefix("show_file_info=")));
        let path = match shown {
            Some(file) => decoded(&file.replace('+', " ")),
            None => decoded(&path.join("/")),
        };
        Ok(Self {
            repo: format!("{owner}/{name}"),
            revision,
            path: Some(path).filter(|path| !path.is_empty()),
            wanted: wanted.map(|wanted| wanted.trim_end_matches('/').to_owned()),
        })
    }
}

/// Before a path, a revision has its slashes escaped, unless it is one of those that the hub makes.
fn revision_and_path<'a>(first: &str, rest: &'a [&'a str]) -> (Option<String>, &'a [&'a str]) {
    match rest {
        [kind @ ("pr" | "convert"), name, path @ ..] if first == "refs" => {
            (Some(format!("refs/{kind}/{name}")), path)
        }
        path => (Some(first.to_owned()), path),
    }
}

fn is_revision(name: &str) -> bool {
    name.split('/').all(|part| !part.is_empty() && !part.starts_with('.'))
        && !name.contains(|c| is_unprintable(c) || " ~^:?*[\\".contains(c))
}

fn split(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn without_scheme(url: &str) -> &str {
    ["https://", "http://"].iter().find_map(|scheme| strip_prefix(url, scheme)).unwrap_or(url)
}

/// In any letter case.
fn strip_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Address, HubError> {
        Address::parse(text, "http://mirror.test:8080/hub/")
    }

    #[test]
    fn every_form_gives_its_revision_path_and_type() {
        for (text, expected) in [
            ("a/b", ["", "", ""]),
            ("a/b:x@y.gguf", ["", "", "x@y.gguf"]),
            ("a/b@v1.0:q8_0", ["v1.0", "", "q8_0"]),
            ("a/b@refs/pr/3", ["refs/pr/3", "", ""]),
            ("hf.co/a/b@fix/rope:Q8_0/m.gguf", ["fix/rope", "", "Q8_0/m.gguf"]),
            ("hf://a/b:F16", ["", "", "F16"]),
            ("hf://a/b/m.gguf", ["", "m.gguf", ""]),
            ("hf://models/a/b@refs/pr/3/x/m.gguf", ["refs/pr/3", "x/m.gguf", ""]),
            ("hf://a/b@fix%2Frope/m.gguf", ["fix/rope", "m.gguf", ""]),
            ("https://huggingface.co/a/b/", ["", "", ""]),
            ("HTTPS://www.HuggingFace.co/a/b?library=x:y#use", ["", "", ""]),
            ("https://hf.co/a/b?show_file_info=x%2Fm+2.gguf", ["", "x/m 2.gguf", ""]),
            ("huggingface.co/a/b/tree/main/Q8_0", ["main", "Q8_0", ""]),
            ("https://huggingface.co/a/b/tree/v2:Q4_0", ["v2", "", "Q4_0"]),
            ("https://huggingface.co/a/b/blob/refs%2Fpr%2F3/m%202.gguf", ["refs/pr/3", "m 2.gguf", ""]),
            ("https://huggingface.co/a/b/resolve/c0ffee/m.gguf?download=true", ["c0ffee", "m.gguf", ""]),
            ("http://mirror.test:8080/hub/a/b/resolve/main/m.gguf", ["main", "m.gguf", ""]),
        ] {
            let Address { repo, revision, path, wanted } = parse(text).unwrap();
            assert_eq!(repo, "a/b", "{text}");
            assert_eq!([revision, path, wanted].map(Option::unwrap_or_default), expected, "{text}");
        }
        assert_eq!(parse("hf.co/models/x.gguf").unwrap().repo, "models/x.gguf");
    }

    #[test]
    fn what_is_not_a_model_on_the_hub_is_refused() {
        for (text, phrase) in [
            ("https://other.test/a/b", "`other.test` is not the hub"),
            ("https://huggingface.co.other.test/a/b", "`huggingface.co.other.test` is not"),
            ("https://huggingface.co:secret@other.test/a/b", "`other.test` is not the hub"),
            ("http://mirror.test:8081/hub/a/b", "is not the hub"),
            ("https://huggingface.co/datasets/a/b", NO_MODEL),
            ("hf://spaces/a/b", NO_MODEL),
            ("https://huggingface.co/a", NO_MODEL),
            ("https://huggingface.co/a/b/discussions/1", NO_MODEL),
            ("hf://a/..", NO_MODEL),
            ("hf://", NO_MODEL),
            ("a/b@", "revision"),
            ("a/b@../../x", "revision"),
            ("hf.co/a/b/tree/%2e%2e", "revision"),
        ] {
            let message = parse(text).unwrap_err().to_string();
            assert!(message.contains(phrase), "{text}: {message}");
        }
    }
}
