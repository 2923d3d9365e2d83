# shellcheck shell=bash
# The library under WASI, in node. The toolchain has no std for it, so that is built, over Debian's libc.

prepare_wasi() {
  install_packages wasi-libc
}

check_wasi() {
  local libc=/usr/lib/wasm32-wasi
  local -x QUERNEL_FORMATS=$formats RUSTC_BOOTSTRAP=1
  local -x RUSTFLAGS="-Ctarget-feature=+simd128 -Clink-self-contained=no -L$libc -Clink-arg=$libc/crt1-command.o"
  cargo build -q --locked --example generate --no-default-features --target wasm32-wasip1 -Zbuild-std=std,panic_abort
  same_text WASI "$(node --no-warnings tests/platforms/wasi.mjs "$CARGO_TARGET_DIR/wasm32-wasip1/debug/examples/generate.wasm" \
    "$MODEL" "$PROMPT" "$SEED" "$MAX_TOKENS")"
}
