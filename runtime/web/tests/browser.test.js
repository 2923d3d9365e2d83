// The package in Chromium, with no bundler.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";

import { serve } from "../serve.js";
import { launchChromium } from "./chromium.js";
import { expectedOutput, INPUT, MODEL } from "./command.js";

const files = {
  "/index.html": join(import.meta.dirname, "blank.html"),
  "/exercise.js": join(import.meta.dirname, "exercise.js"),
  "/model.gguf": MODEL,
};
const [isolated, plain] = await Promise.all([serve({ files }), serve({ files, isolated: false })]);
const browser = await launchChromium();
after(() => Promise.all([browser.close(), isolated.close(), plain.close()]));
const expected = expectedOutput();

/** @param {import("node:test").TestContext} t @param {string} url */
async function visit(t, url) {
  const page = await browser.newPage();
  t.after(async () => {
    assert.deepEqual(await page.pageErrors(), []);
    await page.close();
  });
  await page.goto(url, { timeout: 120_000 });
  return page;
}

/** Checks the results, and says how they were computed. @param {import("playwright-core").Page} page */
async function exerciseIn(page, library = "quernel") {
  const { output, ...how } = await page.evaluate(
    async ({ library, exercises, input }) => {
      const [{ Model }, { exercise }] = await Promise.all([import(library), import(exercises)]);
      const model = await Model.load("model.gguf", { threads: 2 });
      const output = await exercise(model, input);
      await model.close();
      const modules = performance.getEntriesByType("resource").flatMap(({ name }) => name.match(/[\w-]+\.wasm/) ?? []);
      return { output, modules, threads: model.info.threads, cpus: navigator.hardwareConcurrency };
    },
    { library, exercises: "/exercise.js", input: INPUT },
  );
  assert.deepEqual(output, expected);
  return how;
}

test("an isolated page gives the command's results on two threads, with relaxed SIMD", async (t) => {
  const { threads, cpus, modules } = await exerciseIn(await visit(t, isolated.url));
  assert.equal(threads, Math.min(2, cpus));
  assert.deepEqual(modules, ["quernel-relaxed.wasm"]);
});

test("another page gives them on one thread", async (t) => {
  assert.equal((await exerciseIn(await visit(t, plain.url))).threads, 1);
});

/** @type {Record<string, () => void>} */
const ENGINES = {
  "lacks relaxed SIMD": () => void (WebAssembly.validate = () => false),
  "gets relaxed SIMD wrong": () => {
    /** @type {any} */
    const exports = { m: new WebAssembly.Memory({ initial: 1 }), f() {} };
    Object.assign(WebAssembly, { instantiate: async () => ({ instance: { exports } }) });
  },
};
for (const [name, pretend] of Object.entries(ENGINES)) {
  test(`an engine that ${name} gives them with the other module`, async (t) => {
    const page = await visit(t, isolated.url);
    await page.evaluate(pretend);
    assert.deepEqual((await exerciseIn(page)).modules, ["quernel.wasm"]);
  });
}

test("the package may come from another origin", async (t) => {
  const page = await visit(t, isolated.url);
  await page.context().route(`${plain.url}**`, async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, headers: { ...response.headers(), "access-control-allow-origin": "*" } });
  });
  await exerciseIn(page, `${plain.url}lib/index.js`);
});

for (const pattern of ["**/*.wasm", "**/worker.js"]) {
  test(`a missing ${pattern} is not blamed on the model, and may be tried again`, async (t) => {
    const page = await visit(t, isolated.url);
    const load = () =>
      page.evaluate(async () => {
        const { Model } = await import("quernel");
        return Model.load("model.gguf").then((model) => model.close(), ({ code }) => code);
      });
    await page.context().route(pattern, (route) => route.fulfill({ status: 404 }));
    assert.equal(await load(), "module");
    await page.context().unroute(pattern);
    assert.equal(await load(), undefined);
  });
}
