# shellcheck shell=bash
# The Rust examples of the manual.

check_docs() {
  PATH=$host_path rustdoc --test docs/embedding.md --edition 2024 -L "$native/debug/deps" \
    --extern "quernel=$native/debug/libquernel.rlib" --extern "quernel_core=$native/debug/libquernel_core.rlib"
}
