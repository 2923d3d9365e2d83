//! Sets a `cfg` for each format whose kernels are to be compiled: those in `QUERNEL_FORMATS`, or else all.

#[path = "src/format/list.rs"]
mod list;

use std::env;

macro_rules! names {
    ($($kind:ident $family:ident: $($name:ident),*;)*) => {
        &[$($(stringify!($name),)*)* "CQ"]
    };
}

/// CQ1 to CQ4 share their kernels, and so a name.
const FORMATS: &[&str] = list::with_formats!(names);

fn main() {
    println!("cargo::rerun-if-env-changed=QUERNEL_FORMATS");
    println!("cargo::rustc-check-cfg=cfg(unoptimized, {})", FORMATS.join(", "));
    if env::var("OPT_LEVEL").is_ok_and(|level| level == "0") {
        println!("cargo::rustc-cfg=unoptimized");
    }

    let list = env::var_os("QUERNEL_FORMATS").unwrap_or_default().to_string_lossy().into_owned();
    let names: Vec<_> = list.split(',').map(str::trim).filter(|name| !name.is_empty()).collect();
    for name in if names.is_empty() { FORMATS } else { &names } {
        match FORMATS.iter().find(|format| format.eq_ignore_ascii_case(name)) {
            Some(format) => println!("cargo::rustc-cfg={format}"),
            None => println!(
                "cargo::error=QUERNEL_FORMATS names the unknown format {name:?}; the formats are {}",
                FORMATS.join(", ")
            ),
        }
    }
}
