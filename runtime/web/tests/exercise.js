// Makes every kind of call, in node or in a page, and returns plain data.

/**
 * @typedef {object} Input
 * @property {string} prompt
 * @property {import("quernel").AnswerOptions} options
 * @property {string} text
 * @property {number[]} ids
 * @property {string[]} texts
 */

/** @param {import("quernel").Model} model @param {Input} input */
export async function exercise(model, { prompt, options, text, ids, texts }) {
  // An answer that was aborted half way must leave no trace in what follows.
  const controller = new AbortController();
  try {
    const events = model.events([{ role: "user", content: prompt }], { seed: 1, signal: controller.signal });
    for await (const event of events) if (event.type === "text") controller.abort();
    throw new Error("an aborted answer went on to its end");
  } catch (error) {
    if (error !== controller.signal.reason) throw error;
  }

  const [answer, tokens, rows, vectors] = await Promise.all([
    model.answer([{ role: "user", content: prompt }], options),
    model.tokenize(text),
    model.logits(ids),
    model.embed(texts),
  ]);
  const logits = await new Blob(/** @type {Float32Array<ArrayBuffer>[]} */ (rows)).arrayBuffer();
  const hash = new Uint8Array(await crypto.subtle.digest("SHA-256", logits));
  return {
    answer: answer.trimEnd(),
    ids: tokens,
    text: await model.detokenize(tokens),
    logits: Array.from(hash, (byte) => byte.toString(16).padStart(2, "0")).join(""),
    vectors: vectors.map((vector) => [...vector]),
  };
}
