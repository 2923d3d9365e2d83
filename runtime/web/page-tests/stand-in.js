// Takes the package's place in the browser, for tests that need a certain answer at a certain moment.
// Any file is a model to it, and its answers are the steps that the test hands to `play`.

/**
 * @import { AnswerEvent, LoadOptions, Message } from "quernel"
 * @typedef {{ code: string, message: string }} Failure
 * @typedef {AnswerEvent | Failure} Step
 */

/** @type {Step[]} */
const steps = [];
let wake = () => {};

/** What the page has done, and what the next `Model.load` will do. */
export const script = {
  /** @type {Message[][]} */
  chats: [],
  closed: 0,
  /** @type {Failure | undefined} */
  loadFailure: undefined,
  canChat: true,
};

/** @param {Step[]} more */
export function play(more) {
  steps.push(...more);
  wake();
}

/** @param {Failure} failure */
const errorOf = ({ code, message }) => Object.assign(new Error(message), { code });

export class Model {
  info = { architecture: "llama", layers: 30, context: 2048, threads: 2, level: "simd128", canChat: script.canChat };

  /** @param {Blob | Response} source @param {LoadOptions} options */
  static async load(source, { onProgress }) {
    if (script.loadFailure) throw errorOf(script.loadFailure);
    const { byteLength } = await source.arrayBuffer();
    onProgress?.({ loaded: byteLength, total: byteLength });
    return new Model();
  }

  /** @param {Message[]} messages @param {{ signal: AbortSignal }} options */
  async *events(messages, { signal }) {
    script.chats.push(messages);
    signal.onabort = () => wake();
    for (;;) {
      signal.throwIfAborted();
      const step = steps.shift();
      if (!step) await new Promise((resolve) => (wake = () => resolve(null)));
      else if ("code" in step) throw errorOf(step);
      else yield step;
      if (step?.type === "end") return;
    }
  }

  async close() {
    script.closed++;
  }
}
