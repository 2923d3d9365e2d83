// Prints how fast the module decodes under node: node speed.js MODEL.gguf

import { openAsBlob, readFileSync } from "node:fs";

import { build } from "./build.js";
import { Model } from "./www/quernel.js";

const [RUNS, TOKENS] = [5, 128];

if (process.argv.length !== 3) {
  console.error("usage: node speed.js MODEL.gguf");
  process.exit(2);
}
const file = await openAsBlob(process.argv[2]);
const model = new Model(await WebAssembly.compile(readFileSync(build())));
const { level } = await model.load(file);

function decode() {
  const content = "Write a long story about a miller and her quern.";
  const events = model.answer([{ role: "user", content }], { temperature: 0, maxTokens: TOKENS, draft: false });
  const { speed, tokens } = [...events].findLast((event) => "text" in event) ?? {};
  if (!speed) throw new Error("the answer was too short to time");
  return { speed, tokens };
}

// The first run gives the compiler time to optimise.
decode();
const runs = Array.from({ length: RUNS }, decode).sort((a, b) => a.speed - b.speed);
const { speed, tokens } = runs[RUNS >> 1];
console.log(`${speed.toFixed(1)} tokens/s (${level}, one thread, ${tokens} tokens, median of ${RUNS})`);
