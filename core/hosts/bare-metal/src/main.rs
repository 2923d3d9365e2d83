//! Runs a tiny Llama from flash, and prints the SHA-256 of its logits. The host gives the same:
//!
//! ```sh
//! quernel logits model.gguf --ids 281,51,71,68,77,264,83,271 | sha256sum
//! ```
//!
//! `model.gguf` has random weights, and is what `quernel quantize tests/fixtures/models/llama model.gguf Q4_0`
//! writes. `QUERNEL_MODEL` and `QUERNEL_IDS` choose another Llama and other tokens: see `docs/firmware.md`.
#![no_std]
#![no_main]

mod forward;
mod model;
mod stack;

/// The model, the tokens, and the sizes of the static buffers, which the build script takes from them.
mod built {
    include!(concat!(env!("OUT_DIR"), "/built.rs"));
}

use semihosting::{eprintln, println, process};
use sha2::{Digest, Sha256};

use crate::built::{FILE, TOKENS};
use crate::forward::State;
use crate::model::{Error, Model};

#[cortex_m_rt::entry]
fn main() -> ! {
    // `entry` turns this into a `&mut State`, since it runs only once.
    static mut STATE: State = State::EMPTY;

    if let Err(error) = run(STATE) {
        eprintln!("error: {error}");
        process::exit(1);
    }
    println!("state:  {} bytes", size_of::<State>());
    println!("stack:  {} bytes", stack::deepest());
    process::exit(0)
}

fn run(state: &mut State) -> Result<(), Error> {
    let model = Model::parse(FILE)?;
    let mut hash = Sha256::new();
    for (position, token) in TOKENS.iter().copied().enumerate() {
        for logit in state.forward(&model, token, position)? {
            hash.update(logit.to_le_bytes());
        }
    }
    println!("logits: {:x}", hash.finalize());
    Ok(())
}
