//! Compiles the decoder in C.

fn main() {
    println!("cargo::rerun-if-changed=c");
    let mut build = cc::Build::new();
    // Add your own files and include folders here.
    build.file("c/decoder.c");
    // GCC has no coverage that libFuzzer reads. Without it, the coverage of quernel's decoders is the guide.
    if build.get_compiler().is_like_clang() {
        build.flag("-fsanitize-coverage=inline-8bit-counters,pc-table");
    }
    if std::env::var("CARGO_CFG_SANITIZE").is_ok_and(|list| list.contains("address")) {
        build.flag("-fsanitize=address");
    }
    build.compile("decoder");
}
