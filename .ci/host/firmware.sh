# shellcheck shell=bash
# The bare-metal examples, under QEMU.

# Installing QEMU would remove a newer qemu-utils, so its packages are only unpacked.
prepare_firmware() {
  local folder=$tools/qemu libraries
  if type qemu-system-arm &>/dev/null; then return; fi
  if ! [[ -x $folder/usr/bin/qemu-system-arm ]]; then
    as_root apt-get update -qq
    rm -rf "$folder.part" && mkdir -p "$folder.part" && pushd "$folder.part" >/dev/null
    apt-get -s install --no-install-recommends qemu-system-arm | awk '/^Inst/ { print $2 }' | xargs apt-get download -qq
    for package in *.deb; do dpkg -x "$package" . && rm "$package"; done
    popd >/dev/null && rm -rf "$folder" && mv "$folder.part" "$folder"
  fi
  libraries=lib/$(cc -print-multiarch)
  mkdir -p "$folder/wrapper"
  printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" "$@"\n' \
    "$folder/usr/$libraries:$folder/$libraries" "$folder/usr/bin/qemu-system-arm" >"$folder/wrapper/qemu-system-arm"
  chmod +x "$folder/wrapper/qemu-system-arm"
  PATH=$folder/wrapper:$PATH
}

check_firmware() {
  cd core/hosts/bare-metal
  local -x RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=core
  local targets=(thumbv7em-none-eabihf thumbv6m-none-eabi) target ids expected report
  cargo build -q --locked --release "${targets[@]/#/--target=}"
  lint_rust --release
  for target in "${targets[@]}"; do
    timeout 120 cargo run -q --locked --release --target "$target" </dev/null >"$out/$target.txt"
  done
  unset RUSTC_BOOTSTRAP CARGO_UNSTABLE_BUILD_STD
  ids=$(sed -n 's/^const TOKENS.*= \[\(.*\)\];$/\1/p' src/main.rs | tr -d ' ')
  expected=$("$QUERNEL" logits model.gguf --ids "$ids" | sha256sum | cut -d' ' -f1)
  for target in "${targets[@]}"; do
    report=$(<"$out/$target.txt")
    printf '%s\n%s\n' "$target" "$report"
    grep -qx "logits: $expected" <<<"$report" || fail "the host's hash is $expected"
    (($(awk '/^stack:/ { print $2 }' <<<"$report") <= 12288)) || fail "the stack is deeper than documented"
  done
}
