// The class that users see.

import { Connection } from "./connection.js";
import { QuernelError } from "./error.js";
import { compileModule } from "./module.js";
import { idsToJson, parseLoadOptions, parseRequest, textsToJson, textToJson } from "./options.js";
import { usableCpus } from "./platform.js";
import { read } from "./source.js";

/**
 * @import { AnswerOptions, LoadOptions, Message } from "./options.js"
 * @import { Source } from "./source.js"
 */

/**
 * @typedef {object} ModelInfo
 * @property {string} architecture As GGUF names it.
 * @property {number} layers
 * @property {number} width The length of an embedding.
 * @property {number} vocabulary The number of tokens, and the length of a row of logits.
 * @property {number} context The most tokens in a conversation.
 * @property {number} threads How many it runs on.
 * @property {string} level The instruction set of its kernels.
 * @property {boolean} canChat Whether it can answer messages.
 */

/**
 * @typedef {{ type: "reading", read: number, prompt: number }
 *   | { type: "text" | "reasoning", text: string, tokens: number }
 *   | { type: "end", reason: "stop" | "length" | "context", prompt: number, tokens: number }} AnswerEvent
 *   `prompt` counts the conversation's tokens, `read` those of them that are evaluated, and `tokens` the answer's.
 */

/** A language model on threads of its own. Calls may be made at any time, and take turns. */
export class Model {
  #connection;

  /**
   * Use `Model.load`.
   * @private
   * @param {Connection} connection
   * @param {ModelInfo} info
   */
  constructor(connection, info) {
    if (!(connection instanceof Connection)) throw new QuernelError("invalid", "use `await Model.load(source)`");
    this.#connection = connection;
    /** What it is, and how it runs. @readonly @type {Readonly<ModelInfo>} */
    this.info = Object.freeze(info);
  }

  /**
   * Streams a GGUF file into the model's memory, and prepares it.
   * @param {Source} source
   * @param {LoadOptions} [options]
   * @returns {Promise<Model>}
   */
  static async load(source, options = {}) {
    const { signal, ...settings } = parseLoadOptions(options);
    signal?.throwIfAborted();
    const [connection, reading] = [new Connection(), new AbortController()];
    /** @type {() => void} */
    let abort = () => {};
    /** @type {Promise<never>} */
    const aborted = new Promise((_, reject) => (abort = () => reject(signal?.reason)));
    signal?.addEventListener("abort", abort);
    try {
      return new Model(connection, await Promise.race([aborted, open(connection, source, reading.signal, settings)]));
    } catch (error) {
      reading.abort();
      await connection.close();
      throw error;
    } finally {
      signal?.removeEventListener("abort", abort);
    }
  }

  /**
   * The assistant's next turn, with its reasoning and its progress. Leaving the loop stops it.
   * @param {readonly Message[]} messages The whole conversation. What the model has read already is not read again.
   * @param {AnswerOptions} [options]
   * @returns {AsyncGenerator<AnswerEvent, void, undefined>}
   */
  async *events(messages, options = {}) {
    const { signal, json } = parseRequest(messages, options);
    yield* this.#connection.iterate("reply", [json], { signal });
  }

  /**
   * The text of the assistant's next turn, piece by piece. Leaving the loop stops it.
   * @param {readonly Message[]} messages
   * @param {AnswerOptions} [options]
   * @returns {AsyncGenerator<string, void, undefined>}
   */
  async *stream(messages, options) {
    for await (const event of this.events(messages, options)) if (event.type === "text") yield event.text;
  }

  /**
   * The whole text of the assistant's next turn.
   * @param {readonly Message[]} messages
   * @param {AnswerOptions} [options]
   * @returns {Promise<string>}
   */
  async answer(messages, options) {
    let text = "";
    for await (const piece of this.stream(messages, options)) text += piece;
    return text;
  }

  /**
   * The ids of a text, with no control tokens.
   * @param {string} text
   * @returns {Promise<number[]>}
   */
  async tokenize(text) {
    return this.#connection.call("convert", ["tokenize", textToJson(text)]);
  }

  /**
   * The text of some ids, without their control tokens.
   * @param {ArrayLike<number>} ids
   * @returns {Promise<string>}
   */
  async detokenize(ids) {
    return this.#connection.call("convert", ["detokenize", idsToJson(ids)]);
  }

  /**
   * For each id, the logits of the token after it.
   * @param {ArrayLike<number>} ids
   * @returns {Promise<Float32Array[]>}
   */
  async logits(ids) {
    return rowsOf(await this.#connection.call("compute", ["logits", idsToJson(ids)]), this.info.vocabulary);
  }

  /**
   * A vector of length 1 for each text.
   * @param {readonly string[]} texts
   * @param {{ truncate?: boolean }} [options] With `truncate`, a text that is too long loses its end.
   * @returns {Promise<Float32Array[]>}
   */
  async embed(texts, options = {}) {
    return rowsOf(await this.#connection.call("compute", ["embed", textsToJson(texts, options)]), this.info.width);
  }

  /**
   * Ends its threads and frees its memory. Calls that are under way fail, as do later ones.
   * @returns {Promise<void>}
   */
  close() {
    return this.#connection.close();
  }
}

/**
 * @param {Connection} connection
 * @param {Source} source
 * @param {AbortSignal} signal
 * @param {Omit<ReturnType<typeof parseLoadOptions>, "signal">} settings
 * @returns {Promise<ModelInfo>}
 */
async function open(connection, source, signal, { onProgress, threads, json }) {
  const start = async () => connection.start(await compileModule(), chooseThreads(threads));
  const [{ size, chunks }] = await Promise.all([read(source, signal), start()]);
  if (size !== undefined) await connection.call("expectFile", [size]);
  let [loaded, total] = [0, size];
  // One buffer goes to and fro. Posting a chunk itself would copy all of its buffer, or take that from its owner.
  let shuttle = new Uint8Array();
  for await (const chunk of chunks) {
    if (shuttle.length < chunk.length) shuttle = new Uint8Array(chunk.length);
    shuttle.set(chunk);
    shuttle = await connection.call("appendToFile", [shuttle, chunk.length], { transfer: [shuttle.buffer] });
    loaded += chunk.length;
    // Another origin may hide that it compressed the file.
    if (total !== undefined && loaded > total) total = undefined;
    onProgress?.({ loaded, total });
  }
  signal.throwIfAborted();
  if (total !== loaded) onProgress?.({ loaded, total: loaded });
  const { can_chat: canChat, ...info } = await connection.call("open", [json]);
  return { ...info, canChat };
}

/** Of many CPUs, about half are second threads of a core or slow cores, and add nothing. @param {number} [asked] */
function chooseThreads(asked) {
  const cpus = usableCpus();
  return Math.min(cpus, asked ?? Math.max(4, Math.min(8, cpus >> 1)));
}

/** @param {Float32Array} values @param {number} length */
function rowsOf(values, length) {
  return Array.from({ length: values.length / length }, (_, row) => values.subarray(row * length, (row + 1) * length));
}
