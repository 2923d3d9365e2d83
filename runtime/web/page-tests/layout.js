// Sizes and scrolling.

import assert from "node:assert/strict";
import { test } from "node:test";

import { PHONE, reasoning, text, visit, visitWithModel } from "./visit.js";

/** The ids of whatever scrolls sideways. @param {import("./visit.js").Tab} tab */
function tooWide({ page }) {
  return page.locator("html, body, header, section, footer, #notice, dialog").evaluateAll((boxes) => {
    return boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.id || box.tagName);
  });
}

test("at 320 px a model's name can be read, and nothing scrolls sideways", async (t) => {
  const tab = await visit(t, PHONE);
  const word = "W".repeat(200);
  assert.deepEqual(await tooWide(tab), []);
  await tab.load("SmolLM2-135M-Instruct-Q4_K_M.gguf");
  await tab.chat("Hello", "Hi");
  const isWhole = await tab.page.locator("#model-name").evaluate((name) => {
    return name.clientWidth > 150 && name.scrollWidth <= name.clientWidth && name.scrollHeight <= name.clientHeight;
  });
  assert.ok(isWhole);

  await tab.page.locator("#model").click();
  await tab.download(`whole/${word}.gguf`);
  await tab.page.locator("#kept li").waitFor({ state: "attached" });
  await tab.say(word);
  await tab.play(reasoning(word), text(word), { code: "bad_model", message: word });
  await tab.tells(/WWW/);
  assert.deepEqual(await tooWide(tab), []);
  await tab.page.locator("#model").click();
  await tab.button(`Remove ${word}.gguf`).click();
  assert.deepEqual(await tooWide(tab), []);
});

test("the page follows an answer while the message box grows, but not once the reader scrolls up", async (t) => {
  const tab = await visitWithModel(t);
  const chat = tab.page.locator("#chat");
  const gapAfterMore = async () => {
    await tab.settle();
    await tab.play(text("line\n".repeat(40)));
    await tab.settle();
    return chat.evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight);
  };
  await tab.say("Hello");
  assert.ok((await gapAfterMore()) <= 1);
  await tab.box.fill("draft\n".repeat(8));
  assert.ok((await gapAfterMore()) <= 1);
  await tab.box.fill("");
  assert.ok((await gapAfterMore()) <= 1);

  await chat.evaluate((box) => box.scrollTo(0, 100));
  await gapAfterMore();
  assert.equal(await chat.evaluate((box) => box.scrollTop), 100);
  await chat.evaluate((box) => box.scrollTo(0, box.scrollHeight));
  assert.ok((await gapAfterMore()) <= 1);
});
