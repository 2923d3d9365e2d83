# shellcheck shell=bash
# The JavaScript package in node and in Chromium, and the page that is built on it.

prepare_web() {
  install_packages chromium
  npm ci --prefix runtime/web --silent --no-audit --no-fund
}

check_web() {
  local -x QUERNEL_FORMATS=$formats QUERNEL_PROFILE=quick CARGO_TERM_QUIET=true INSTALLED=$out/web.installed
  (cd runtime/web && lint_rust)
  runtime/web/node_modules/.bin/eslint --max-warnings 0 -c runtime/web/eslint.config.js core/capi runtime/web
  runtime/web/node_modules/.bin/tsc -p runtime/web

  rm -rf "$INSTALLED"
  mkdir "$INSTALLED"
  (cd runtime/web && npm pack --silent --pack-destination "$INSTALLED")
  (
    cd "$INSTALLED" || exit
    npm install --silent --offline --no-audit --no-fund --prefix . ./quernel-*.tgz
    has_licences node_modules/quernel
    ln -s "$MODEL" model.gguf
    examples js runtime/web/README.md >example.mjs
    same_text node "$(node example.mjs)"
  )
  node --test --test-concurrency=1 --test-timeout=600000 runtime/web/tests/*.test.js runtime/web/page.test.js
}
