// Runs a program that was built for wasm32-unknown-unknown: node run.mjs PROGRAM.wasm ARGUMENT...
import { readFileSync, writeSync } from "node:fs";

const [program, ...args] = process.argv.slice(2);
const bytes = (at, len) => Buffer.from(instance.exports.memory.buffer, at >>> 0, len);

let staged;
const host = {
  stage_arguments: () => (staged = Buffer.from(args.join("\n"))).length,
  stage_file: (path, len) => (staged = readFileSync(bytes(path, len).toString())).length,
  copy_staged: (to, len) => staged.copy(bytes(to, len)),
  write_line: (stream, text, len) => writeSync(stream, `${bytes(text, len)}\n`),
  seconds: () => performance.now() / 1000,
};
const { instance } = await WebAssembly.instantiate(readFileSync(program), { host });
process.exitCode = instance.exports.main(0, 0);
