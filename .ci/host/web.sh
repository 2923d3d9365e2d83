# shellcheck shell=bash
# The JavaScript package in node and in Chromium, and the page that is built on it.

prepare_web() {
  install_packages chromium
  npm ci --prefix runtime/web --silent --no-audit --no-fund
}

check_web() {
  local -x QUERNEL_FORMATS=$formats
  (cd runtime/web && lint_rust && cargo build -q --locked --release)
  runtime/web/node_modules/.bin/eslint --max-warnings 0 -c runtime/web/eslint.config.js core/capi runtime/web
  runtime/web/node_modules/.bin/tsc -p runtime/web
  node --test runtime/web/page.test.js
}
