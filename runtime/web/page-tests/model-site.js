// A second site on this machine, from which the page downloads models.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";

/** A chat model with random weights, whatever model the other hosts are checked with. */
export const TINY_MODEL = join(import.meta.dirname, "../../../tests/fixtures/state/lfm2.gguf");
export const tinyModel = readFileSync(TINY_MODEL);

/**
 * The first folder of a path says how the tiny model is served: `whole`, `private` with no CORS header,
 * `half` with the response left open, or not at all under the number of an HTTP status.
 */
export async function serveModels() {
  /** @type {import("node:http").ServerResponse[]} */
  const responses = [];
  const server = createServer((request, response) => {
    const how = request.url?.split("/")[1];
    responses.push(response);
    if (how !== "private") response.setHeader("Access-Control-Allow-Origin", "*");
    if (Number(how)) return response.writeHead(Number(how)).end();
    response.writeHead(200, { "Content-Length": tinyModel.length, "Content-Type": "application/octet-stream" });
    if (how === "half") response.write(tinyModel.subarray(0, tinyModel.length / 2));
    else response.end(tinyModel);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { address: `http://127.0.0.1:${port}/`, responses, close: () => server.close().closeAllConnections() };
}
