// Chooses the WebAssembly module that suits this engine, and compiles it once.

import { explain } from "./error.js";
import { HAS_FILES, openFile } from "./platform.js";
import { hasExactRelaxedDot } from "./probe.js";

/** @type {Promise<WebAssembly.Module> | undefined} */
let compiled;

/** A failure is not remembered, since it may have been the network's. */
export function compileModule() {
  compiled ??= compile().catch((error) => {
    compiled = undefined;
    throw explain(error, "module", "cannot load quernel's WebAssembly module");
  });
  return compiled;
}

async function compile() {
  // Bundlers know a file to copy by this very form.
  const address = (await hasExactRelaxedDot())
    ? new URL("./quernel-relaxed.wasm", import.meta.url)
    : new URL("./quernel.wasm", import.meta.url);
  const response = HAS_FILES ? new Response((await openFile(address)).stream) : await fetch(address);
  if (!response.ok) throw new Error(`the server answered ${response.status} for ${address}`);
  // Streaming lets a browser keep the compiled code, but it insists on the type.
  if (response.headers.get("Content-Type") === "application/wasm") return WebAssembly.compileStreaming(response);
  return WebAssembly.compile(await response.arrayBuffer());
}
