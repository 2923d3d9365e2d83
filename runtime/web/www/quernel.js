// The JavaScript half of the module in ../src, for a worker or for node.

/**
 * @typedef {{ role: "system" | "user" | "assistant", content: string }} Message
 * @typedef {{ architecture: string, layers: number, context: number, level: string }} Description
 * @typedef {{ temperature?: number, seed?: number, maxTokens?: number, draft?: boolean }} AnswerOptions
 *
 * @typedef {{ read: number, prompt: number }} Reading So many tokens of the prompt have been read.
 * @typedef {{ text: string, tokens: number, speed?: number }} Piece More text, the tokens so far, and those a second.
 * @typedef {{ end: "model" | "length" | "context" }} End What ended the answer.
 * @typedef {Reading | Piece | End} AnswerEvent
 *
 * @typedef {object} Exports
 * @property {WebAssembly.Memory} memory
 * @property {(length: number) => number} inbox
 * @property {(prepack: boolean) => void} open
 * @property {() => void} step
 */

/** No slice of WebAssembly's memory can be longer. */
const LARGEST_FILE = 2 ** 31 - 1;

/** Prepacked weights decode faster, but are a second copy. */
const LARGEST_TO_PREPACK = 2 ** 29;

/** A model in an instance of its own, so that dropping it frees all its memory. */
export class Model {
  /** @type {Exports} */
  #exports;
  /** @type {any} */
  #event;

  /** @param {WebAssembly.Module} module */
  constructor(module) {
    /** @type {(address: number, length: number) => void} */
    const receive = (address, length) => {
      this.#event = JSON.parse(new TextDecoder().decode(this.#bytes(address, length)));
    };
    this.#exports = /** @type {Exports} */ (new WebAssembly.Instance(module, { host: { receive } }).exports);
  }

  /**
   * Streams a GGUF file into the module's memory, and loads it.
   * @param {Blob} file
   * @param {(fraction: number) => void} [onProgress]
   * @returns {Promise<Description>}
   */
  async load(file, onProgress) {
    if (file.size > LARGEST_FILE) {
      throw new Error("WebAssembly cannot hold a file of 2 GiB or more; choose a smaller model or quantization");
    }
    const [room, reader] = [this.#inbox(file.size), file.stream().getReader()];
    for (let done = 0, chunk; (chunk = (await reader.read()).value); done += chunk.length) {
      room.set(chunk, done);
      onProgress?.((done + chunk.length) / file.size);
    }
    return this.#call(() => this.#exports.open(file.size <= LARGEST_TO_PREPACK));
  }

  /**
   * The assistant's next turn, computed as it is asked for. To stop it, stop asking.
   * @param {Message[]} messages The whole conversation. What the model has read already is not read again.
   * @param {AnswerOptions} [options]
   * @returns {Generator<AnswerEvent>}
   */
  *answer(messages, options) {
    // The module has no source of randomness, nor a clock.
    const seed = Math.floor(Math.random() * 2 ** 32);
    const request = new TextEncoder().encode(JSON.stringify({ messages, seed, ...options }));
    this.#inbox(request.length).set(request);
    for (let first; ; ) {
      /** @type {AnswerEvent} */
      const event = this.#call(this.#exports.step);
      if ("text" in event) {
        const time = performance.now();
        first ??= { time, tokens: event.tokens };
        if (time > first.time) event.speed = (1000 * (event.tokens - first.tokens)) / (time - first.time);
      }
      yield event;
      if ("end" in event) return;
    }
  }

  /** Addresses above 2 GiB arrive as negative numbers. @param {number} address @param {number} length */
  #bytes(address, length) {
    return new Uint8Array(this.#exports.memory.buffer, address >>> 0, length);
  }

  /** @param {number} length */
  #inbox(length) {
    const address = this.#exports.inbox(length);
    if (address === 0) throw new Error(`there is not enough memory for ${length} bytes; choose a smaller model`);
    return this.#bytes(address, length);
  }

  /** Returns the event that a call sends, or throws its error. @param {() => void} call */
  #call(call) {
    this.#event = { error: "no model is loaded" };
    try {
      call();
    } catch (trap) {
      throw new Error(`the module stopped, perhaps out of memory; load the model again (${trap})`, { cause: trap });
    }
    if (this.#event.error) throw new Error(this.#event.error);
    return this.#event;
  }
}
