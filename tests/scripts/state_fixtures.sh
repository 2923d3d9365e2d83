#!/usr/bin/env bash
# Writes tests/fixtures/state: two tiny models, and a state file of each in the current version of the format.
# Files of released versions have to stay, and so do their models. usage: state_fixtures.sh QUERNEL VERSION
set -euo pipefail
quernel=$(realpath "$1") version=$2
cd "$(dirname "$0")/../fixtures"

mkdir -p state
for name in lfm2 gemma4; do
  [[ -f state/$name.gguf ]] || "$quernel" quantize "models/$name" "state/$name.gguf" q4_0
  [[ -f state/$name-version-$version.state ]] ||
    "$quernel" run "state/$name.gguf" "$(seq -s ' ' 35)" --seed 1 -n 40 --state "state/$name-version-$version.state" >/dev/null
done
