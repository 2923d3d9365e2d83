//! Getting a model: checkpoints, folders, the cache, and a mock hub on loopback.

mod caches;
mod convert;
mod embedders;
mod families;
mod folders;
mod hub;
mod mock;
mod refusals;
mod revision;
mod support;
mod tokenizers;
