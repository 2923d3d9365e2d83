// The one class of errors that the package throws.

/**
 * @typedef {"invalid" | "bad_model" | "unsupported" | "context_full" | "out_of_memory" | "network" | "module"
 *   | "closed" | "internal"} ErrorCode
 */

/** Has a message for people, and a code for programs. */
export class QuernelError extends Error {
  /**
   * @param {ErrorCode} code
   * @param {string} message
   * @param {{ cause?: unknown }} [options]
   */
  constructor(code, message, options) {
    super(message, options);
    this.name = "QuernelError";
    /** What kind of thing went wrong. */
    this.code = code;
  }
}

/**
 * Puts another's error into our words, unless it is one of ours already.
 * @param {unknown} cause
 * @param {ErrorCode} code
 * @param {string} what What could not be done.
 */
export function explain(cause, code, what) {
  if (cause instanceof QuernelError) return cause;
  // All that node's fetch says is "fetch failed".
  const root = cause instanceof Error && cause.cause instanceof Error && cause.cause.message ? cause.cause : cause;
  return new QuernelError(code, `${what} (${root instanceof Error ? root.message : root})`, { cause });
}
