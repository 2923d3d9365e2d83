// Run from the top of the repository, so that it also covers core/capi/.

import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/target/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error", "max-len": ["error", 120] } },
  { ignores: ["**/www/"], languageOptions: { globals: globals.nodeBuiltin } },
  { files: ["**/www/page.js", "**/page.test.js"], languageOptions: { globals: globals.browser } },
  { files: ["**/www/worker.js", "**/www/quernel.js"], languageOptions: { globals: globals.worker } },
];
