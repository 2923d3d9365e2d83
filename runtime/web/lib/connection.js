// A model's threads, as its user's thread sees them. worker.js is the other end.

import { explain, QuernelError } from "./error.js";
import { withOurNames } from "./options.js";
import { startThread } from "./platform.js";

/**
 * @import { Thread } from "./platform.js"
 * @import { Method, Reply } from "./worker.js"
 * @typedef {{ signal?: AbortSignal, transfer?: Transferable[] }} CallOptions
 * @typedef {{ replies: Reply[], wake: () => void }} Mailbox
 */

/** Carries calls to the leader, which is the thread that has the model, and the replies back. */
export class Connection {
  /** The leader, and then its helpers. @type {Thread[]} */
  #threads = [];
  /** Of the calls that the leader has not finished. @type {Map<number, Mailbox>} */
  #mailboxes = new Map();
  #calls = 0;
  /** Why there can be no more calls. @type {QuernelError | undefined} */
  #end;

  /**
   * Starts the leader, with an instance of the module, and its helpers.
   * @param {WebAssembly.Module} module
   * @param {number} threads
   */
  async start(module, threads) {
    if (this.#end) throw this.#end;
    this.#startThread();
    // The memory goes straight to the helpers: here it would outlive them until the next garbage collection.
    const ports = Array.from({ length: threads - 1 }, () => {
      const { port1, port2 } = new MessageChannel();
      this.#startThread().postMessage({ leader: port2 }, [port2]);
      return port1;
    });
    await this.call("start", [module, ports], { transfer: ports });
  }

  /**
   * Calls a method that has one result.
   * @param {Method} method @param {unknown[]} values @param {CallOptions} [options]
   */
  async call(method, values, options) {
    let result;
    for await (result of this.iterate(method, values, options));
    return result;
  }

  /**
   * Calls a method that has many results. The leader does not wait for them to be taken.
   * @param {Method} method @param {unknown[]} values @param {CallOptions} [options]
   * @returns {AsyncGenerator<any, void>}
   */
  async *iterate(method, values, { signal, transfer = [] } = {}) {
    signal?.throwIfAborted();
    if (this.#end) throw this.#end;
    const [id, leader] = [++this.#calls, this.#threads[0]];
    /** @type {Mailbox} */
    const mailbox = { replies: [], wake() {} };
    const cancel = () => {
      if (this.#finish(id)) leader.postMessage({ cancel: id }, []);
      mailbox.wake();
    };
    leader.postMessage({ id, method, values }, transfer);
    leader.ref?.();
    this.#mailboxes.set(id, mailbox);
    signal?.addEventListener("abort", cancel);
    try {
      for (;;) {
        signal?.throwIfAborted();
        if (this.#end) throw this.#end;
        const reply = mailbox.replies.shift();
        if (!reply) await new Promise((resolve) => (mailbox.wake = () => resolve(null)));
        else if (reply.error) throw new QuernelError(reply.error.code, withOurNames(reply.error.message));
        else if (reply.done) return;
        else yield reply.value;
      }
    } finally {
      signal?.removeEventListener("abort", cancel);
      cancel();
    }
  }

  /** Ends the threads, and fails every call from now on. */
  async close(reason = new QuernelError("closed", "the model has been closed")) {
    this.#end ??= reason;
    this.#mailboxes.forEach((mailbox) => mailbox.wake());
    this.#mailboxes.clear();
    await Promise.all(this.#threads.splice(0).map((thread) => thread.terminate()));
  }

  #startThread() {
    /** @param {unknown} reason */
    const fail = (reason) => this.close(explain(reason, "module", "quernel's worker cannot run"));
    try {
      const thread = startThread((reply) => this.#receive(reply), fail);
      this.#threads.push(thread);
      return thread;
    } catch (error) {
      fail(error);
      throw this.#end;
    }
  }

  /** @param {Reply} reply */
  #receive(reply) {
    if (reply.fatal) return void this.close(new QuernelError(reply.fatal.code, reply.fatal.message));
    const mailbox = this.#mailboxes.get(reply.id);
    if (reply.done || reply.error) this.#finish(reply.id);
    mailbox?.replies.push(reply);
    mailbox?.wake();
  }

  /** Expects no more replies to a call, and says whether any were expected. @param {number} id */
  #finish(id) {
    const wasRunning = this.#mailboxes.delete(id);
    if (wasRunning && this.#mailboxes.size === 0) this.#threads[0].unref?.();
    return wasRunning;
  }
}
