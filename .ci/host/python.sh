# shellcheck shell=bash
# The wheel, installed in an empty environment.

check_python() {
  local folder=$out/python
  local -x QUERNEL_FORMATS=$formats MATURIN_PEP517_ARGS="--profile dev"
  rm -rf "$folder"
  python3 -m venv "$folder/env"
  PATH=$folder/env/bin:$PATH
  cd "$folder"
  pip wheel -q --no-deps "$root/runtime/python"
  pip install -q --no-compile ./quernel-*-abi3-*.whl 'numpy==2.2.*' 'pytest==9.*' 'mypy==1.18.*'

  ln -s "$MODEL" model.gguf
  examples python runtime/python/README.md >example.py
  same_text Python "$(python example.py)"
  mypy --strict example.py "$root/runtime/python/quernel"
  python -m mypy.stubtest quernel._native
  pytest -q -p no:cacheprovider "$root/runtime/python/tests"
}
