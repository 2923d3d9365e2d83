// Runs GGUF language models in browsers and in node.

export { QuernelError } from "./error.js";
export { Model } from "./model.js";

/**
 * @typedef {import("./error.js").ErrorCode} ErrorCode
 * @typedef {import("./model.js").AnswerEvent} AnswerEvent
 * @typedef {import("./model.js").ModelInfo} ModelInfo
 * @typedef {import("./options.js").AnswerOptions} AnswerOptions
 * @typedef {import("./options.js").LoadOptions} LoadOptions
 * @typedef {import("./options.js").Message} Message
 * @typedef {import("./options.js").Progress} Progress
 * @typedef {import("./source.js").Source} Source
 */
