//! Whole models: their logits against transformers, against themselves, and when their files are wrong.

mod allocation;
mod context;
mod embedded;
mod loading;
mod reference;
mod same_bits;
