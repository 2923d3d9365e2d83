// Reads a model from wherever it is, a chunk at a time.

import { explain, QuernelError } from "./error.js";
import { HAS_FILES, openFile } from "./platform.js";

/**
 * @typedef {Blob | ArrayBuffer | Uint8Array | Response | URL | string} Source
 *   A GGUF file. A string is an address, or in node a path.
 *
 * @typedef {object} Reading
 * @property {number} [size] The bytes to expect, if that is known.
 * @property {AsyncIterable<Uint8Array> | Iterable<Uint8Array>} chunks
 */

const CHUNK_BYTES = 4 << 20;

/**
 * @param {Source} source
 * @param {AbortSignal} signal Lets go of the file or the connection.
 * @returns {Promise<Reading>}
 */
export async function read(source, signal) {
  if (source instanceof ArrayBuffer) return fromBytes(new Uint8Array(source));
  if (source instanceof Uint8Array) return fromBytes(source);
  if (source instanceof Response) return fromResponse(source, signal);
  if (source instanceof Blob) {
    return { size: source.size, chunks: chunksOf(source.stream(), signal, "bad_model", "cannot read the file") };
  }
  if (source instanceof URL || (typeof source === "string" && source !== "")) {
    const isFile = HAS_FILES && !/^(https?|blob|data):/i.test(`${source}`);
    return isFile ? fromFile(source, signal) : fromResponse(await download(source, signal), signal);
  }
  throw new QuernelError("invalid", "a model's source is a Blob, bytes, a Response, an address, or in node a path");
}

/** @param {Uint8Array} bytes */
function fromBytes(bytes) {
  const chunks = Array.from({ length: Math.ceil(bytes.length / CHUNK_BYTES) }, (_, index) =>
    bytes.subarray(index * CHUNK_BYTES, (index + 1) * CHUNK_BYTES),
  );
  return { size: bytes.length, chunks };
}

/** @param {string | URL} path @param {AbortSignal} signal */
async function fromFile(path, signal) {
  const what = `cannot read ${path}`;
  try {
    const { size, stream } = await openFile(/^file:/i.test(`${path}`) ? new URL(path) : path);
    return { size, chunks: chunksOf(stream, signal, "bad_model", what) };
  } catch (error) {
    throw explain(error, "bad_model", what);
  }
}

/** @param {string | URL} address @param {AbortSignal} signal */
async function download(address, signal) {
  try {
    return await fetch(address, { signal });
  } catch (error) {
    throw explain(error, "network", `cannot download ${address}`);
  }
}

/** @param {Response} response @param {AbortSignal} signal */
function fromResponse(response, signal) {
  const { body, headers, status } = response;
  const name = response.url || "the model";
  if (response.bodyUsed || body?.locked) throw new QuernelError("invalid", "the response has been read already");
  if (!response.ok) throw new QuernelError("network", `cannot download ${name}: the server answered ${status}`);
  if (!body) return fromBytes(new Uint8Array());
  // The length of a compressed response is not the file's.
  const length = headers.has("Content-Encoding") ? NaN : Number(headers.get("Content-Length"));
  const size = Number.isSafeInteger(length) && length > 0 ? length : undefined;
  return { size, chunks: chunksOf(body, signal, "network", `the download of ${name} broke off`) };
}

/**
 * @param {ReadableStream<Uint8Array>} stream
 * @param {AbortSignal} signal
 * @param {import("./error.js").ErrorCode} code
 * @param {string} what
 */
function chunksOf(stream, signal, code, what) {
  const reader = stream.getReader();
  // Cancelling fails only if the stream has failed, which reading reports.
  const cancel = () => reader.cancel().catch(() => {});
  if (signal.aborted) cancel();
  signal.addEventListener("abort", cancel);
  return (async function* () {
    try {
      for (let chunk; (chunk = (await reader.read()).value); ) yield chunk;
    } catch (error) {
      throw explain(error, code, what);
    }
  })();
}
