// Checks what a caller passes, and turns it into the JSON that the module reads. The module checks the values.

import { explain, QuernelError } from "./error.js";

/**
 * @typedef {object} Message
 * @property {"system" | "user" | "assistant"} role
 * @property {string} content
 *
 * @typedef {object} Progress
 * @property {number} loaded The bytes so far.
 * @property {number | undefined} total All the bytes. A server may leave that unknown until the end.
 *
 * @typedef {object} LoadOptions
 * @property {(progress: Progress) => void} [onProgress] Called as the file is read.
 * @property {AbortSignal} [signal] Stops the loading.
 * @property {number} [threads] The most threads to use. A page that is not isolated gets one.
 * @property {number} [context] The most tokens in a conversation. By default 2048, or the model's limit if less.
 * @property {string} [template] A chat template in Jinja, in place of the file's.
 * @property {string} [preTokenizer] The name of a pre-tokenizer, in place of the file's.
 *
 * @typedef {object} AnswerOptions The sampling that is not given is the file's, or else quernel's.
 * @property {number} [temperature] 0 always takes the likeliest token.
 * @property {number} [topK] Chooses among so many tokens; 0 is all.
 * @property {number} [topP] Chooses among the likeliest tokens that have this probability together.
 * @property {number} [minP] Leaves out tokens that are less likely than this share of the likeliest.
 * @property {number} [seed] The same seed gives the same text everywhere. By default each answer has a new one.
 * @property {number} [maxTokens] The most tokens to generate.
 * @property {string | string[]} [stop] Strings before which the text ends.
 * @property {boolean} [thinking] Whether to ask a model that can reason to do so.
 * @property {boolean} [draft] Whether to guess tokens that repeat. That never changes the text, and is the default.
 * @property {AbortSignal} [signal] Stops the answer.
 */

const LOAD_OPTIONS = ["onProgress", "signal", "threads", "context", "template", "preTokenizer"];
const ANSWER_OPTIONS = "temperature topK topP minP seed maxTokens stop thinking draft signal".split(" ");

/** @param {LoadOptions} options */
export function parseLoadOptions(options) {
  const { onProgress, signal, threads, ...rest } = checkNames(options, LOAD_OPTIONS);
  check(onProgress === undefined || typeof onProgress === "function", "`onProgress` must be a function");
  // A mistake here should not cost a download.
  for (const [name, value] of Object.entries({ threads, context: rest.context })) {
    check(value === undefined || (Number.isInteger(value) && value > 0), `\`${name}\` must be a whole number above 0`);
  }
  return { onProgress, signal, threads, json: toJson(inSnakeCase(rest)) };
}

/** @param {readonly Message[]} messages @param {AnswerOptions} options */
export function parseRequest(messages, options) {
  const { signal, ...rest } = checkNames(options, ANSWER_OPTIONS);
  // The module has no source of randomness.
  rest.seed ??= Math.floor(Math.random() * 2 ** 32);
  return { signal, json: toJson({ messages, ...inSnakeCase(rest) }) };
}

/** @param {string} text */
export function textToJson(text) {
  check(typeof text === "string", "`text` must be a string");
  return toJson(text);
}

/** @param {readonly string[]} texts @param {{ truncate?: boolean }} options */
export function textsToJson(texts, options) {
  const { truncate = false } = checkNames(options, ["truncate"]);
  check(typeof truncate === "boolean", "`truncate` must be true or false");
  check(Array.isArray(texts) && [...texts].every((text) => typeof text === "string"), "`texts` must list strings");
  return toJson([texts, truncate]);
}

/** @param {ArrayLike<number>} ids */
export function idsToJson(ids) {
  const list = Array.isArray(ids) || ArrayBuffer.isView(ids) ? Array.from(ids) : undefined;
  check(list?.every((id) => typeof id === "number" && id === id >>> 0), "`ids` must list whole numbers from 0");
  return toJson(list);
}

/** Spells the options in one of the module's messages as the caller does. @param {string} message */
export function withOurNames(message) {
  /** @type {(text: string, name: string) => string} */
  const respell = (text, name) => text.replaceAll(`\`${snakeCase(name)}\``, `\`${name}\``);
  return [...LOAD_OPTIONS, ...ANSWER_OPTIONS].reduce(respell, message);
}

/** @template {object} T @param {T} options @param {string[]} names */
function checkNames(options, names) {
  check(typeof options === "object" && options !== null, "the options must be an object");
  for (const name of Object.keys(options)) {
    check(names.includes(name), `there is no option \`${name}\`; there are ${names.join(", ")}`);
  }
  const signal = Reflect.get(options, "signal");
  check(signal === undefined || signal instanceof AbortSignal, "`signal` must be an AbortSignal");
  return options;
}

/** @param {unknown} condition @param {string} message */
function check(condition, message) {
  if (!condition) throw new QuernelError("invalid", message);
}

/** @param {string} name */
function snakeCase(name) {
  return name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}

/** @param {object} options */
function inSnakeCase(options) {
  return Object.fromEntries(Object.entries(options).map(([name, value]) => [snakeCase(name), value]));
}

/** Refuses what JSON would silently turn into null or leave out. @param {unknown} root */
function toJson(root) {
  try {
    return JSON.stringify(root, (name, value) => {
      const isLost = ["function", "symbol", "bigint"].includes(typeof value);
      if (isLost || (typeof value === "number" && !Number.isFinite(value))) {
        check(false, withOurNames(`\`${name}\` cannot be ${isLost ? `a ${typeof value}` : value}`));
      }
      // Half of a surrogate pair becomes U+FFFD, as wherever JavaScript makes UTF-8.
      return typeof value === "string" ? value.toWellFormed() : value;
    });
  } catch (error) {
    throw explain(error, "invalid", "the arguments are not plain data");
  }
}
