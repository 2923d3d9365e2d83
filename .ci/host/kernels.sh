# shellcheck shell=bash
# The kernels' library, from C and as a WebAssembly module.
# Optimising every format takes minutes, so C gets a few of different kinds. `C_FORMATS= .ci/hosts kernels` gives it all.

check_kernels() {
  cd core/capi
  lint_rust --all-features --target={host-tuple,wasm32-unknown-unknown,aarch64-unknown-linux-gnu}
  check_header include/quernel.h
  kernels_from_c
  cargo -q --locked wasm --no-default-features --features q4_k,q6_k,q8_0
  node --test tests/wasm.test.mjs
}

kernels_from_c() {
  local formats=${C_FORMATS-F32,F16,Q8_0,Q4_K,Q6_K,IQ2_S,CQ} fixtures=("$root"/tests/fixtures/formats/*.bin)
  if [[ -n $formats ]]; then mapfile -t fixtures < <(printf '%s\n' "${fixtures[@]}" | grep -E "/(${formats//,/|})\.bin$"); fi
  QUERNEL_FORMATS=$formats cargo build -q --locked --release
  examples c docs/kernels.md >"$out/example.c"
  for source in "$out/example.c" tests/{kernels,cq,stack}.c; do
    cc -std=c11 -O1 -Wall -Wextra -Wpedantic -Werror -Iinclude "$source" "$CARGO_TARGET_DIR/release/libquernel.a" \
      -lm -pthread -Wl,-z,now -o "$out/$(basename "$source" .c)"
  done
  "$out/example"
  "$out/kernels" "${fixtures[@]}"
  if [[ -z $formats || ,$formats, == *,CQ,* ]]; then
    "$out/cq" "$root"/tests/fixtures/cq/version-1.{gguf,f32}
    "$out/stack" "$root/tests/fixtures/cq/version-1.gguf"
  else
    "$out/stack"
  fi
}
