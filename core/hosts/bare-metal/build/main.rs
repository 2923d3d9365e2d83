//! Sizes the static buffers for the model and the tokens, and links with cortex-m-rt's script.

mod shape;

use std::path::{self, PathBuf};
use std::{env, fs};

use quernel_core::gguf::Gguf;

use crate::shape::Shape;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() {
    if let Err(error) = build() {
        println!("cargo::error={error}");
    }
}

fn build() -> Result {
    let path = path::absolute(setting("QUERNEL_MODEL", "model.gguf")?)?;
    println!("cargo::rerun-if-changed={}", path.display());
    let file = fs::read(&path).map_err(|error| format!("cannot read {path:?}: {error}"))?;
    let shape = Shape::read(Gguf::parse(&file)?)?;
    let tokens = tokens(&setting("QUERNEL_IDS", "281,51,71,68,77,264,83,271")?, shape.vocabulary)?;

    let Shape { layers, width, hidden, heads, kv_heads, head_size, vocabulary, rounded_bytes } = shape;
    let context = tokens.len();
    let source = format!(
        "pub static FILE: &[u8] = include_bytes!({path:?});
        pub static TOKENS: [usize; CONTEXT] = {tokens:?};
        pub const CONTEXT: usize = {context};
        pub const LAYERS: usize = {layers};
        pub const WIDTH: usize = {width};
        pub const HIDDEN: usize = {hidden};
        pub const HEADS: usize = {heads};
        pub const KV_HEADS: usize = {kv_heads};
        pub const HEAD_SIZE: usize = {head_size};
        pub const VOCABULARY: usize = {vocabulary};
        pub const ROUNDED_BYTES: usize = {rounded_bytes};"
    );
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("built.rs"), source)?;
    fs::write(out.join("memory.x"), memory_script(file.len(), &shape)?)?;
    println!("cargo::rustc-link-search={}", out.display());
    println!("cargo::rustc-link-arg=-Tlink.x");
    Ok(())
}

fn setting(name: &str, default: &str) -> Result<String> {
    println!("cargo::rerun-if-env-changed={name}");
    Ok(env::var_os(name)
        .unwrap_or(default.into())
        .into_string()
        .map_err(|_| format!("{name} is not UTF-8"))?)
}

fn tokens(ids: &str, vocabulary: usize) -> Result<Vec<usize>> {
    let token = |id: &str| {
        let token = id.trim().parse().ok().filter(|&token| token < vocabulary);
        Ok(token
            .ok_or(format!("{id:?} is not one of the model's {vocabulary} token ids; set QUERNEL_IDS"))?)
    };
    ids.split(',').map(token).collect()
}

/// The memories of the two boards in `.cargo/config.toml`. The linker refuses buffers that leave too little stack.
fn memory_script(file_bytes: usize, shape: &Shape) -> Result<String> {
    let (flash, ram) =
        if env::var("TARGET")?.starts_with("thumbv6m") { (256 << 10, 64 << 10) } else { (4 << 20, 4 << 20) };
    if file_bytes > flash {
        return Err(format!("the model has {file_bytes} bytes, but the board's flash only {flash}").into());
    }
    // Beside the kernels' frames, the stack holds a few copies of the model's descriptors.
    let stack = (12 << 10) + 768 * shape.layers + 8 * shape.head_size;
    Ok(format!(
        "MEMORY {{
            FLASH : ORIGIN = 0x00000000, LENGTH = {flash}
            RAM : ORIGIN = 0x20000000, LENGTH = {ram}
        }}
        ASSERT(_stack_end + {stack} <= _stack_start,
            \"the board's {ram} bytes of RAM do not hold this model's buffers and {stack} bytes of stack\");\n"
    ))
}
