// Starts a headless Chromium. CHROMIUM names it, if it is not on PATH.

import { execFileSync } from "node:child_process";

import { chromium } from "playwright-core";

export function launchChromium() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const args = [
    // No test reaches beyond this machine, whatever a page does.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    // An emulated GPU only costs time.
    "--disable-gpu",
    "--disable-software-rasterizer",
  ];
  return chromium.launch({ executablePath, args });
}
