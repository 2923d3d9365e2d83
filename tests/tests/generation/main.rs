//! Generating text with the tiny model of each architecture.

mod allocation;
mod drafting;
mod prompts;
mod quirks;
mod sharing;
mod stopping;
mod support;
