// Uses the page as a person would, in headless Chromium, with a tiny model of random weights.
// CHROMIUM and QUERNEL name the browser and the native command, if they are not on PATH.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, beforeEach, test } from "node:test";

import { chromium } from "playwright-core";

const MODEL = join(import.meta.dirname, "../../core/hosts/bare-metal/model.gguf");
const SEED = 7;

const server = spawn(process.execPath, [join(import.meta.dirname, "serve.js"), "0"], {
  stdio: ["ignore", "pipe", "inherit"],
});
process.on("exit", () => server.kill());
const failed = once(server, "exit").then(([code]) => assert.ok(server.killed, `the server ended with ${code}`));
const url = String(await Promise.race([once(server.stdout, "data"), failed])).trim();
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
});
after(() => Promise.all([browser.close(), server.kill()]));

/** @type {import("playwright-core").Page} */
let page;

beforeEach(async () => {
  page = await browser.newPage();
  await page.goto(url);
});

afterEach(async () => {
  assert.deepEqual(await page.pageErrors(), []);
  await page.close();
});

/** @param {string} state */
const reaches = (state) => page.locator(`body[data-state="${state}"]`).waitFor();
const lastAnswer = () => page.locator(".assistant p").last().textContent();
const lastNote = () => page.locator(".assistant small").last().textContent();

/** @param {string} name @param {Buffer} buffer */
const choose = (name, buffer) => page.locator("#file").setInputFiles({ name, mimeType: "", buffer });

/** Loads the model, and returns its worker with the seed fixed. */
async function loadModel() {
  const [worker] = await Promise.all([page.waitForEvent("worker"), choose("tiny.gguf", readFileSync(MODEL))]);
  await reaches("ready");
  await worker.evaluate((seed) => void (Math.random = () => seed / 2 ** 32), SEED);
  return worker;
}

/** @param {string} text */
async function say(text) {
  await page.getByLabel("Message").fill(text);
  await page.getByLabel("Message").press("Enter");
}

/** Checks that the page answers a first message as the native command does. @param {string} text */
async function answersNatively(text) {
  const command = process.env.QUERNEL ?? "quernel";
  const native = execFileSync(command, ["run", MODEL, text, "--seed", `${SEED}`], { encoding: "utf8", stdio: "pipe" });
  await say(text);
  await reaches("ready");
  assert.ok(native.length > 20);
  // The command escapes control characters.
  const raw = native.replace(/\\u\{(\w+)\}/g, (_, code) => String.fromCodePoint(parseInt(code, 16)));
  assert.equal((await lastAnswer())?.trimEnd(), raw.trimEnd());
}

test("loading shows its progress, and an answer is the native one, with its speed", async () => {
  const statuses = await page.evaluateHandle(() => {
    /** @type {(string | null)[]} */
    const seen = [];
    const note = new MutationObserver((changes) => {
      seen.push(...changes.flatMap((change) => [...change.addedNodes].map((node) => node.textContent)));
    });
    document.querySelectorAll("#status").forEach((status) => note.observe(status, { childList: true }));
    return seen;
  });
  await loadModel();
  assert.match(await page.locator("#about").innerText(), /tiny\.gguf.*llama.*simd128/);
  await answersNatively("Hello! ".repeat(20).trim());
  assert.match(`${await lastNote()}`, /^\d+ tokens · [\d.]+ tokens\/s/);
  assert.match(`${await statuses.jsonValue()}`, /Loading tiny\.gguf 100%.*Reading the conversation \d+%/);
});

test("an answer can be stopped, and the chat goes on", async () => {
  const worker = await loadModel();
  // The tiny model would finish before a click, so the worker is held between steps until it has heard of one.
  await worker.evaluate(() => {
    const { postMessage } = MessagePort.prototype;
    let steps = 0;
    MessagePort.prototype.postMessage = function () {
      const resume = () => postMessage.call(this, null);
      if (++steps === 12) addEventListener("message", resume, { once: true });
      else resume();
    };
  });
  await say("Hello");
  await page.getByText("tokens/s").waitFor();
  await page.getByRole("button", { name: "Stop" }).click();
  await reaches("ready");
  assert.match(`${await lastNote()}`, /stopped$/);

  await say("Go on");
  await reaches("ready");
  assert.equal(await page.locator("article").count(), 4);
  assert.match(`${await lastNote()}`, /^(?!.*stopped).*tokens\/s/);
  await page.getByRole("button", { name: "New chat" }).click();
  await answersNatively("Hello");
});

test("a bad file shows its error, before or after a good one, and the page stays usable", async () => {
  await choose("page.gguf", Buffer.from("<!doctype html><html><body>Sign in</body></html>"));
  await page.getByRole("alert").getByText(/page\.gguf: .*HTML/).waitFor();
  await choose("nothing.gguf", Buffer.alloc(0));
  await page.getByRole("alert").getByText(/nothing\.gguf: .*empty/).waitFor();
  await loadModel();
  assert.ok(await page.locator("#problem").isHidden());
  await choose("cut.gguf", readFileSync(MODEL).subarray(0, 30_000));
  await page.getByRole("alert").getByText(/cut\.gguf: .*30,?000/).waitFor();
  await answersNatively("Hello");
});

test("a message that is too long is refused, and handed back", async () => {
  const long = "x ".repeat(3000).trim();
  await loadModel();
  await say(long);
  await page.getByRole("alert").getByText("do not fit").waitFor();
  assert.equal(await page.getByLabel("Message").inputValue(), long);
  await answersNatively("Hello");
});
