// Builds the package and serves the page on this machine: node serve.js [PORT]

import { once } from "node:events";
import { createReadStream, statSync } from "node:fs";
import { createServer } from "node:http";
import { extname } from "node:path";
import { pipeline } from "node:stream";

import { build } from "./build.js";
import { isMain } from "./is-main.js";
import { ISOLATION, siteFiles } from "./site.js";

/** @type {Record<string, string>} */
const TYPES = {
  ".css": "text/css",
  ".html": "text/html",
  ".js": "text/javascript",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

/**
 * Serves the page at / and the package at /lib/, with the modules that were built last.
 * @param {object} [options]
 * @param {number} [options.port] By default, any that is free.
 * @param {boolean} [options.isolated] Whether to send the headers that allow threads, as by default.
 * @param {Record<string, string>} [options.files] More files to serve, by paths such as "/model.gguf".
 * @returns {Promise<{ url: string, close(): Promise<void> }>}
 */
export async function serve({ port = 0, isolated = true, files = {} } = {}) {
  const paths = new Map(Object.entries({ ...siteFiles(), ...files }));
  const server = createServer((request, response) => {
    const path = paths.get(request.url?.split("?")[0].replace(/^\/$/, "/index.html") ?? "");
    const status = path && statSync(path, { throwIfNoEntry: false });
    if (!status) return response.writeHead(404).end();
    response.writeHead(200, {
      "Content-Type": TYPES[extname(path)] ?? "application/octet-stream",
      "Content-Length": status.size,
      "Cache-Control": "no-cache",
      ...(isolated && ISOLATION),
    });
    // A client may hang up at any time.
    pipeline(createReadStream(path), response, () => {});
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const address = /** @type {import("node:net").AddressInfo} */ (server.address());
  const close = async () => {
    server.close().closeAllConnections();
    await once(server, "close");
  };
  return { url: `http://127.0.0.1:${address.port}/`, close };
}

if (isMain(import.meta)) {
  build();
  try {
    console.log((await serve({ port: Number(process.argv[2] ?? 8080) })).url);
  } catch (error) {
    console.error(`${error instanceof Error ? error.message : error}; name another port, as in: node serve.js 8081`);
    process.exitCode = 1;
  }
}
