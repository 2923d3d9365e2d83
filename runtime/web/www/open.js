// Gets from a file or an address to a model that can chat.

import { fileName } from "./format.js";
import { NO_ENGINE, Problem } from "./problems.js";
import * as shelf from "./shelf.js";

/**
 * @import { Model } from "quernel"
 * @typedef {{ isDownload: boolean, loaded: number, total?: number }} Progress In bytes.
 */

/** Imported late, so that the page can still say what is wrong if the package is missing. */
async function engine() {
  try {
    return await import("quernel");
  } catch (cause) {
    throw new Problem(NO_ENGINE, { cause });
  }
}

/** @param {URL} address @param {AbortSignal} signal */
async function request(address, signal) {
  // The shelf keeps the file, so the HTTP cache need not.
  const response = await fetch(address, { signal, cache: "no-store" }).catch((cause) => {
    const advice = "Check the address and your connection. If that site does not let other pages read its files";
    throw new Problem(`Nothing came from ${address.host}. ${advice}, save the file and choose it here.`, { cause });
  });
  if (response.ok) return response;
  const { status } = response;
  if (status === 404 || status === 410) throw new Problem(`${address.host} has no such file. Check the address.`);
  const advice = status === 401 || status === 403 ? "Sign in there, save it and choose it here." : "Try again later.";
  throw new Problem(`${address.host} would not send the file (HTTP ${status}). ${advice}`);
}

/**
 * An address is fetched only if the shelf lacks it, and `download` is then the file.
 * @param {File | URL} source
 * @param {AbortSignal} signal Abort it after a failure too, to end what is left of a download.
 * @param {(progress: Progress) => void} onProgress
 * @returns {Promise<{ model: Model, download?: Promise<Blob | undefined> }>}
 */
export async function openModel(source, signal, onProgress) {
  const { Model } = await engine();
  const file = source instanceof File ? source : ((await shelf.get(source)) ?? (await request(source, signal)));
  const isDownload = file instanceof Response;
  const download = isDownload ? file.clone().blob().catch(() => undefined) : undefined;
  onProgress({ isDownload, loaded: 0 });
  const model = await Model.load(file, { signal, onProgress: (bytes) => onProgress({ ...bytes, isDownload }) });
  if (model.info.canChat && !signal.aborted) return { model, download };
  await model.close();
  signal.throwIfAborted();
  throw new Problem(`${fileName(source)} is not a chat model. Choose one with “Instruct” or “Chat” in its name.`);
}
