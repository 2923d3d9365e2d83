# shellcheck shell=bash
# The Rust examples of the manual that are whole programs or functions.

check_docs() {
  sed -n '/^## A model inside another file/,/^## /p' docs/rust.md >"$out/library.md"
  for page in docs/kernels.md "$out/library.md"; do
    PATH=$host_path rustdoc --test "$page" --edition 2024 -L "$native/debug/deps" \
      --extern "quernel=$native/debug/libquernel.rlib" --extern "quernel_core=$native/debug/libquernel_core.rlib"
  done
}
