// Times one greedy answer of each engine, in node or in a page, by its user's clock.

/**
 * @typedef {{ prompt: string, tokens: number }} Work
 * @typedef {{ text: string, promptTokens: number, prefill: number, decode: number }} Timing In tokens a second.
 * @typedef {(work: Work) => Promise<Timing>} Engine
 */

/** @param {string} source @param {number} threads @returns {Promise<Engine>} */
export async function quernel(source, threads) {
  const { Model } = await import("quernel");
  const model = await Model.load(source, { threads });
  if (model.info.threads !== threads) throw new Error(`quernel has ${model.info.threads} threads`);
  return async ({ prompt, tokens }) => {
    // This empties the cache, so that the prompt is read again.
    await model.logits([0]);
    const [watch, options] = [new Stopwatch(), { temperature: 0, maxTokens: tokens, draft: false }];
    for await (const event of model.events([{ role: "user", content: prompt }], options)) {
      if (event.type === "text") watch.add(event.text);
      if (event.type === "end") return watch.stop(event.prompt, event.tokens);
    }
    throw new Error("the answer has no end");
  };
}

/** @param {string} source @param {number} threads @returns {Promise<Engine>} */
export async function wllama(source, threads) {
  const { Wllama } = await import(`${location.origin}/wllama.js`);
  const model = new Wllama({ default: `${location.origin}/wllama.wasm` }, { suppressNativeLog: true });
  await model.loadModel([await (await fetch(source)).blob()], { n_threads: threads, n_ctx: 2048, n_gpu_layers: 0 });
  if (model.getNumThreads() !== threads) throw new Error(`wllama has ${model.getNumThreads()} threads`);
  return async ({ prompt, tokens }) => {
    const watch = new Stopwatch();
    const messages = [{ role: "user", content: prompt }];
    const request = { messages, temperature: 0, max_tokens: tokens, cache_prompt: false, stream: true };
    let counts;
    for await (const { choices, timings } of await model.createChatCompletion(request)) {
      if (choices[0]?.delta.content) watch.add(choices[0].delta.content);
      counts = timings ?? counts;
    }
    return watch.stop(counts.prompt_n, counts.predicted_n);
  };
}

/** Prefill lasts until the first piece of text, and decode from that to the last. */
class Stopwatch {
  #start = performance.now();
  /** @type {number[]} */
  #times = [];
  #text = "";

  /** @param {string} piece */
  add(piece) {
    this.#times.push(performance.now());
    this.#text += piece;
  }

  /** @param {number} promptTokens @param {number} tokens @returns {Timing} */
  stop(promptTokens, tokens) {
    if (this.#times.length < 8) throw new Error(`the answer is too short to time: ${this.#text}`);
    const [first, last] = [this.#times[0], this.#times[this.#times.length - 1]];
    const prefill = (1000 * promptTokens) / (first - this.#start);
    return { text: this.#text, promptTokens, prefill, decode: (1000 * (tokens - 1)) / (last - first) };
  }
}
