//! The choices that are made at build time, through the environment.

use std::env::{self, VarError};
use std::path::PathBuf;
use std::str::FromStr;

use crate::Result;

const TINY_MODEL: &str = "../../tests/fixtures/state/lfm2.gguf";

pub struct Settings {
    pub model: PathBuf,
    pub prompt: String,
    /// Whether the prompt is continued as plain text, without the chat template.
    pub is_raw: bool,
    pub seed: u64,
    pub max_tokens: usize,
    /// The bytes of RAM that the firmware may take.
    pub ram: Option<u64>,
    /// The bytes of heap, in place of those that the model needs.
    pub heap: Option<u64>,
}

impl Settings {
    pub fn from_environment() -> Result<Self> {
        let settings = Self {
            model: read("QUERNEL_MODEL", "a path", parse)?.unwrap_or(TINY_MODEL.into()),
            prompt: read("QUERNEL_PROMPT", "text", parse)?.unwrap_or("Why is the sky blue?".into()),
            is_raw: read("QUERNEL_RAW", "0 or 1", parse_switch)?.unwrap_or(false),
            seed: read("QUERNEL_SEED", "a whole number", parse)?.unwrap_or(0),
            max_tokens: read("QUERNEL_MAX_TOKENS", "a whole number", parse)?.unwrap_or(64),
            ram: read("QUERNEL_RAM", SIZE, parse_size)?,
            heap: read("QUERNEL_HEAP", SIZE, parse_size)?,
        };
        if !settings.is_raw && settings.prompt.trim().is_empty() {
            return Err("QUERNEL_PROMPT is empty".into());
        }
        Ok(settings)
    }
}

fn read<T>(name: &str, expected: &str, parse: fn(&str) -> Option<T>) -> Result<Option<T>> {
    println!("cargo::rerun-if-env-changed={name}");
    match env::var(name) {
        Ok(text) => Ok(Some(parse(&text).ok_or(format!("{name} is {text:?}, but must be {expected}"))?)),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => Err(format!("{name} is not UTF-8").into()),
    }
}

fn parse<T: FromStr>(text: &str) -> Option<T> {
    text.parse().ok()
}

fn parse_switch(text: &str) -> Option<bool> {
    matches!(text, "0" | "1").then_some(text == "1")
}

const SIZE: &str = "a size from 1K to under 4096M, such as 200000, 520K or 8M";

/// As in a linker script, K is 1024.
fn parse_size(text: &str) -> Option<u64> {
    let with_unit = |suffix, unit| Some((text.strip_suffix(suffix)?, unit));
    let (digits, unit) = with_unit('K', 1 << 10).or(with_unit('M', 1 << 20)).unwrap_or((text, 1));
    parse::<u32>(digits)?.checked_mul(unit).filter(|&bytes| bytes >= 1 << 10).map(u64::from)
}
