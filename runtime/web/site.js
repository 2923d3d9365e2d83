// Builds the package and writes the page as a folder for a static host: node site.js FOLDER

import { cpSync, readdirSync, writeFileSync } from "node:fs";
import { join, relative, sep } from "node:path";

import { build } from "./build.js";
import { isMain } from "./is-main.js";

/** With these headers a page may share memory among threads. */
export const ISOLATION = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};

/** The files of the page and the package, by their paths on the site. @returns {Record<string, string>} */
export function siteFiles() {
  return { ...filesIn("www", "/"), ...filesIn("lib", "/lib/") };
}

/** Writes those files, the licences, and the headers as several static hosts read them. @param {string} folder */
export function writeSite(folder) {
  for (const [path, file] of Object.entries(siteFiles())) cpSync(file, join(folder, path));
  const root = join(import.meta.dirname, "../..");
  const licences = readdirSync(root).filter((name) => name.startsWith("LICENSE-"));
  for (const name of licences) cpSync(join(root, name), join(folder, name));
  const headers = Object.entries(ISOLATION).map(([name, value]) => `  ${name}: ${value}\n`);
  writeFileSync(join(folder, "_headers"), `/*\n${headers.join("")}`);
}

/** @param {string} name @param {string} prefix */
function filesIn(name, prefix) {
  const folder = join(import.meta.dirname, name);
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const files = entries.map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(files.map((file) => [prefix + relative(folder, file).replaceAll(sep, "/"), file]));
}

if (isMain(import.meta)) {
  if (process.argv.length !== 3 || process.argv[2].startsWith("-")) {
    console.error("usage: node site.js FOLDER");
    process.exit(2);
  }
  build();
  writeSite(process.argv[2]);
}
