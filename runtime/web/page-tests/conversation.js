// What the conversation shows, and that nothing of it is lost.

/* global location */

import assert from "node:assert/strict";
import { test } from "node:test";

import { end, reasoning, Tab, text, visit, visitWithModel } from "./visit.js";

test("the conversation and the draft survive another model and a reload", async (t) => {
  const tab = await visitWithModel(t);
  await tab.chat("One", "First");
  await tab.say("Two");
  await tab.play(text("Sec"));
  await tab.load("other.gguf");
  assert.equal((await tab.script()).closed, 1);
  await tab.say("Three");
  await tab.play(text("Thi"));
  await tab.box.fill("A draft");

  await tab.page.reload();
  await tab.reaches("empty");
  assert.deepEqual(await tab.texts(".answer"), ["First", "Sec", "Thi"]);
  assert.deepEqual(await tab.texts(".author"), ["tiny", "tiny", "other"]);
  assert.deepEqual(await tab.texts(".note"), ["1 token", "Stopped · 1 token", "Unfinished · 1 token"]);
  await tab.box.press("Enter");
  await tab.tells(/No model is open/);
  await tab.load();
  await tab.box.press("Enter");
  const [chat] = (await tab.script()).chats;
  assert.deepEqual(chat.map(({ content }) => content), ["One", "First", "Two", "Sec", "Three", "Thi", "A draft"]);
  assert.deepEqual(chat.slice(-2).map(({ role }) => role), ["assistant", "user"]);
});

test("a new chat asks first, and then erases even an answer under way", async (t) => {
  const tab = await visitWithModel(t);
  await tab.say("Hello");
  await tab.play(text("Hi"));
  await tab.button("New chat").click();
  await tab.button("Erase").dispatchEvent("click", { detail: 2 });
  await tab.page.keyboard.press("Escape");
  await tab.button("New chat").press("Enter");
  await tab.page.keyboard.press("Enter");
  await tab.settle();
  assert.deepEqual([await tab.texts(".answer"), await tab.state()], [["Hi"], "answering"]);

  await tab.button("New chat").click();
  await tab.button("Erase").click();
  await tab.page.locator("article").waitFor({ state: "detached" });
  assert.deepEqual([await tab.focused(), await tab.state()], ["message", "ready"]);
  await tab.page.reload();
  await tab.reaches("empty");
  assert.deepEqual(await tab.texts("article"), []);
});

test("two tabs add to one conversation, and what is damaged in storage is passed over", async (t) => {
  const before = () => {
    if (location.protocol !== "http:") return;
    localStorage.setItem("quernel.exchange.1", "{");
    localStorage.setItem("quernel.exchange.2", '{"id":2,"question":null}');
  };
  const first = await visitWithModel(t, { before });
  const second = new Tab(await first.page.context().newPage());
  await second.page.goto(first.page.url());
  await second.reaches("empty");
  await second.load();
  await first.chat("One", "First");
  await second.page.getByText("First").waitFor();
  await second.chat("Two", "Second");
  await first.page.locator(".answer", { hasText: "Second" }).waitFor();
  await first.page.reload();
  await first.reaches("empty");
  assert.deepEqual(await first.texts(".answer"), ["First", "Second"]);
});

test("reasoning is apart from the answer and is not sent back, and markup stays text", async (t) => {
  const tab = await visitWithModel(t);
  const [thought, markup] = ["<b>Think</b>", "<img src=x onerror=alert(1)>"];
  await tab.say("<i>Hello</i>");
  await tab.play({ type: "reading", read: 1, prompt: 4 });
  assert.deepEqual(await tab.texts(".note"), ["Reading the conversation · 25%"]);
  await tab.play(reasoning(thought));
  assert.ok(await tab.page.getByText(thought).isVisible());
  await tab.play(text(markup), end());
  assert.deepEqual(await tab.texts(".reasoning, .answer"), [thought, markup]);
  assert.equal(await tab.page.locator("body :is(b, i, img)").count(), 0);
  assert.equal(await tab.page.getByRole("status").textContent(), markup);
  await tab.page.getByText("Reasoning").click();
  assert.ok(await tab.page.getByText(thought).isHidden());
  await tab.say("Go on");
  assert.equal((await tab.script()).chats[1][1].content, markup);
});

test("an answer that is empty or cut short says so", async (t) => {
  const tab = await visitWithModel(t);
  await tab.chat("One", " \n");
  await tab.say("Two");
  await tab.play(reasoning("Hm"), end());
  await tab.say("Three");
  await tab.button("Stop").click();
  await tab.say("Four");
  await tab.play(text("And so"), end("context"));
  assert.deepEqual(await tab.page.locator(".no-answer:visible").allInnerTexts(), [
    "The model gave an empty answer.",
    "The model reasoned, but gave no answer.",
    "No answer was written.",
  ]);
  await tab.tells(/conversation is full: the model holds 2,048 tokens/);
  assert.ok(await tab.button("Start a new chat").isVisible());
});

test("errors show neither a command's advice nor the browser's raw text", async (t) => {
  const tab = await visit(t);
  /** @type {[string, string, RegExp][]} */
  const failures = [
    ["bad_model", "the model lacks a key; give `--pre-tokenizer NAME`", /used: the model lacks a key\. Choose/],
    ["out_of_memory", "RangeError: Memory.grow(); try a smaller batch", /more memory .* smaller model\.$/],
    ["internal", "RuntimeError: unreachable", /could not be opened/],
  ];
  for (const [code, message, expected] of failures) {
    await tab.rewrite({ loadFailure: { code, message } });
    await tab.choose("tiny.gguf");
    assert.doesNotMatch(await tab.tells(expected), /`|Error|batch/);
  }
  await tab.rewrite({ loadFailure: undefined, canChat: false });
  await tab.choose("encoder.gguf");
  assert.equal(await tab.tells(/not a chat model/), await tab.page.getByRole("alert").textContent());
  assert.equal((await tab.script()).closed, 1);

  await tab.rewrite({ canChat: true });
  await tab.load();
  await tab.say("Hello");
  await tab.play(text("Half an ans"), { code: "internal", message: "RuntimeError: unreachable" });
  assert.doesNotMatch(await tab.tells(/stopped working/), /unreachable/);
  await tab.button("Open it again").click();
  await tab.reaches("ready");
  await tab.chat("Again", "Whole");
  assert.deepEqual(await tab.texts(".answer"), ["Half an ans", "Whole"]);
});
