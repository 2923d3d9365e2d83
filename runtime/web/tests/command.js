// What the native command gives, which the package has to match. QUERNEL names it, and MODEL another model.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { join } from "node:path";

/** Of random weights. Tests that depend on a model's sizes always use this one. */
export const TINY = join(import.meta.dirname, "../../../tests/fixtures/state/lfm2.gguf");
export const MODEL = process.env.MODEL ?? TINY;

/** Long enough that even the tiny model's steps are shared among threads. */
const LONG = "The miller turns her quern, and the flour falls. ".repeat(8);

/** @type {import("./exercise.js").Input} */
export const INPUT = {
  prompt: `${LONG}Why is the sky blue?`,
  options: { seed: 7, maxTokens: 24 },
  text: "Grüße, 世界! <|im_end|>",
  ids: Array.from({ length: 40 }, (_, index) => (7 * index + 1) % 250),
  texts: ["A cat sleeps.", LONG],
};

/** @param {string[]} words */
export function run(...words) {
  return execFileSync(process.env.QUERNEL ?? "quernel", words, { stdio: "pipe", maxBuffer: 1 << 30 });
}

/** The answer to a first message. @param {string} model @param {string} prompt @param {string[]} flags */
export function answer(model, prompt, ...flags) {
  // The command escapes control characters, and ends its last line.
  const text = `${run("run", model, prompt, ...flags)}`;
  return text.replace(/\\u\{(\w+)\}/g, (_, code) => String.fromCodePoint(parseInt(code, 16))).trimEnd();
}

/** What `exercise` should return for `INPUT`. */
export function expectedOutput() {
  const { prompt, options, text, ids, texts } = INPUT;
  const vectors = `${run("embed", MODEL, ...texts)}`.trim().split("\n");
  return {
    answer: answer(MODEL, prompt, "--seed", `${options.seed}`, "-n", `${options.maxTokens}`),
    ids: JSON.parse(`${run("tokenize", MODEL, text)}`),
    text,
    logits: createHash("sha256").update(run("logits", MODEL, "--ids", `${ids}`)).digest("hex"),
    vectors: vectors.map((line) => JSON.parse(line).map(Math.fround)),
  };
}
