// Runs the model away from the page's thread, one request at a time.

import { Model } from "./quernel.js";

/**
 * @import { AnswerEvent, Description, Message } from "./quernel.js"
 * @typedef {{ file: Blob } | { messages: Message[] } | { stop: true }} Request
 * @typedef {{ loading: number } | { loaded: Description } | AnswerEvent | { end: "user" } | { error: string }} Reply
 */

/** @type {Model} */
let model;
let isStopping = false;

/** @param {Reply} reply */
const send = (reply) => postMessage(reply);

// Waiting for a message of its own lets the worker's others in, without a timer's least delay.
const { port1, port2 } = new MessageChannel();
const breathe = () =>
  new Promise((resolve) => {
    port1.onmessage = resolve;
    port2.postMessage(null);
  });

/** @param {Blob} file */
async function load(file) {
  model = new Model(await WebAssembly.compileStreaming(fetch("quernel.wasm")));
  send({ loaded: await model.load(file, (loading) => send({ loading })) });
}

/** @param {Message[]} messages */
async function answer(messages) {
  isStopping = false;
  for (const event of model.answer(messages)) {
    send(event);
    if ("end" in event) return;
    await breathe();
    if (isStopping) return send({ end: "user" });
  }
}

onmessage = async (/** @type {MessageEvent<Request>} */ { data }) => {
  try {
    if ("file" in data) await load(data.file);
    else if ("messages" in data) await answer(data.messages);
    else isStopping = true;
  } catch (error) {
    send({ error: error instanceof Error ? error.message : String(error) });
  }
};
