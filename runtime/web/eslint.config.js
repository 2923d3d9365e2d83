// Run from the top of the repository, so that it also covers core/capi/.

import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/target/", "**/types/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error", "max-len": ["error", 120] } },
  { ignores: ["**/www/"], languageOptions: { globals: globals.nodeBuiltin } },
  {
    files: ["**/www/**", "**/lib/platform.js", "**/page.test.js", "**/browser.test.js", "**/bench/engines.js"],
    languageOptions: { globals: globals.browser },
  },
];
