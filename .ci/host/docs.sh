# shellcheck shell=bash
# The manual: its links, and its Rust examples, which run on the tiny model.

docs_to_run=(embeddings files rust server tokenizers-and-templates)
# These need the hub, and a model that calls tools.
docs_to_compile=(models json-and-tools)

# A page's examples follow on from each other, so each opens a scope within the one before.
page_as_function() {
  echo "fn ${1//-/_}() -> Result<(), Box<dyn std::error::Error>> {"
  awk '/^```rust$/ { print "{ // " FILENAME ":" FNR; depth++; inside = 1; next }
       /^```/ { inside = 0 }
       inside { print }
       END { if (!depth) exit 1; while (depth--) print "}" }' "docs/$1.md" || fail "docs/$1.md has no Rust example"
  echo "Ok(()) }"
}

prepare_docs() {
  build_native
}

check_docs() {
  local -x PATH=$host_path
  local folder=$out/docs options=(--edition 2024 -L "$native/debug/deps") crate page
  python3 tests/scripts/check_links.py
  for crate in quernel quernel_{core,engine,server,text}; do options+=(--extern "$crate=$native/debug/lib$crate.rlib"); done
  rustdoc --test docs/kernels.md "${options[@]}"

  mkdir -p "$folder"
  {
    for page in "${docs_to_run[@]}" "${docs_to_compile[@]}"; do page_as_function "$page"; done
    echo "fn main() { $(printf '%s().unwrap(); ' "${docs_to_run[@]//-/_}")}"
  } >"$folder/examples.rs"
  cd "$folder"
  ln -sf "$root/tests/fixtures/state/lfm2.gguf" model.gguf
  ln -sf model.gguf small.gguf
  rustc examples.rs "${options[@]}" -Cstrip=debuginfo -Dwarnings -Adead_code -Aunused_variables
  ./examples >output
}
