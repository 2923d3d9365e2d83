//! The `quernel` command, run as a user runs it.
#![cfg(feature = "cli")]

mod conventions;
mod files;
mod measuring;
mod state;
mod support;
mod talking;
