// A model's threads start here. The first is the leader, which serves calls, and the others help it compute.

import { explain } from "./error.js";
import { createMemory, Instance, Trap } from "./instance.js";
import { letMessagesIn, listenToParent } from "./platform.js";

/**
 * @import { ErrorCode } from "./error.js"
 * @import { Seat } from "./instance.js"
 * @typedef {keyof typeof METHODS} Method
 * @typedef {{ id: number, method: Method, values: any[] }} Call
 * @typedef {{ code: ErrorCode, message: string }} Failure
 * @typedef {{ id: number, value?: any, done?: true, error?: Failure, fatal?: Failure }} Reply
 *   A call has any number of values, and then is done or has an error. What is fatal ends the model.
 */

/** @type {Instance} */
let instance;

/** Each yields its results. Other messages get in wherever one yields, even if it yields nothing. */
const METHODS = {
  /** @param {WebAssembly.Module} module @param {MessagePort[]} helpers */
  async *start(module, helpers) {
    instance = new Instance(module, createMemory());
    const seats = instance.lead(helpers.length);
    await Promise.all(helpers.map((port, index) => seatHelper(port, seats[index])));
    yield;
  },
  /** @param {number} size */
  *expectFile(size) {
    yield instance.expectFile(size);
  },
  /** @param {Uint8Array} shuttle @param {number} length */
  *appendToFile(shuttle, length) {
    instance.appendToFile(shuttle.subarray(0, length));
    yield shuttle;
  },
  /** @param {string} options */
  *open(options) {
    yield instance.open(options);
  },
  /** @param {"logits" | "embed"} name @param {string} json */
  *compute(name, json) {
    yield instance.call(name, json);
  },
  /** @param {"tokenize" | "detokenize"} name @param {string} json */
  *convert(name, json) {
    yield instance.call(name, json);
  },
  /** @param {string} request */
  *reply(request) {
    instance.call("reply", request);
    try {
      for (let event; event?.type !== "end"; ) yield (event = instance.call("step") ?? undefined);
    } finally {
      instance.endReply();
    }
  },
};

/** The calls that have neither ended nor been cancelled. @type {Set<number>} */
const wanted = new Set();
/** Calls take turns, since the model has one cache. */
let queue = Promise.resolve();

const parent = listenToParent((/** @type {Call | { cancel: number } | { leader: MessagePort }} */ message) => {
  if ("leader" in message) return becomeHelper(message.leader);
  if ("cancel" in message) return void wanted.delete(message.cancel);
  wanted.add(message.id);
  // The tokenizer needs no cache, so it does not wait for an answer to end.
  if (message.method === "convert") serve(message);
  else queue = queue.then(() => serve(message));
});

/** @param {Call} call */
async function serve({ id, method, values }) {
  try {
    if (!wanted.has(id)) return;
    for await (const value of Reflect.apply(METHODS[method], undefined, values)) {
      if (value !== undefined) parent.postMessage({ id, value }, ArrayBuffer.isView(value) ? [value.buffer] : []);
      if (method === "reply") await letMessagesIn();
      if (!wanted.has(id)) return;
    }
    parent.postMessage({ id, done: true }, []);
  } catch (error) {
    parent.postMessage({ id, [error instanceof Trap ? "fatal" : "error"]: describe(error) }, []);
  } finally {
    wanted.delete(id);
  }
}

/** Waits until the helper has an instance. @param {MessagePort} port @param {Seat} seat */
async function seatHelper(port, seat) {
  port.postMessage(seat);
  await new Promise((resolve) => (port.onmessage = resolve));
  port.close();
}

/** @param {MessagePort} leader */
function becomeHelper(leader) {
  leader.onmessage = (/** @type {MessageEvent<Seat>} */ { data: seat }) => {
    try {
      instance = new Instance(seat.module, seat.memory);
      leader.postMessage("ready");
      instance.help(seat);
    } catch (error) {
      // The leader may wait for this thread's work for ever, so it is not the one to tell.
      parent.postMessage({ fatal: describe(error) }, []);
    }
  };
}

/** An error loses its code on the way between threads. @param {unknown} error @returns {Failure} */
function describe(error) {
  const isLinking = error instanceof WebAssembly.LinkError;
  const { code, message } = isLinking
    ? explain(error, "module", "quernel's WebAssembly module does not belong to this release")
    : explain(error, "internal", "quernel has failed");
  return { code, message };
}
