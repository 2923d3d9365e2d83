// Runs a WASI program whose first argument is a file, and lets it see only that file's folder.
//
//   node wasi.mjs PROGRAM.wasm FILE [ARGUMENT...]

import { readFile, realpath } from "node:fs/promises";
import { basename, dirname } from "node:path";
import process from "node:process";
import { WASI } from "node:wasi";

const [program, named, ...rest] = process.argv.slice(2);
// A link may lead out of its folder.
const file = await realpath(named);
const wasi = new WASI({
  version: "preview1",
  args: [program, `/data/${basename(file)}`, ...rest],
  preopens: { "/data": dirname(file) },
});
const { instance } = await WebAssembly.instantiate(await readFile(program), wasi.getImportObject());
process.exitCode = wasi.start(instance);
