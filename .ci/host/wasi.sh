# shellcheck shell=bash
# The library under WASI, in node. The toolchain has no std for it, so that is built, over Debian's libc.

wasi=$tools/wasi

# Debian 12's is too old for Rust's std, so Debian 13's is fetched and only unpacked.
prepare_wasi() (
  if [[ -d $wasi/usr ]]; then return; fi
  mkdir -p "$wasi/lists/partial" && cd "$wasi"
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' | awk '/\/debian\/ [a-z]+$/ && !n++ { print $1 }')
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >sources.list
  local apt=(apt-get -qq -o Dir::Etc::SourceList="$wasi/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o Dir::State::Lists="$wasi/lists" -o Dir::Cache="$wasi")
  "${apt[@]}" update
  "${apt[@]}" download wasi-libc
  dpkg -x wasi-libc_*.deb .
)

check_wasi() {
  local libc=$wasi/usr/lib/wasm32-wasi program=$CARGO_TARGET_DIR/wasm32-wasip1/debug/examples/generate.wasm
  local -x QUERNEL_FORMATS=$formats RUSTC_BOOTSTRAP=1 RUSTFLAGS=-Ctarget-feature=+simd128
  cargo rustc -q --locked -p quernel --example generate --no-default-features --target wasm32-wasip1 -Zbuild-std=std,panic_abort -- \
    -Clink-self-contained=no -L"$libc" -Clink-arg="$libc/crt1-command.o" -lwasi-emulated-pthread
  same_text WASI "$(node --no-warnings tests/platforms/wasi.mjs "$program" "$MODEL" "$PROMPT" "$SEED" "$MAX_TOKENS")"
}
