// Builds the WebAssembly module.

import { execFileSync } from "node:child_process";

/** Returns the module's path. @returns {string} */
export function build() {
  const output = execFileSync("cargo", ["build", "--release", "--message-format=json-render-diagnostics"], {
    cwd: import.meta.dirname,
    encoding: "utf8",
    stdio: ["ignore", "pipe", "inherit"],
  });
  const messages = output.trim().split("\n").map((line) => JSON.parse(line));
  return messages.flatMap((message) => message.filenames ?? []).findLast((path) => path.endsWith(".wasm"));
}
