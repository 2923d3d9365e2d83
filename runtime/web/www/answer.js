// Asks a model, and turns its events into an exchange.

/**
 * @import { Model } from "quernel"
 * @import { Exchange } from "./conversation.js"
 */

/** `?seed=7` in the page's address gives the text of `quernel run --seed 7`. */
const seedText = new URLSearchParams(location.search).get("seed");
const seed = seedText ? Number(seedText) : undefined;

/** Earlier reasoning is left out, as chat templates expect. @param {Exchange[]} earlier @param {string} question */
function messages(earlier, question) {
  const turns = [...earlier.flatMap((exchange) => [exchange.question, exchange.answer]), question];
  return turns.map((content, index) => /** @type {const} */ ({ role: index % 2 ? "assistant" : "user", content }));
}

/**
 * Yields the exchange anew each time that it grows. The signal ends it without an error.
 * @param {Model} model
 * @param {Exchange[]} earlier
 * @param {Exchange} exchange
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<Exchange>}
 */
export async function* answer(model, earlier, exchange, signal) {
  /** The speed counts from this piece, to leave out the prompt. @type {{ time: number, tokens: number } | undefined} */
  let first;
  try {
    for await (const event of model.events(messages(earlier, exchange.question), { seed, signal })) {
      exchange = { ...exchange, read: undefined };
      if (event.type === "reading") exchange.read = event.read / event.prompt;
      else if (event.type === "end") Object.assign(exchange, { end: event.reason, tokens: event.tokens });
      else {
        const [time, tokens] = [performance.now(), event.tokens];
        first ??= { time, tokens };
        exchange[event.type === "text" ? "answer" : "reasoning"] += event.text;
        exchange.tokens = tokens;
        if (time > first.time) exchange.speed = (1000 * (tokens - first.tokens)) / (time - first.time);
      }
      yield exchange;
    }
  } catch (error) {
    if (!signal.aborted) throw error;
    yield { ...exchange, end: "user" };
  }
}
