# shellcheck shell=bash
# Whole models from C, installed as a user would: shared, and static beside the kernels' library.

prepare_c() {
  install_packages pkgconf
}

check_c() {
  local prefix=$out/c options="{\"seed\": $SEED, \"max_tokens\": $MAX_TOKENS}" strays
  local cc=(cc -std=c11 -O1 -g -Wall -Wextra -Wpedantic -Werror)
  local -x PKG_CONFIG_PATH=$prefix/lib/pkgconfig
  rm -rf "$prefix"
  # The whole workspace is built already.
  PATH=$host_path CARGO_TARGET_DIR=$native runtime/c/install "$prefix" -q --workspace
  has_licences "$prefix/share/licenses/quernel"
  (cd runtime/c && check_header include/quernel_model.h)
  c++ -fsyntax-only -Wall -Werror -x c++ "$prefix/include/quernel_model.h"
  strays=$({ nm -D --defined-only -j "$prefix"/lib/*.so && nm -g --defined-only -j "$prefix"/lib/*.a; } | sed '/^quernel_/d; /^$/d')
  [[ -z $strays ]] || fail "these symbols lack the prefix: $strays"

  # shellcheck disable=SC2046
  "${cc[@]}" runtime/c/example.c $(pkg-config --cflags --libs quernel-model) -Wl,-rpath,"$prefix/lib" -o "$prefix/example"
  same_text "C, shared" "$("$prefix/example" "$MODEL" "$PROMPT" "$options")"

  (cd core/capi && QUERNEL_FORMATS=q8_0 cargo build -q --locked --release)
  rm "$prefix"/lib/*.so*
  # shellcheck disable=SC2046
  "${cc[@]}" -fsanitize=address,undefined -fno-sanitize-recover=all runtime/c/tests/model.c -Icore/capi/include \
    $(pkg-config --cflags --libs --static quernel-model) "$CARGO_TARGET_DIR/release/libquernel.a" -o "$prefix/model"
  "$prefix/model" "$MODEL" "$PROMPT" "$SEED" "$MAX_TOKENS" "$prefix"
  same_text "C, static" "$(<"$prefix/text")"
  python3 runtime/c/tests/compare.py "$prefix"
}
