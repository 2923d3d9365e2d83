//! The `quernel` command, run as a user runs it.
#![cfg(feature = "cli")]

mod cache;
mod cache_types;
mod chatting;
mod conventions;
mod drafting;
mod files;
mod measuring;
mod overrides;
mod prepacking;
mod prompts;
mod schemas;
#[cfg(unix)]
mod serving;
mod state;
mod support;
mod talking;
#[cfg(target_os = "linux")]
mod terminal;
mod unfinished;
mod vectors;
