// Builds the example and serves it on this machine: node serve.js [PORT]

import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";

import { build } from "./build.js";

/** @type {Record<string, string>} */
const TYPES = { ".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".wasm": "application/wasm" };

const www = join(import.meta.dirname, "www");
const files = new Map(readdirSync(www).map((name) => [`/${name}`, join(www, name)]));
files.set("/", join(www, "index.html")).set("/quernel.wasm", build());

const server = createServer((request, response) => {
  const path = files.get(request.url?.split("?")[0] ?? "");
  if (!path) return response.writeHead(404).end();
  response.writeHead(200, { "Content-Type": TYPES[extname(path)], "Cache-Control": "no-cache" });
  response.end(readFileSync(path));
});
server.on("error", (error) => {
  console.error(`${error.message}; name another port, as in: node serve.js 8081`);
  process.exitCode = 1;
});
server.listen(Number(process.argv[2] ?? 8080), "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`http://127.0.0.1:${port}/`);
});
