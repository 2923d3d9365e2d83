// Lets a script be both a command and a module. Node has `import.meta.main` only from 24.2.

import { existsSync, realpathSync } from "node:fs";

/** Whether node was started with this module. @param {ImportMeta} meta */
export function isMain(meta) {
  const [, script = ""] = process.argv;
  const started = [script, `${script}.js`].find((path) => existsSync(path));
  return started !== undefined && realpathSync(started) === meta.filename;
}
