// A loaded model, in node.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { availableParallelism } from "node:os";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { Model, QuernelError } from "quernel";

import { answer, expectedOutput, INPUT, MODEL, TINY } from "./command.js";
import { exercise } from "./exercise.js";

const model = await Model.load(TINY, { threads: 2 });
after(() => model.close());

/** @param {string} content @returns {import("quernel").Message[]} */
const ask = (content) => [{ role: "user", content }];
const [HELLO, SHORT] = [ask("Hello"), { seed: 7, maxTokens: 24 }];
const expectedHello = answer(TINY, "Hello", "--seed", "7", "-n", "24");
const answersHello = async () => assert.equal((await model.answer(HELLO, SHORT)).trimEnd(), expectedHello);

for (const threads of [1, 2]) {
  test(`text, ids, logits and vectors are the command's on ${threads} threads`, async (t) => {
    const model = await Model.load(MODEL, { threads });
    t.after(() => model.close());
    assert.equal(model.info.threads, Math.min(threads, availableParallelism()));
    assert.deepEqual(await exercise(model, INPUT), expectedOutput());
  });
}

test("each option of sampling has the command's effect", async () => {
  /** @type {[import("quernel").AnswerOptions, string][]} */
  const cases = [
    [{ temperature: 0 }, "--temperature=0"],
    [{ topK: 2 }, "--top-k=2"],
    [{ topP: 0.3 }, "--top-p=0.3"],
    [{ minP: 0.7 }, "--min-p=0.7"],
    [{ stop: [expectedHello.slice(6, 8)] }, `--stop=${expectedHello.slice(6, 8)}`],
  ];
  for (const [options, flag] of cases) {
    const text = (await model.answer(HELLO, { ...SHORT, ...options })).trimEnd();
    assert.equal(text, answer(TINY, "Hello", "--seed", "7", "-n", "24", flag), flag);
    assert.notEqual(text, expectedHello, flag);
  }
});

test("answers with no seed differ", async () => {
  const texts = await Promise.all([1, 2, 3, 4].map(() => model.answer(HELLO, { maxTokens: 24, seed: undefined })));
  assert.ok(new Set(texts).size > 1);
});

test("events tell of the reading, the text and the end", async () => {
  const events = [];
  for await (const event of model.events(ask("Go on. ".repeat(30)), SHORT)) events.push(event);
  assert.match(events.map(({ type }) => type).join(" "), /^(reading )+(text )+end$/);
  const [first, last] = [events[0], events.at(-1)];
  assert.ok(first.type === "reading" && first.read < first.prompt);
  assert.deepEqual(last, { type: "end", reason: "length", prompt: first.prompt, tokens: 24 });
});

test("reasoning has events of its own, and is not in the stream", async (t) => {
  const template = "{{ messages[0].content }}{% if add_generation_prompt %}<think>{% endif %}";
  const thinker = await Model.load(TINY, { template, threads: 1 });
  t.after(() => thinker.close());
  const types = [];
  for await (const { type } of thinker.events(HELLO, SHORT)) types.push(type);
  assert.match(types.join(" "), /^(reasoning )+end$/);
  assert.equal(await thinker.answer(HELLO, SHORT), "");
});

test("a full context ends an answer, and refuses a longer prompt", async (t) => {
  const small = await Model.load(TINY, { context: 40, threads: 1 });
  t.after(() => small.close());
  assert.equal(small.info.context, 40);
  let last;
  for await (last of small.events(HELLO, { seed: 7 }));
  assert.equal(last?.type === "end" && last.reason, "context");
  await assert.rejects(small.answer(ask("x ".repeat(100))), { code: "context_full" });
  await assert.rejects(small.embed(["x ".repeat(100)]), { code: "context_full" });
  assert.equal((await small.embed(["x ".repeat(100)], { truncate: true }))[0].length, small.info.width);
});

test("an abort throws its reason before a call, in the queue and during a wait", async () => {
  const reason = new Error("enough");
  const isReason = (/** @type {unknown} */ error) => error === reason;
  await assert.rejects(model.answer(HELLO, { signal: AbortSignal.abort(reason) }), isReason);

  const controller = new AbortController();
  const calls = [1, 2].map((seed) => model.answer(ask("x ".repeat(100)), { seed, signal: controller.signal }));
  controller.abort(reason);
  await Promise.all(calls.map((call) => assert.rejects(call, isReason)));
  await answersHello();
});

