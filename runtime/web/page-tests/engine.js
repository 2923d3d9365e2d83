// The page on the real package, with the tiny model.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import { TINY_MODEL, tinyModel } from "./model-site.js";
import { visit, visitWithModel } from "./visit.js";

const SEED = 7;
const REAL = { isReal: true, query: `?seed=${SEED}` };

/** Checks that a first message gets the command's answer. @param {import("./visit.js").Tab} tab */
async function answersAsTheCommand(tab) {
  const [command, question] = [process.env.QUERNEL ?? "quernel", "Why is the sky blue?"];
  const native = execFileSync(command, ["run", TINY_MODEL, question, "--seed", `${SEED}`], {
    encoding: "utf8",
    stdio: "pipe",
  });
  assert.ok(native.length > 20);
  await tab.say(question);
  await tab.reaches("ready");
  // The command escapes control characters.
  const raw = native.replace(/\\u\{(\w+)\}/g, (_, code) => String.fromCodePoint(parseInt(code, 16)));
  assert.deepEqual(await tab.texts(".answer"), [raw.trim()]);
}

test("a downloaded model gives the command's answer, and says what it is", async (t) => {
  const tab = await visit(t, REAL);
  await tab.download("whole/tiny.gguf");
  await tab.reaches("ready");
  await answersAsTheCommand(tab);
  assert.match(`${await tab.texts(".note")}`, /\d+ tokens/);
  await tab.button("Model: tiny").click();
  assert.match(await tab.page.locator("#in-use").innerText(), /tiny\.gguf\s+lfm2 · \d+\slayers · context/);
});

test("a bad file is explained without a command's advice, and the model in use goes on", async (t) => {
  const tab = await visit(t, REAL);
  await tab.choose("page.gguf", Buffer.from("<!doctype html><html><body>Sign in</body></html>"));
  await tab.tells(/^page\.gguf cannot be used: .*HTML.*\. Choose another GGUF file\.$/);
  await tab.load();
  assert.ok(await tab.notice.isHidden());
  const pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n";
  await tab.choose("pointer.gguf", Buffer.from(pointer));
  assert.doesNotMatch(await tab.tells(/^pointer\.gguf .*LFS pointer/), /`|pull/);
  await tab.choose("nothing.gguf", Buffer.alloc(0));
  await tab.tells(/^nothing\.gguf .*empty/);
  await tab.choose("cut.gguf", tinyModel.subarray(0, 30_000));
  await tab.tells(/^cut\.gguf .*30,?000/);
  await answersAsTheCommand(tab);
});

test("the model is not blamed when a part of the package is missing", async (t) => {
  const tab = await visit(t, REAL);
  const context = tab.page.context();
  for (const missing of ["**/lib/index.js", "**/*.wasm", "**/lib/worker.js"]) {
    await context.route(missing, (route) => route.fulfill({ status: 404 }));
    await tab.choose("tiny.gguf");
    assert.doesNotMatch(await tab.tells(/could not start its engine/), /tiny|fetch|WebAssembly|404/);
    await context.unroute(missing);
    await tab.page.reload();
    await tab.reaches("empty");
  }
  await tab.load();
});

test("a message that overflows the context is handed back, with advice that the page can follow", async (t) => {
  const tab = await visitWithModel(t, REAL);
  const long = "x ".repeat(5000).trim();
  await tab.say(long);
  assert.doesNotMatch(await tab.tells(/too long: the model holds [\d,]+ tokens/), /enlarge/);
  assert.equal(await tab.box.inputValue(), long);
  await answersAsTheCommand(tab);

  await tab.say(long);
  assert.doesNotMatch(await tab.tells(/does not fit in this conversation/), /enlarge/);
  await tab.button("Start a new chat").click();
  await tab.button("Erase").click();
  await tab.page.locator("article").waitFor({ state: "detached" });
  assert.equal(await tab.box.inputValue(), long);
  await answersAsTheCommand(tab);
});
