// Puts errors in words that fit a page: what went wrong, and something that can be done here.

import { count } from "./format.js";

/** An error that the page has worded itself. */
export class Problem extends Error {}

/** For the package's script as for its WebAssembly. */
export const NO_ENGINE =
  "This page could not start its engine, so no model can run. Reload the page. " +
  "If that does not help, the site is incomplete or this browser is too old.";

/** The code of a `QuernelError`. Its class is not at hand when the package itself is missing. @param {unknown} error */
function codeOf(error) {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

/** The engine's messages are "cause; advice", and their advice is for programmers. @param {unknown} error */
const causeOf = (error) => (error instanceof Error ? error.message.split("; ")[0] : "");

/** @param {unknown} error @param {string} name The file's. */
export function explainOpening(error, name) {
  if (error instanceof Problem) return error.message;
  switch (codeOf(error)) {
    case "module":
      return NO_ENGINE;
    case "bad_model":
    case "unsupported":
    case "invalid":
      return `${name} cannot be used: ${causeOf(error)}. Choose another GGUF file.`;
    case "out_of_memory":
      return `${name} needs more memory than this browser gives a page. Choose a smaller model.`;
    case "network":
      return `The download of ${name} broke off. Check your connection, and try again.`;
    default:
      console.error(error);
      return `${name} could not be opened. Try again, or choose another file.`;
  }
}

/** @param {number} context In tokens. */
export function explainFull(context) {
  return `This conversation is full: the model holds ${count(context, "token")}. Start a new chat to go on.`;
}

/**
 * @param {unknown} error
 * @param {{ context: number, isFirst: boolean }} chat
 * @returns {{ text: string, remedy?: "newChat" | "choose" | "reopen" }}
 */
export function explainAnswering(error, { context, isFirst }) {
  const limit = `the model holds ${count(context, "token")}`;
  switch (codeOf(error)) {
    case "context_full":
      if (isFirst) return { text: `Your message is too long: ${limit}. Shorten it, and send it again.` };
      return {
        text: `Your message does not fit in this conversation: ${limit}. Shorten it, or start a new chat.`,
        remedy: "newChat",
      };
    case "bad_model":
    case "unsupported":
    case "invalid":
      return { text: `The model could not answer: ${causeOf(error)}.`, remedy: "choose" };
    case "out_of_memory":
      return { text: "The model ran out of memory. Open it again, or choose a smaller one.", remedy: "reopen" };
    default:
      console.error(error);
      return { text: "The model stopped working. Open it again to go on.", remedy: "reopen" };
  }
}
