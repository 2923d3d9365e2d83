// The tarball, installed in the otherwise empty folder that INSTALLED names: its types, and its use with Vite.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import * as vite from "vite";

import { ISOLATION } from "../site.js";
import { launchChromium } from "./chromium.js";
import { answer, TINY } from "./command.js";

const root = process.env.INSTALLED ?? assert.fail("set INSTALLED to a folder in which the tarball is installed");

const PROGRAM = `
import { type AnswerEvent, Model, QuernelError } from "quernel";

const model = await Model.load("tiny.gguf", { onProgress: ({ loaded }) => loaded.toFixed() });
const text: string = await model.answer([{ role: "user", content: "Hello" }], { seed: 7, maxTokens: 8 });
Object.assign(globalThis, { answered: { text } });

export async function onlyChecked(event: AnswerEvent, error: QuernelError): Promise<Float32Array[]> {
  // @ts-expect-error
  await model.answer([{ role: "king", content: "" }]);
  // @ts-expect-error
  if (event.text || error.code === "unheard_of") new Model();
  return model.embed([model.info.architecture]);
}`;
writeFileSync(join(root, "main.mts"), PROGRAM);
writeFileSync(join(root, "index.html"), `<!doctype html><script type="module" src="/main.mts"></script>`);
mkdirSync(join(root, "public"), { recursive: true });
copyFileSync(TINY, join(root, "public/tiny.gguf"));

const browser = await launchChromium();
after(() => browser.close());

/** @type {vite.InlineConfig} */
const config = { root, logLevel: "error", server: { host: "127.0.0.1", port: 0, headers: ISOLATION } };

/** @param {import("node:test").TestContext} t @param {vite.PreviewServer | vite.ViteDevServer} server */
async function answersFrom(t, server) {
  t.after(() => server.close());
  const page = await browser.newPage();
  t.after(() => page.close());
  page.setDefaultTimeout(120_000);
  const failed = new Promise((_, reject) => page.on("pageerror", reject));
  await page.goto(`${server.resolvedUrls?.local[0]}`);
  await Promise.race([failed, page.waitForFunction("globalThis.answered")]);
  const text = await page.evaluate("answered.text.trimEnd()");
  assert.equal(text, answer(TINY, "Hello", "--seed", "7", "-n", "8"));
}

test("the types accept a program, and refuse its mistakes", () => {
  const tsc = join(import.meta.dirname, "../node_modules/.bin/tsc");
  const flags = ["--ignoreConfig", "--noEmit", "--strict", "--target", "es2022", "--module", "nodenext"];
  execFileSync(tsc, [...flags, "main.mts"], { cwd: root, stdio: "inherit" });
});

test("it runs from Vite's build", async (t) => {
  await vite.build(config);
  await answersFrom(t, await vite.preview({ ...config, preview: { port: 0 } }));
});

test("it runs from Vite's development server", async (t) => {
  await answersFrom(t, await (await vite.createServer(config)).listen());
});
