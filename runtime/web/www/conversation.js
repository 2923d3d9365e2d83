// The conversation as data. Each exchange is stored under a key of its own, so that no tab overwrites another's.

import { browserStore, watchOtherTabs } from "./storage.js";

/**
 * @typedef {object} Exchange A question and its answer.
 * @property {number} id When it was asked, in milliseconds.
 * @property {string} question
 * @property {string} author The name of the model that answered.
 * @property {string} reasoning
 * @property {string} answer
 * @property {number} tokens
 * @property {number} [speed] In tokens a second.
 * @property {number} [read] The fraction of the prompt that the model has read, until it writes.
 * @property {"stop" | "length" | "context" | "user" | "error"} [end] What ended the answer, if anything has.
 */

const KEY = "exchange.";

/** Nothing if the text is not an exchange. @param {string} text @returns {Exchange | undefined} */
function parse(text) {
  try {
    const value = JSON.parse(text);
    const texts = [value.question, value.author, value.reasoning, value.answer];
    const numbers = [value.id, value.tokens, value.speed ?? 0];
    return texts.every((part) => typeof part === "string") && numbers.every(Number.isFinite) ? value : undefined;
  } catch {
    return undefined;
  }
}

export class Conversation {
  /** @type {Map<string, Exchange>} */
  #exchanges = new Map();
  /** The keys that the browser would not store. @type {Set<string>} */
  #unsaved = new Set();
  #onChange;

  /** Takes up the stored conversation. @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
    for (const [key, text] of browserStore.read()) this.#adopt(key, text);
    watchOtherTabs((key, text) => {
      this.#adopt(key, text);
      onChange();
    });
  }

  /** Oldest first. */
  get exchanges() {
    return [...this.#exchanges.values()].sort((a, b) => a.id - b.id);
  }

  /** Whether all of it would survive a reload. */
  get isSaved() {
    return this.#unsaved.size === 0;
  }

  /** The exchange that would come next. @param {string} question @param {string} author @returns {Exchange} */
  next(question, author) {
    const id = Math.max(Date.now(), (this.exchanges.at(-1)?.id ?? 0) + 1);
    return { id, question, author, reasoning: "", answer: "", tokens: 0 };
  }

  /** Adds an exchange, or replaces the one with its id. @param {Exchange} exchange */
  put(exchange) {
    const key = KEY + exchange.id;
    this.#exchanges.set(key, exchange);
    if (browserStore.write(key, JSON.stringify(exchange))) this.#unsaved.delete(key);
    else this.#unsaved.add(key);
    this.#onChange();
  }

  /** @param {Exchange[]} exchanges */
  remove(exchanges) {
    for (const key of exchanges.map(({ id }) => KEY + id)) {
      this.#exchanges.delete(key);
      this.#unsaved.delete(key);
      browserStore.write(key, "");
    }
    this.#onChange();
  }

  /** @param {string} key @param {string} text */
  #adopt(key, text) {
    const exchange = key.startsWith(KEY) && parse(text);
    if (exchange) this.#exchanges.set(key, exchange);
    else this.#exchanges.delete(key);
  }
}
