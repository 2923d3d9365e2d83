//! Generating text with the tiny model of each architecture.

mod allocation;
mod draft_models;
mod drafting;
mod hybrids;
mod prompts;
mod quirks;
mod sessions;
mod sharing;
mod speculation;
mod steering;
mod stopping;
mod support;
