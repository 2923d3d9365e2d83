// Models from an address, and the browser's storage of them.

/* global caches, window */

import assert from "node:assert/strict";
import { once } from "node:events";
import { beforeEach, test } from "node:test";

import { models, visit } from "./visit.js";

beforeEach(() => void (models.responses.length = 0));

test("a model is downloaded once, opens again after a reload, and is removed only on a yes", async (t) => {
  const tab = await visit(t);
  await tab.download("whole/my%20model.gguf");
  await tab.page.locator("#kept li").waitFor({ state: "attached" });
  await tab.page.reload();
  await tab.button("Model: my model").click();
  assert.match(await tab.page.locator("#kept li").innerText(), /my model\.gguf\s+65\.8 kB · 127\.0\.0\.1/);
  await tab.drop("other.gguf");
  await tab.button("Model: other").click();
  await tab.button("Open my model.gguf").click();
  await tab.button("Model: my model").click();
  assert.equal(models.responses.length, 1);

  const stored = () => tab.page.evaluate(async () => (await (await caches.open("quernel-models")).keys()).length);
  await tab.button("Remove my model.gguf").click();
  await tab.button("Keep it").click();
  assert.equal(await stored(), 1);
  await tab.button("Remove my model.gguf").click();
  await tab.button("Remove").click();
  await tab.page.locator("#kept").waitFor({ state: "hidden" });
  assert.equal(await stored(), 0);
});

test("a download shows its progress, and keeps nothing if it is cancelled or breaks off", async (t) => {
  const tab = await visit(t, { isReal: true });
  const halfway = () => tab.page.getByText("32.9 kB of 65.8 kB").waitFor();
  await tab.download("half/tiny.gguf");
  await halfway();
  assert.equal(await tab.page.getByRole("progressbar", { name: "Downloading tiny" }).getAttribute("value"), "0.5");
  await Promise.all([once(models.responses[0], "close"), tab.button("Cancel").click()]);
  await tab.reaches("empty");
  assert.ok(await tab.notice.isHidden());
  assert.equal(await tab.focused(), "choose");

  await tab.download("half/tiny.gguf");
  await halfway();
  models.responses[1].destroy();
  await tab.tells(/download of tiny\.gguf broke off/);
  assert.equal(await tab.page.locator("#kept li").count(), 0);
});

test("a bad address is explained, and the suggested one is only filled in", async (t) => {
  const tab = await visit(t);
  const field = tab.page.getByLabel("From an address");
  await field.fill("model.gguf");
  await field.press("Enter");
  await tab.tells(/whole address/);
  await tab.download("404/tiny.gguf");
  await tab.tells(/has no such file/);
  await tab.download("403/tiny.gguf");
  await tab.tells(/HTTP 403.*Sign in/);
  await tab.download("private/tiny.gguf");
  assert.doesNotMatch(await tab.tells(/^Nothing came from 127\.0\.0\.1/), /fetch/);

  await tab.button("Fill in SmolLM2-135M").click();
  assert.match(await field.inputValue(), /^https:.*\.gguf$/);
  assert.equal(await tab.state(), "empty");
  assert.ok(await tab.notice.isVisible(), "an attempt would have cleared the notice");
});

test("a model works though storage is full", async (t) => {
  const tab = await visit(t);
  const devTools = await tab.page.context().newCDPSession(tab.page);
  await devTools.send("Storage.overrideQuotaForOrigin", { origin: new URL(tab.page.url()).origin, quotaSize: 10_000 });
  await tab.download("whole/tiny.gguf");
  await tab.tells(/storage is full/);
  await tab.chat("Hello", "Hi");
  assert.equal(await tab.page.locator("#kept li").count(), 0);
});

test("the page works though all storage is refused, and warns before a reload loses the chat", async (t) => {
  const before = () => {
    const get = () => {
      throw new DOMException("Access is denied", "SecurityError");
    };
    for (const name of ["caches", "localStorage", "sessionStorage"]) Object.defineProperty(window, name, { get });
  };
  const tab = await visit(t, { before });
  await tab.download("whole/tiny.gguf");
  await tab.tells(/turned off/);
  await tab.chat("Hello", "Hi");
  assert.ok(await tab.page.getByText("cannot store the conversation").isVisible());
  const [dialog] = await Promise.all([tab.page.waitForEvent("dialog"), tab.page.close({ runBeforeUnload: true })]);
  assert.equal(dialog.type(), "beforeunload");
  await dialog.dismiss();
});
