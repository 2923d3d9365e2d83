//! Whole models: their logits against transformers, against pinned hashes and themselves, and when their files are wrong.

mod allocation;
mod cache_types;
mod context;
mod contract;
mod embedded;
mod embeddings;
mod experts;
mod families;
mod in_place;
mod keys;
mod loading;
mod recurrence;
mod reference;
mod same_bits;
mod sequences;
mod shapes;
mod state;
mod tensors;
