// Compares the speed of the modules that were built last with the command's and wllama's, in interleaved rounds:
//   node bench/speed.js MODEL.gguf [--rounds 5] [--wllama node_modules/@wllama/wllama]
// QUERNEL and CHROMIUM name the command and the browser, if they are not on PATH.

import { join } from "node:path";
import { parseArgs } from "node:util";

import { serve } from "../serve.js";
import { launchChromium } from "../tests/chromium.js";
import { answer, run } from "../tests/command.js";
import { quernel } from "./engines.js";

/**
 * @import { Timing } from "./engines.js"
 * @typedef {{ prefill: number, decode: number }} Speeds
 * @typedef {{ name: string, threads: number, time(): Promise<Speeds>, rounds: Speeds[] }} Contender
 */

const THREADS = [1, 2];
const WORK = {
  prompt:
    "A quern is a pair of round stones that grind grain by hand. The lower one lies still, and the upper one turns " +
    "on a peg. Grain goes in through a hole at the top, and flour comes out at the rim. For thousands of years " +
    "nearly every household had one, and somebody sat at it for hours every morning. Write a long story about a " +
    "miller and her quern, in a village by the sea.",
  tokens: 64,
};
/** wllama rounds differently, so its text may part from ours, though not at once. */
const LEAST_IN_COMMON = 8;

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: "string", default: "5" }, wllama: { type: "string" } },
});
if (positionals.length !== 1 || !/^[1-9]\d*$/.test(flags.rounds)) {
  console.error("usage: node bench/speed.js MODEL.gguf [--rounds N] [--wllama FOLDER]");
  process.exit(2);
}
const [model] = positionals;
const expected = answer(model, WORK.prompt, "--temperature=0", `-n${WORK.tokens}`);

const server = await serve({
  files: {
    "/index.html": join(import.meta.dirname, "../tests/blank.html"),
    "/engines.js": join(import.meta.dirname, "engines.js"),
    "/model.gguf": model,
    ...(flags.wllama && {
      "/wllama.js": join(flags.wllama, "esm/index.js"),
      "/wllama.wasm": join(flags.wllama, "esm/wasm/wllama.wasm"),
    }),
  },
});
const browser = await launchChromium();
let promptTokens = 0;

/** @param {Timing} timing @param {boolean} isOurs */
function checked(timing, isOurs) {
  const text = timing.text.trimEnd();
  const isRight = isOurs ? text === expected : text.startsWith(expected.slice(0, LEAST_IN_COMMON));
  if (!isRight) throw new Error(`the text is\n${text}\nand the command's is\n${expected}`);
  promptTokens ||= timing.promptTokens;
  if (timing.promptTokens !== promptTokens) throw new Error(`${timing.promptTokens} of ${promptTokens} tokens read`);
  return timing;
}

/** @param {"quernel" | "wllama"} name @param {number} threads */
async function inChromium(name, threads) {
  const page = await browser.newPage();
  await page.goto(server.url);
  const loading = `import("/engines.js").then((engines) => engines.${name}("model.gguf", ${threads}))`;
  const engine = await page.evaluateHandle(loading);
  return async () => checked(await engine.evaluate((time, work) => Object(time)(work), WORK), name === "quernel");
}

/** @param {number} threads */
async function inNode(threads) {
  const engine = await quernel(model, threads);
  return async () => checked(await engine(WORK), true);
}

/** It decodes at the same depth as the others. @param {number} threads */
async function natively(threads) {
  const bench = (/** @type {string[]} */ ...sizes) =>
    JSON.parse(`${run("bench", model, "--json", "-r1", `-t${threads}`, ...sizes)}`);
  return async () => ({
    prefill: bench(`-p${promptTokens}`, "-n0").prefill_tps,
    decode: bench("-p0", `-d${promptTokens}`, `-n${WORK.tokens}`).decode_tps,
  });
}

/** @type {Record<string, (threads: number) => Promise<Contender["time"]>>} */
const PLACES = {
  Chromium: (threads) => inChromium("quernel", threads),
  node: inNode,
  native: natively,
  ...(flags.wllama && { "wllama in Chromium": (threads) => inChromium("wllama", threads) }),
};

/** @type {Contender[]} */
const contenders = [];
for (const [name, start] of Object.entries(PLACES)) {
  for (const threads of THREADS) {
    console.error(`warming up: ${name}, ${threads}`);
    const time = await start(threads);
    // This gives the compiler time to optimise.
    await time();
    contenders.push({ name, threads, time, rounds: [] });
  }
}
for (let round = 0; round < Number(flags.rounds); round++) {
  for (const { time, rounds } of contenders) rounds.push(await time());
}

/** @param {number[]} values */
const median = (values) => Number(values.toSorted((a, b) => a - b)[values.length >> 1].toPrecision(3));

/** @param {Contender} contender */
function row({ name, threads, rounds }) {
  /** @type {(phase: keyof Speeds, name: string, threads: number) => number} */
  const against = (phase, name, threads) => {
    const other = contenders.find((other) => other.name === name && other.threads === threads)?.rounds ?? [];
    return median(rounds.map((speeds, round) => speeds[phase] / other[round][phase]));
  };
  const columns = {
    prefill: median(rounds.map(({ prefill }) => prefill)),
    decode: median(rounds.map(({ decode }) => decode)),
    "prefill / native": against("prefill", "native", threads),
    "decode / native": against("decode", "native", threads),
    "decode / 1 thread": against("decode", name, 1),
  };
  return [`${name}, ${threads}`, columns];
}

console.log(`Chromium ${browser.version()}, node ${process.version}; ${promptTokens} + ${WORK.tokens} tokens`);
console.log(`Tokens a second by place and threads, and ratios within a round: medians of ${flags.rounds} rounds`);
console.table(Object.fromEntries(contenders.map(row)));
await Promise.all([browser.close(), server.close()]);
