// The message box and the buttons, by mouse, touch and keyboard.

import assert from "node:assert/strict";
import { test } from "node:test";

import { end, PHONE, text, visit, visitWithModel } from "./visit.js";

/** @param {import("playwright-core").Locator} button @returns {Promise<[number, number]>} */
async function middleOf(button) {
  const box = await button.boundingBox();
  assert.ok(box);
  return [box.x + box.width / 2, box.y + box.height / 2];
}

test("a double tap on Send does not stop the answer", async (t) => {
  const tab = await visitWithModel(t, PHONE);
  await tab.box.fill("A message that is long enough to take up several lines of the box");
  const place = await middleOf(tab.button("Send"));
  await tab.page.touchscreen.tap(...place);
  await tab.reaches("answering");
  await tab.page.touchscreen.tap(...place);
  await tab.settle();
  await tab.play(text("Hi"), end());
  assert.deepEqual(await tab.texts(".answer, .note"), ["Hi", "1 token"]);
});

test("Stop twice, by mouse or by key, does not send the draft", async (t) => {
  const tab = await visitWithModel(t);
  const click = async () => {
    const place = await middleOf(tab.button("Stop"));
    return () => tab.page.mouse.click(...place);
  };
  const enter = async () => {
    await tab.button("Stop").focus();
    return () => tab.page.keyboard.press("Enter");
  };
  for (const [index, aim] of [click, enter].entries()) {
    await tab.say("Hello");
    await tab.box.fill("Half a dra");
    const press = await aim();
    await press();
    await tab.reaches("ready");
    await press();
    assert.equal(await tab.box.inputValue(), "Half a dra");
    assert.deepEqual(await tab.texts(".note"), Array(index + 1).fill("Stopped"));
  }
});

test("a refused paste comes back, beside what was typed meanwhile", async (t) => {
  const tab = await visitWithModel(t);
  await tab.say("A long paste");
  await tab.page.keyboard.type("an");
  await tab.play({ code: "context_full", message: "9000 tokens do not fit; enlarge the context" });
  await tab.page.keyboard.type("d");
  assert.equal(await tab.box.inputValue(), "A long paste\n\nand");
  assert.deepEqual(await tab.texts("article"), []);
});

test("Tab reaches the main buttons, and the focus is never lost", async (t) => {
  const tab = await visit(t);
  const { keyboard } = tab.page;
  const press = (/** @type {string} */ key) => keyboard.press(key).then(tab.focused);
  assert.equal(await press("Tab"), "choose");
  const picker = await tab.page.locator("#file").evaluateHandle((input) => {
    const seen = { isOpened: false };
    input.addEventListener("click", (event) => {
      event.preventDefault();
      seen.isOpened = true;
    });
    return seen;
  });
  await keyboard.press("Enter");
  assert.deepEqual(await picker.jsonValue(), { isOpened: true });
  await tab.load();
  assert.equal(await tab.focused(), "message");

  await keyboard.type("Hello");
  assert.equal(await press("Shift+Enter"), "message");
  await keyboard.type("there");
  assert.deepEqual([await press("Tab"), await press("Enter")], ["send", "message"]);
  assert.deepEqual([await press("Tab"), await press("Tab")], ["stop", "send"]);
  await keyboard.press("Escape");
  await tab.reaches("ready");
  assert.deepEqual(await tab.texts(".question"), ["Hello\nthere"]);

  await tab.say("By mouse");
  assert.equal(await tab.focused(), "message");
  await tab.button("New chat").focus();
  await tab.play(end());
  assert.equal(await tab.focused(), "new-chat");
});
