// Good and bad sources, in node.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";

import { Model } from "quernel";

import { answer, TINY } from "./command.js";

const BYTES = readFileSync(TINY);
const HALF = BYTES.subarray(0, 30_000);
const WHOLE = { "Content-Length": BYTES.length };

/** @type {Record<string, (response: import("node:http").ServerResponse) => void>} */
const ROUTES = {
  "/sized": (response) => response.writeHead(200, WHOLE).end(BYTES),
  "/unsized": (response) => response.write(HALF, () => response.end(BYTES.subarray(HALF.length))),
  "/gzip": (response) => response.setHeader("Content-Encoding", "gzip").end(gzipSync(BYTES)),
  "/missing": (response) => response.writeHead(404).end(),
  "/refused": (response) => response.destroy(),
  "/broken": (response) => response.writeHead(200, WHOLE).write(HALF, () => response.destroy()),
  "/stalled": (response) => response.writeHead(200, WHOLE).write(HALF),
  "/huge": (response) => response.writeHead(200, { "Content-Length": 2 ** 31 }).write(HALF),
};
const server = createServer((request, response) => ROUTES[`${request.url}`](response));
await once(server.listen(0, "127.0.0.1"), "listening");
after(() => server.close().closeAllConnections());
const origin = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;

const expected = answer(TINY, "Hello", "--seed", "7", "-n", "8");

/** @type {Record<string, () => import("quernel").Source>} */
const SOURCES = {
  "a path": () => TINY,
  "a file URL": () => pathToFileURL(TINY),
  "a File": () => new File([BYTES], "tiny.gguf"),
  "an ArrayBuffer": () => new Uint8Array(BYTES).buffer,
  "part of a buffer": () => Buffer.concat([Buffer.alloc(3), BYTES, Buffer.alloc(5)]).subarray(3, -5),
  "a Response that understates its length": () => new Response(BYTES, { headers: { "Content-Length": "100" } }),
  "an address": () => `${origin}/sized`,
  "a download of unknown size": () => new URL("/unsized", origin),
  "a compressed download": () => `${origin}/gzip`,
};

for (const [name, make] of Object.entries(SOURCES)) {
  test(`a model loads from ${name}`, async (t) => {
    /** @type {import("quernel").Progress[]} */
    const seen = [];
    const source = make();
    const model = await Model.load(source, { threads: 1, onProgress: (progress) => seen.push(progress) });
    t.after(() => model.close());
    assert.deepEqual(seen.at(-1), { loaded: BYTES.length, total: BYTES.length });
    assert.ok(seen.every(({ total }) => total === undefined || total === BYTES.length));
    const text = await model.answer([{ role: "user", content: "Hello" }], { seed: 7, maxTokens: 8 });
    assert.equal(text.trimEnd(), expected);
    if (source instanceof Uint8Array || source instanceof ArrayBuffer) assert.ok(BYTES.equals(new Uint8Array(source)));
  });
}

test("a bad source or option has its code and its cause", async () => {
  const used = new Response(BYTES);
  await used.arrayBuffer();
  /** @type {[any, any, string, RegExp][]} */
  const cases = [
    [undefined, {}, "invalid", /source/],
    ["", {}, "invalid", /source/],
    [used, {}, "invalid", /read already/],
    [TINY, { threads: 0 }, "invalid", /`threads`/],
    [TINY, { context: "9" }, "invalid", /`context`/],
    [TINY, { onprogress() {} }, "invalid", /no option `onprogress`/],
    [TINY, { template: "{% if" }, "invalid", /template/],
    [`${TINY}.absent`, {}, "bad_model", /absent.*no such file/],
    [import.meta.dirname, {}, "bad_model", /directory/],
    [new Uint8Array(), {}, "bad_model", /empty/],
    [new Blob(["<!doctype html><html><body>Sign in</body></html>"]), {}, "bad_model", /HTML/],
    [HALF, {}, "bad_model", /30,?000/],
    [`${origin}/missing`, {}, "network", /missing.*404/],
    [`${origin}/refused`, {}, "network", /cannot download/],
    [`${origin}/broken`, {}, "network", /broke off|cannot download/],
    [`${origin}/huge`, {}, "unsupported", /2 GiB/],
  ];
  for (const [source, options, code, message] of cases) {
    await assert.rejects(Model.load(source, { threads: 1, ...options }), { name: "QuernelError", code, message });
  }
});

test("an abort throws its reason, and hangs up", { timeout: 120_000 }, async () => {
  const reason = new Error("enough");
  await assert.rejects(Model.load(TINY, { signal: AbortSignal.abort(reason) }), (error) => error === reason);

  const controller = new AbortController();
  const hungUp = once(server, "request").then(([, response]) => once(response, "close"));
  const options = { signal: controller.signal, onProgress: () => controller.abort(reason) };
  await assert.rejects(Model.load(`${origin}/stalled`, options), (error) => error === reason);
  await hungUp;
});

test("an error in onProgress fails the load", async () => {
  await assert.rejects(Model.load(TINY, { onProgress: () => assert.fail("mine") }), { message: "mine" });
});
