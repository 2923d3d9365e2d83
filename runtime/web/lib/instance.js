// One thread's instance of the module in ../src.

import { explain, QuernelError } from "./error.js";

/**
 * @typedef {"open" | "tokenize" | "detokenize" | "logits" | "embed" | "reply" | "step"} Call
 * @typedef {{ module: WebAssembly.Module, memory: WebAssembly.Memory, stack: number, locals: number }} Seat
 *   What a helper needs to join an instance.
 *
 * @typedef {Record<Call | "keep_file" | "end_reply" | "help", () => void> & {
 *   start(threads: number): void,
 *   reserve(more: number): number,
 *   append(length: number): number,
 *   allocate(length: number, align: number): number,
 *   __wasm_init_tls(address: number): void,
 *   __stack_pointer: WebAssembly.Global,
 *   __tls_size: WebAssembly.Global,
 *   __tls_align: WebAssembly.Global,
 * }} Exports
 */

/** The memory's limits in pages of 64 KiB, with which the module is linked. */
export const [INITIAL_PAGES, MOST_PAGES] = [64, 65536];
const STACK_BYTES = 1 << 20;
/** No slice of WebAssembly's memory can be longer. */
const LARGEST_FILE = 2 ** 31 - 1;

/** The module has stopped half way, so its memory cannot be trusted. */
export class Trap extends QuernelError {}

/** A shared memory reserves all its addresses at once, which a phone may refuse. */
export function createMemory() {
  for (let maximum = MOST_PAGES; ; maximum /= 2) {
    try {
      return new WebAssembly.Memory({ initial: INITIAL_PAGES, maximum, shared: true });
    } catch (error) {
      if (maximum === INITIAL_PAGES) throw explain(error, "out_of_memory", "there is no memory for WebAssembly");
    }
  }
}

export class Instance {
  #module;
  #memory;
  #exports;
  /** What the module sent last. @type {{ value?: any, error?: { code: any, message: string }, panic?: string }} */
  #received = {};
  #fileBytes = 0;

  /** @param {WebAssembly.Module} module @param {WebAssembly.Memory} memory */
  constructor(module, memory) {
    /** @type {Record<string, (address: number, length: number) => void>} */
    const host = {
      // A decoder refuses shared memory, so this too needs a copy.
      receive_json: (address, length) => {
        this.#received = JSON.parse(new TextDecoder().decode(this.#bytes(address, length).slice()));
      },
      receive_floats: (address, count) => {
        this.#received = { value: new Float32Array(this.#bytes(address, 4 * count).slice().buffer) };
      },
    };
    this.#module = module;
    this.#memory = memory;
    this.#exports = /** @type {Exports} */ (new WebAssembly.Instance(module, { env: { memory }, host }).exports);
  }

  /** Makes this the leader, and returns a seat for each helper. @param {number} helpers @returns {Seat[]} */
  lead(helpers) {
    const { start, allocate, __tls_size, __tls_align } = this.#exports;
    this.#guard(() => start(helpers + 1));
    return Array.from({ length: helpers }, () => {
      const [stack, locals] = [allocate(STACK_BYTES, 16), allocate(__tls_size.value, __tls_align.value)];
      if (!stack || !locals) throw new QuernelError("out_of_memory", "there is not enough memory for the threads");
      return { module: this.#module, memory: this.#memory, stack, locals };
    });
  }

  /** Makes this a helper, and never returns. @param {Seat} seat */
  help({ stack, locals }) {
    this.#exports.__stack_pointer.value = stack + STACK_BYTES;
    this.#exports.__wasm_init_tls(locals);
    this.#guard(this.#exports.help);
  }

  /** Makes room for a file of just so many bytes. @param {number} size */
  expectFile(size) {
    checkSize(size);
    if (!this.#exports.reserve(size)) throw noRoomFor(size);
  }

  /** @param {Uint8Array} chunk */
  appendToFile(chunk) {
    const { append, reserve } = this.#exports;
    const size = this.#fileBytes + chunk.length;
    checkSize(size);
    let address = append(chunk.length);
    // For a file of unknown size, take all the room that there is. Its pages cost nothing until they are written.
    for (let more = LARGEST_FILE - this.#fileBytes; !address; more = Math.floor(0.75 * more)) {
      if (more < chunk.length) throw noRoomFor(size);
      if (reserve(more)) address = append(chunk.length);
    }
    this.#bytes(address, chunk.length).set(chunk);
    this.#fileBytes = size;
  }

  /** Loads the file. @param {string} options */
  open(options) {
    this.#guard(this.#exports.keep_file);
    return this.call("open", options);
  }

  /** Returns the result of a call, or throws its error. @param {Call} name @param {string} [json] */
  call(name, json) {
    if (json !== undefined) {
      const bytes = new TextEncoder().encode(json);
      if (!this.#exports.reserve(bytes.length)) throw noRoomFor(bytes.length);
      this.#bytes(this.#exports.append(bytes.length), bytes.length).set(bytes);
    }
    const { value, error } = this.#guard(this.#exports[name]);
    if (error) throw new QuernelError(error.code, error.message);
    return value;
  }

  endReply() {
    this.#guard(this.#exports.end_reply);
  }

  /** Addresses above 2 GiB arrive as negative numbers. @param {number} address @param {number} length */
  #bytes(address, length) {
    return new Uint8Array(this.#memory.buffer, address >>> 0, length);
  }

  /** Returns what the module sends during `call`. @param {() => void} call */
  #guard(call) {
    this.#received = {};
    try {
      call();
      return this.#received;
    } catch (trap) {
      const { panic } = this.#received;
      // Rust aborts without a panic only when an allocation fails.
      if (!panic && /unreachable/i.test(`${trap}`)) {
        throw new Trap("out_of_memory", "the model ran out of memory; load it again, with a smaller context");
      }
      throw new Trap("internal", `quernel has failed; load the model again (${panic ?? trap})`);
    }
  }
}

/** @param {number} size */
function checkSize(size) {
  if (size <= LARGEST_FILE) return;
  throw new QuernelError("unsupported", "WebAssembly cannot hold a file of 2 GiB or more; choose a smaller one");
}

/** @param {number} size */
function noRoomFor(size) {
  return new QuernelError("out_of_memory", `there is not enough memory for ${size} bytes`);
}
