# shellcheck shell=bash
# The bare-metal examples, under QEMU.

# Installing QEMU would remove a newer qemu-utils, so its packages are only unpacked.
prepare_firmware() {
  local folder=$tools/qemu emulators=(qemu-system-arm qemu-system-riscv32) emulator libraries
  if type "${emulators[@]}" &>/dev/null; then return; fi
  if ! [[ -x $folder/usr/bin/qemu-system-riscv32 ]]; then
    as_root apt-get update -qq
    rm -rf "$folder.part" && mkdir -p "$folder.part" && pushd "$folder.part" >/dev/null
    apt-get -s install --reinstall --no-install-recommends "${emulators[@]}" | awk '/^Inst/ { print $2 }' |
      xargs apt-get download -qq
    for package in *.deb; do dpkg -x "$package" . && rm "$package"; done
    popd >/dev/null && rm -rf "$folder" && mv "$folder.part" "$folder"
  fi
  libraries=lib/$(cc -print-multiarch)
  mkdir -p "$folder/wrapper"
  for emulator in "${emulators[@]}"; do
    printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" "$@"\n' \
      "$folder/usr/$libraries:$folder/$libraries" "$folder/usr/bin/$emulator" >"$folder/wrapper/$emulator"
    chmod +x "$folder/wrapper/$emulator"
  done
  PATH=$folder/wrapper:$PATH
}

check_firmware() {
  local -x RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=core,alloc
  (cd core/hosts/bare-metal && without_allocator)
  (cd runtime/firmware && with_allocator)
}

# on_board TARGET: builds the package in this folder, and runs it under QEMU.
on_board() {
  cargo build -q --locked --release --target "$1" || return
  timeout 3600 cargo run -q --locked --release --target "$1" </dev/null
}

# refuses MESSAGE COMMAND...
refuses() {
  local said
  if said=$("${@:2}" 2>&1); then fail "it should have failed with: $1"; fi
  [[ $said == *"$1"* ]] || fail "it should have failed with \"$1\", and not with: $said"
}

# same_logits TARGET MODEL IDS
same_logits() {
  local report expected
  report=$(QUERNEL_MODEL=$2 QUERNEL_IDS=$3 on_board "$1")
  expected=$("$QUERNEL" logits "$2" --ids "$3" | sha256sum | cut -d' ' -f1)
  printf '%s\n%s\n' "$1, ${2##*/}" "$report"
  grep -qx "logits: $expected" <<<"$report" || fail "the host's hash is $expected"
  (($(awk '/^stack:/ { print $2 }' <<<"$report") <= 12288)) || fail "the stack is deeper than documented"
}

without_allocator() {
  local -x QUERNEL_FORMATS=f32,q4_0,q8_0
  local m4=thumbv7em-none-eabihf ids=281,51,71,68,77,264,83,271
  same_logits $m4 model.gguf $ids
  same_logits thumbv6m-none-eabi model.gguf $ids
  # More tokens than one piece of the cache holds.
  python3 other_llama.py "$out/other-llama.gguf"
  same_logits $m4 "$out/other-llama.gguf" "$(seq -s, 131)"
  QUERNEL_MODEL=$root/tests/fixtures/state/lfm2.gguf refuses "has only llama" on_board $m4
  QUERNEL_IDS=285 refuses "285 token ids" on_board $m4
  lint_rust --release
}

with_allocator() {
  local -x QUERNEL_FORMATS=$formats QUERNEL_MODEL=$MODEL QUERNEL_PROMPT=$PROMPT QUERNEL_SEED=$SEED
  local -x QUERNEL_MAX_TOKENS=$MAX_TOKENS
  local targets=(thumbv7em-none-eabihf riscv32imc-unknown-none-elf) target text used stated
  for target in "${targets[@]}"; do
    text=$(on_board "$target" 2>"$out/$target.txt") || fail "$(<"$out/$target.txt")"
    same_text "$target" "$text"
    cat "$out/$target.txt"
    # The heap is just as large as stated, so it was enough.
    read -r used stated < <(awk '/^heap:/ { print $2, $4 }' "$out/$target.txt")
    ((stated < 2 * used)) || fail "the stated heap is far too large"
    awk '/^stack:/ { exit $2 > $4 * 0.9 }' "$out/$target.txt" || fail "the stack is nearly full"
    lint_rust --release --target "$target"
  done
  QUERNEL_RAM=$stated refuses "bytes of RAM, but has $stated" on_board "$target"
  QUERNEL_HEAP=$((used / 2)) refuses "error: out of memory" on_board "$target"
  QUERNEL_MODEL=$root/tests/fixtures/formats/Q8_0.bin refuses "GGUF" on_board "$target"
}
