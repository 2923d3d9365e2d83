// What browsers and node do differently.

/**
 * @typedef {object} Port One end of a channel between threads.
 * @property {(message: any, transfer: any[]) => void} postMessage
 *
 * @typedef {Port & { terminate(): unknown, ref?(): void, unref?(): void }} Thread
 */

// Unlike an import, this is of no interest to bundlers.
const builtIn = globalThis.process?.getBuiltinModule?.bind(process);
const nodeThreads = builtIn?.("node:worker_threads");

/** Whether a string can be a path. */
export const HAS_FILES = builtIn !== undefined;

/** How many threads can work on one memory at once. A page that is not isolated cannot share its memory. */
export function usableCpus() {
  if (builtIn) return builtIn("node:os").availableParallelism();
  return globalThis.crossOriginIsolated ? navigator.hardwareConcurrency || 1 : 1;
}

/**
 * Opens a file, in node. A pipe has no known size.
 * @param {string | URL} path
 * @returns {Promise<{ size?: number, stream: ReadableStream<Uint8Array> }>}
 */
export async function openFile(path) {
  const fs = builtIn("node:fs");
  const status = await fs.promises.stat(path);
  const stream = builtIn("node:stream").Readable.toWeb(fs.createReadStream(path, { highWaterMark: 1 << 20 }));
  return { size: status.isFile() ? status.size : undefined, stream: /** @type {any} */ (stream) };
}

/**
 * Runs worker.js on a new thread, which does not keep node alive unless it is told to.
 * @param {(message: any) => void} onMessage
 * @param {(reason: unknown) => void} onFailure
 * @returns {Thread}
 */
export function startThread(onMessage, onFailure) {
  if (nodeThreads) {
    // Some of the program's own flags, such as --input-type, would be refused here.
    const worker = new nodeThreads.Worker(new URL(import.meta.url.replace(/[^/]*$/, "worker.js")), { execArgv: [] });
    worker.on("message", onMessage).on("error", onFailure).unref();
    return worker;
  }
  const worker = startWebWorker();
  worker.onmessage = ({ data }) => onMessage(data);
  worker.onerror = (event) => {
    event.preventDefault();
    onFailure(event.message ?? "its script could not be loaded");
  };
  return worker;
}

function startWebWorker() {
  // Bundlers know a worker by this very form.
  if (new URL(import.meta.url).origin === location.origin) {
    return new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
  }
  // A worker's script has to be of the page's origin, but what that imports may come from a CDN.
  const script = `import ${JSON.stringify(import.meta.url.replace(/[^/]*$/, "worker.js"))};`;
  const address = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
  const worker = new Worker(address, { type: "module" });
  URL.revokeObjectURL(address);
  return worker;
}

/**
 * In a worker, the way to the thread that started it.
 * @param {(message: any) => void} onMessage
 * @returns {Port}
 */
export function listenToParent(onMessage) {
  const port = /** @type {MessagePort} */ (/** @type {unknown} */ (nodeThreads?.parentPort ?? globalThis));
  port.addEventListener("message", ({ data }) => onMessage(data));
  return port;
}

/** @type {MessageChannel | undefined} */
let loopback;

/** Lets in the messages that are waiting, without a timer's least delay. One caller may wait at a time. */
export function letMessagesIn() {
  return new Promise((resolve) => {
    if (nodeThreads) return void setImmediate(resolve);
    loopback ??= new MessageChannel();
    loopback.port1.onmessage = resolve;
    loopback.port2.postMessage(null);
  });
}
