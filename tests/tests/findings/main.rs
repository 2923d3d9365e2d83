//! Inputs that once caused a panic, a wrong result, or a use of time or memory beyond the stated limits.
//! `docs/fuzzing.md` says how a finding becomes a test here.

mod models;
mod templates;
