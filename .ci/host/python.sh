# shellcheck shell=bash
# The wheel, built from the source distribution and installed in an empty environment.

check_python() {
  local folder=$out/python
  local -x QUERNEL_FORMATS=$formats MATURIN_PEP517_ARGS="--profile dev"
  rm -rf "$folder"
  python3 -m venv "$folder/env"
  PATH=$folder/env/bin:$PATH
  cd "$folder"
  pip install -q 'maturin==1.17.*'
  (cd "$root/runtime/python" && maturin sdist -o "$folder") &>sdist.log || fail "$(<sdist.log)"
  # With the archive's own times, which are fixed, Cargo would take an earlier build for this one.
  mkdir sdist && tar -xzf quernel-*.tar.gz --touch --strip-components=1 -C sdist
  has_licences sdist
  pip wheel -q --no-deps --no-build-isolation ./sdist
  pip install -q --no-compile ./quernel-*-abi3-*.whl 'numpy==2.2.*' 'pytest==9.*' 'mypy==1.18.*'
  has_licences env/lib/python*/site-packages/quernel-*.dist-info/licenses

  ln -s "$MODEL" model.gguf
  examples python runtime/python/README.md >example.py
  same_text Python "$(python example.py)"
  mypy --strict example.py "$root/runtime/python/quernel"
  python -m mypy.stubtest quernel._native
  pytest -q -p no:cacheprovider "$root/runtime/python/tests"
}
