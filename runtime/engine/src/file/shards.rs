//! Models that are split into files named like `model-00002-of-00003.gguf`.
//!
//! The first shard holds the metadata. Each has its number and the totals of shards and tensors.

use std::io;
use std::path::{Path, PathBuf};

use quernel_base::error::FileError;
use quernel_base::keys::TypedKeys;
use quernel_base::prelude::*;
use quernel_base::printable::quoted;

use super::{Bytes, ModelFile, SHARD_KEYS};

const INDEX: &str = SHARD_KEYS[0];
const COUNT: &str = SHARD_KEYS[1];
const TENSORS: &str = SHARD_KEYS[2];

/// The whole model of which `opened` may be a shard.
pub(super) fn gather(opened: ModelFile, path: &Path) -> Result<ModelFile, FileError> {
    let Some(count) = opened.shard_count()? else { return Ok(opened) };
    let names = Names::find(path).ok_or_else(|| FileError::LoneShard { path: Some(path.into()), count })?;

    let (mut whole, declared) = names.open(0)?;
    for index in 1..names.count {
        let (shard, its_total) = names.open(index)?;
        if its_total != declared {
            let reason = format!("its model has {its_total} tensors, and the first shard's has {declared}");
            return Err(names.foreign(index, reason));
        }
        let repeats = |name: String| format!("an earlier one also has the tensor {}", quoted(&name));
        whole.append(shard).map_err(|name| names.foreign(index, repeats(name)))?;
    }
    let found = whole.tensors().len() + whole.unknown_tensors().count();
    if found != declared {
        let reason =
            format!("with it they hold {found} tensors of {declared} (an earlier one may be at fault)");
        return Err(names.foreign(names.count - 1, reason));
    }
    Ok(whole)
}

/// The names of a set of shards.
struct Names {
    sibling: PathBuf,
    prefix: String,
    count: usize,
    /// The extension, in whatever letter case it has.
    suffix: String,
}

impl Names {
    /// Follows links one at a time, because a Hugging Face cache has the names on its links, while a link
    /// that a user made may have any name.
    fn find(path: &Path) -> Option<Self> {
        const MOST_LINKS: usize = 40;
        let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
        std::iter::successors(Some(path.into()), follow).take(MOST_LINKS).find_map(|path| Self::parse(&path))
    }

    fn parse(path: &Path) -> Option<Self> {
        let five_digits = |text: &str| text.len() == 5 && text.bytes().all(|byte| byte.is_ascii_digit());
        let (before, after) = path.file_name()?.to_str()?.rsplit_once("-of-")?;
        let (prefix, number) = before.rsplit_once('-')?;
        let (count, suffix) = after.split_at_checked(5)?;
        if !five_digits(number) || !five_digits(count) {
            return None;
        }
        let count = count.parse().ok().filter(|&count| count > 0)?;
        Some(Self { sibling: path.into(), prefix: prefix.into(), count, suffix: suffix.into() })
    }

    fn path(&self, index: usize) -> PathBuf {
        let Self { sibling, prefix, count, suffix } = self;
        sibling.with_file_name(format!("{prefix}-{:05}-of-{count:05}{suffix}", index + 1))
    }

    /// Opens a shard, and checks that it is the one that its name says. Also returns the total of tensors
    /// that it declares.
    fn open(&self, index: usize) -> Result<(ModelFile, usize), FileError> {
        let path = self.path(index);
        let shard = Bytes::open(&path).and_then(|bytes| ModelFile::parse(bytes, Some(path.clone())));
        let shard = shard.map_err(|error| match error {
            FileError::Read { error, .. } if error.kind() == io::ErrorKind::NotFound => {
                FileError::MissingShard { path, number: index + 1, count: self.count }
            }
            other => other,
        })?;
        let read = |key| {
            let lacks = || self.foreign(index, format!("it is not a shard, since it has no valid {key}"));
            shard.required::<usize>(key).map_err(|_| lacks())
        };
        let (its_index, its_count, tensors) = (read(INDEX)?, read(COUNT)?, read(TENSORS)?);
        if (its_index, its_count) != (index, self.count) {
            return Err(
                self.foreign(index, format!("it is shard {} of {its_count}", its_index.saturating_add(1)))
            );
        }
        Ok((shard, tensors))
    }

    fn foreign(&self, index: usize, reason: String) -> FileError {
        FileError::ForeignShard { path: self.path(index), reason }
    }
}