test("a loop may call the model, be left, or be forgotten", async () => {
  for await (const text of model.stream(HELLO, { seed: 7 })) {
    assert.equal(await model.detokenize(await model.tokenize(text)), text);
    await answersHello();
    break;
  }
  await model.stream(HELLO, SHORT).next();
  await answersHello();
});

test("answers that are asked for together are those that each would be alone", async () => {
  const prompts = ["Hello", "Why?", "Hello, again"];
  const texts = await Promise.all(prompts.map((prompt) => model.answer(ask(prompt), SHORT)));
  const expected = prompts.map((prompt) => answer(TINY, prompt, "--seed", "7", "-n", "24"));
  assert.deepEqual(texts.map((text) => text.trimEnd()), expected);
});

test("bad arguments are named, and the model goes on", async () => {
  /** @type {any} */
  const loose = model;
  /** @type {any} */
  const cycle = { role: "user" };
  cycle.content = [cycle];
  /** @type {[() => Promise<unknown>, RegExp][]} */
  const cases = [
    [() => loose.answer(), /messages/],
    [() => loose.answer("Hello"), /messages/],
    [() => loose.answer([]), /messages.*empty/],
    [() => loose.answer([{ role: "king", content: "" }]), /role/],
    [() => loose.answer([{ role: "user", content: 5 }]), /content/],
    [() => loose.answer([cycle]), /plain data/],
    [() => loose.answer(HELLO, null), /options/],
    [() => loose.answer(HELLO, { max_tokens: 5 }), /no option `max_tokens`/],
    [() => loose.answer(HELLO, { maxTokens: -1 }), /`maxTokens`/],
    [() => loose.answer(HELLO, { topP: 2 }), /`topP`/],
    [() => loose.answer(HELLO, { topP: NaN }), /`topP` cannot be NaN/],
    [() => loose.answer(HELLO, { seed: 0.5 }), /`seed`/],
    [() => loose.answer(HELLO, { signal: new AbortController() }), /AbortSignal/],
    [() => loose.tokenize(5), /string/],
    [() => loose.detokenize("1"), /ids/],
    [() => loose.detokenize([-1]), /ids/],
    [() => loose.detokenize([1_000_000]), /1000000/],
    [() => loose.logits([0.5]), /ids/],
    [() => loose.logits([1_000_000]), /1000000/],
    [() => loose.embed("A cat"), /texts/],
    [async () => Reflect.construct(Model, []), /Model\.load/],
  ];
  for (const [call, message] of cases) {
    await assert.rejects(call, { name: "QuernelError", code: "invalid", message }, `${call}`);
  }
  await answersHello();
});

test("empty and ill-formed input has a result", async () => {
  assert.deepEqual(await model.tokenize(""), []);
  assert.equal(await model.detokenize(new Uint32Array()), "");
  assert.deepEqual(await model.embed([]), []);
  assert.equal(await model.answer(HELLO, { maxTokens: 0 }), "");
  assert.equal(await model.detokenize(await model.tokenize("a\ud800")), "a\ufffd");
});

test("closing fails the calls that are under way and later ones, and can be repeated", async () => {
  const doomed = await Model.load(TINY, { threads: 2 });
  const isClosed = (/** @type {unknown} */ error) => error instanceof QuernelError && error.code === "closed";
  const calls = [doomed.answer(HELLO), doomed.logits([1])].map((call) => assert.rejects(call, isClosed));
  await Promise.all([doomed.close(), ...calls, doomed.close()]);
  await assert.rejects(doomed.tokenize("a"), isClosed);
});

test("an idle model uses no CPU", { timeout: 120_000 }, async () => {
  await answersHello();
  // A spinning helper would fill every period in which it ran; the compiler's threads soon finish.
  for (let quiet = 0; quiet < 5; ) {
    const before = process.cpuUsage();
    await sleep(100);
    const { user, system } = process.cpuUsage(before);
    quiet = user + system < 3000 ? quiet + 1 : 0;
  }
});

test("node lives while a model works, and ends though it is not closed", () => {
  const script = `
    import { Model } from "quernel";
    const model = await Model.load(${JSON.stringify(TINY)}, { threads: 2 });
    await model.stream(${JSON.stringify(HELLO)}).next();
    model.answer(${JSON.stringify(HELLO)}, ${JSON.stringify(SHORT)}).then(console.log);`;
  const options = { cwd: import.meta.dirname, timeout: 120_000 };
  const output = execFileSync(process.execPath, ["--input-type=module", "-e", script], options);
  assert.equal(`${output}`.trimEnd(), expectedHello);
});
