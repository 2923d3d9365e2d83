// Builds the WebAssembly modules into lib/: node build.js

import { execFileSync } from "node:child_process";
import { copyFileSync, renameSync } from "node:fs";
import { join } from "node:path";

import { isMain } from "./is-main.js";
import { INITIAL_PAGES, MOST_PAGES } from "./lib/instance.js";

const PROFILE = process.env.QUERNEL_PROFILE ?? "release";

// Without strength reduction a load carries its own offset, which V8 runs faster.
const RUSTFLAGS = "-Ctarget-feature=+simd128,+atomics -Cllvm-args=-disable-lsr";

// The memory is a shared one even for a single thread, so that one module serves any number.
const LINK = [
  "--import-memory",
  "--shared-memory",
  `--initial-memory=${INITIAL_PAGES * 65536}`,
  `--max-memory=${MOST_PAGES * 65536}`,
  ...["__stack_pointer", "__tls_align", "__tls_size", "__wasm_init_tls"].map((name) => `--export=${name}`),
].map((argument) => `-Clink-arg=${argument}`);

// A flag for these crates alone lets the two modules share the build of the others. It also reaches core's build
// script, whose compiler says that it ignores it.
const RELAXED = ["quernel-core", "quernel-engine"].map(
  (crate) => `--config=profile.${PROFILE}.package.${crate}.rustflags=["-Ctarget-feature=+relaxed-simd"]`,
);

/** Builds both modules. QUERNEL_FORMATS chooses the formats, and QUERNEL_PROFILE a profile of Cargo.toml. */
export function build() {
  buildModule("quernel.wasm", []);
  buildModule("quernel-relaxed.wasm", RELAXED);
}

/** @param {string} name @param {string[]} options */
function buildModule(name, options) {
  // The standard library that comes with Rust has no atomics, and only unstable flags build another.
  const unstable = ["-Zbuild-std=std,panic_abort", "-Zprofile-rustflags"];
  const format = "--message-format=json-render-diagnostics";
  const words = ["rustc", `--profile=${PROFILE}`, "--locked", format, ...unstable, ...options, "--", ...LINK];
  const output = execFileSync("cargo", words, {
    cwd: import.meta.dirname,
    env: { ...process.env, RUSTC_BOOTSTRAP: "1", RUSTFLAGS },
    encoding: "utf8",
    stdio: ["ignore", "pipe", "inherit"],
  });
  const messages = output.trim().split("\n").map((line) => JSON.parse(line));
  const built = messages.flatMap((message) => message.filenames ?? []).findLast((path) => path.endsWith(".wasm"));
  // A server that is running never sees half of a module.
  const path = join(import.meta.dirname, "lib", name);
  copyFileSync(built, `${path}.${process.pid}`);
  renameSync(`${path}.${process.pid}`, path);
}

if (isMain(import.meta)) build();
