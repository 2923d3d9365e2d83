// The downloaded models that the browser keeps, by their addresses.

const open = () => caches.open("quernel-models");

/** @typedef {{ address: URL, bytes: number }} Kept */

/** Empty where the browser refuses storage. @returns {Promise<Kept[]>} */
export async function list() {
  try {
    const cache = await open();
    const describe = async (/** @type {Request} */ { url }) => {
      const response = await cache.match(url);
      return { address: new URL(url), bytes: Number(response?.headers.get("Content-Length")) };
    };
    return await Promise.all((await cache.keys()).map(describe));
  } catch {
    return [];
  }
}

/** @param {URL} address @returns {Promise<Blob | undefined>} */
export async function get(address) {
  try {
    return await (await (await open()).match(address))?.blob();
  } catch {
    return undefined;
  }
}

/** Rejects if storage is full or refused. @param {URL} address @param {Blob} file */
export async function put(address, file) {
  await (await open()).put(address, new Response(file, { headers: { "Content-Length": String(file.size) } }));
}

/** @param {URL} address */
export async function remove(address) {
  await (await open()).delete(address);
}
