// A visit to the page in headless Chromium, with a profile of its own, and what a person does there.

/* global DataTransfer, document, requestAnimationFrame */

import assert from "node:assert/strict";
import { join } from "node:path";
import { after } from "node:test";

import { serve } from "../serve.js";
import { launchChromium } from "../tests/chromium.js";
import { serveModels, tinyModel } from "./model-site.js";

/**
 * @import { TestContext } from "node:test"
 * @import { BrowserContextOptions, Page } from "playwright-core"
 * @import { Step } from "./stand-in.js"
 * @typedef {typeof import("./stand-in.js")} StandIn
 */

const PATIENCE_MS = 120_000;

export const PHONE = { viewport: { width: 320, height: 568 }, hasTouch: true, isMobile: true };

/** @param {string} text @returns {Step} */
export const text = (text) => ({ type: "text", text, tokens: 1 });
/** @param {string} text @returns {Step} */
export const reasoning = (text) => ({ type: "reasoning", text, tokens: 1 });
/** @param {"stop" | "length" | "context"} reason @returns {Step} */
export const end = (reason = "stop") => ({ type: "end", reason, prompt: 9, tokens: 1 });

const site = await serve();
export const models = await serveModels();
const browser = await launchChromium();
after(() => Promise.all([browser.close(), site.close(), models.close()]));

export class Tab {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.box = page.getByRole("textbox", { name: "Message" });
    this.notice = page.locator("#notice-text");
  }

  /** @param {string} name */
  button = (name) => this.page.getByRole("button", { name, exact: true });
  /** @param {string} selector */
  texts = (selector) => this.page.locator(selector).allTextContents();
  /** @param {"empty" | "loading" | "ready" | "answering"} state */
  reaches = (state) => this.page.locator(`body[data-state="${state}"]`).waitFor();
  state = () => this.page.locator("body").getAttribute("data-state");
  focused = () => this.page.evaluate(() => document.activeElement?.id);
  /** Waits for a notice, and returns all of it. @param {RegExp} pattern */
  tells = (pattern) => this.notice.filter({ hasText: pattern, visible: true }).innerText();

  /** Waits until the page has reacted to changes of size and scrolling. */
  async settle() {
    await this.page.evaluate(async () => {
      for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
    });
  }

  /** @param {string} name @param {Buffer} buffer */
  choose(name, buffer = tinyModel) {
    return this.page.locator("#file").setInputFiles({ name, mimeType: "", buffer });
  }

  /** @param {string} name */
  async drop(name) {
    const dataTransfer = await this.page.evaluateHandle((name) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File(["GGUF"], name));
      return transfer;
    }, name);
    await this.page.dispatchEvent("main", "drop", { dataTransfer });
  }

  async load(name = "tiny.gguf") {
    await this.choose(name);
    await this.page.locator("#in-use-name", { hasText: name }).waitFor({ state: "attached" });
    await this.reaches("ready");
  }

  /** @param {string} path On the site that has the models. */
  async download(path) {
    await this.page.getByLabel("From an address").fill(models.address + path);
    await this.button("Download").click();
  }

  /** @param {string} message */
  async say(message) {
    await this.box.fill(message);
    await this.button("Send").click();
  }

  /** The stand-in's module. */
  standIn() {
    return this.page.evaluateHandle((name) => /** @type {Promise<StandIn>} */ (import(name)), "quernel");
  }

  async script() {
    return (await this.standIn()).evaluate(({ script }) => script);
  }

  /** @param {Partial<StandIn["script"]>} changes */
  async rewrite(changes) {
    await (await this.standIn()).evaluate(({ script }, changes) => void Object.assign(script, changes), changes);
  }

  /** The page has taken these steps when this returns. @param {Step[]} steps */
  async play(...steps) {
    await (await this.standIn()).evaluate(({ play }, steps) => play(steps), steps);
  }

  /** A whole exchange with the stand-in. @param {string} question @param {string} answer */
  async chat(question, answer) {
    await this.say(question);
    await this.play(text(answer), end());
    await this.reaches("ready");
  }
}

/**
 * Opens the page, on the stand-in unless `isReal`. An uncaught error in it fails the test.
 * @param {TestContext} test
 * @param {BrowserContextOptions & { isReal?: boolean, query?: string, before?: () => void }} options
 *   `before` runs in the page ahead of its scripts.
 */
export async function visit(test, { isReal = false, query = "", before, ...options } = {}) {
  const context = await browser.newContext({ viewport: { width: 800, height: 600 }, ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  /** @type {Error[]} */
  const errors = [];
  context.on("weberror", (error) => errors.push(error.error()));
  test.after(async () => {
    await context.close();
    assert.deepEqual(errors, []);
  });
  const path = join(import.meta.dirname, "stand-in.js");
  if (!isReal) await context.route("**/lib/index.js", (route) => route.fulfill({ path }));
  if (before) await context.addInitScript(before);
  const tab = new Tab(await context.newPage());
  await tab.page.goto(site.url + query);
  await tab.reaches("empty");
  return tab;
}

/** Opens the page, and a model in it. @type {typeof visit} */
export async function visitWithModel(test, options) {
  const tab = await visit(test, options);
  await tab.load();
  return tab;
}
