//! Sets a `cfg` for each format whose kernels are to be compiled: those in `QUERNEL_FORMATS`, or else all.
//! Sets `no_formats` if that list is `none`, and `sme2` where that level is compiled.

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
    println!("cargo::rustc-check-cfg=cfg(unoptimized, no_formats, sme2, {})", FORMATS.join(", "));
    if env::var("OPT_LEVEL").is_ok_and(|level| level == "0") {
        println!("cargo::rustc-cfg=unoptimized");
    }
    // Only an operating system can enable the matrix unit, so other targets are spared its code.
    let target = |key| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    if target("ARCH") == "aarch64"
        && target("FEATURE").split(',').any(|feature| feature == "neon")
        && ["linux", "android", "macos"].contains(&target("OS").as_str())
    {
        println!("cargo::rustc-cfg=sme2");
    }

    let list = env::var_os("QUERNEL_FORMATS").unwrap_or_default().to_string_lossy().into_owned();
    let names: Vec<_> = list.split(',').map(str::trim).filter(|name| !name.is_empty()).collect();
    if matches!(names[..], [name] if name.eq_ignore_ascii_case("none")) {
        println!("cargo::rustc-cfg=no_formats");
        return;
    }
    for name in if names.is_empty() { FORMATS } else { &names } {
        match FORMATS.iter().find(|format| format.eq_ignore_ascii_case(name)) {
            Some(format) => println!("cargo::rustc-cfg={format}"),
            None => println!(
                "cargo::error=QUERNEL_FORMATS names the unknown format {name:?}; the formats are {}, or \"none\" alone",
                FORMATS.join(", ")
            ),
        }
    }
}
