// Shows the conversation. What a model writes only ever becomes a text node.

import { element, find, instantiate } from "./dom.js";
import { count, facts } from "./format.js";

/** @import { Exchange } from "./conversation.js" */

const ENDINGS = {
  stop: "",
  length: "Reached the length limit",
  context: "Cut short: the conversation is full",
  user: "Stopped",
  error: "Cut short by an error",
};

const transcript = element("#transcript");

/** What is on the page, by id. @type {Map<number, { article: HTMLElement, exchange?: Exchange }>} */
const shown = new Map();

/** Adds only what is new, so that a selection survives. @param {HTMLElement} paragraph @param {string} text */
function grow(paragraph, text) {
  const node = paragraph.firstChild;
  if (node instanceof Text && text.startsWith(node.data)) node.appendData(text.slice(node.length));
  else paragraph.textContent = text;
}

/** What stands in for a finished answer that has no text. @param {Exchange} exchange */
function absence({ answer, reasoning, end }) {
  if (answer.trim()) return "";
  if (end !== "stop") return "No answer was written.";
  return reasoning.trim() ? "The model reasoned, but gave no answer." : "The model gave an empty answer.";
}

/** @param {Exchange} exchange @param {boolean} isWriting */
function note({ read, tokens, speed, end }, isWriting) {
  if (isWriting && !tokens) return facts("Reading the conversation", read && `${Math.floor(100 * read)}%`);
  const ending = end ? ENDINGS[end] : !isWriting && "Unfinished";
  return facts(ending, tokens && count(tokens, "token"), speed && `${speed.toFixed(1)} tokens/s`);
}

/** @param {HTMLElement} article @param {Exchange} exchange @param {boolean} isWriting */
function fill(article, exchange, isWriting) {
  const details = find("details", HTMLDetailsElement, article);
  if (details.hidden && exchange.reasoning.trim()) Object.assign(details, { hidden: false, open: isWriting });
  article.ariaBusy = String(isWriting);
  grow(element(".question", article), exchange.question);
  grow(element(".author", article), exchange.author);
  grow(element(".reasoning", article), exchange.reasoning.trim());
  grow(element(".answer", article), exchange.answer.trim());
  element(".no-answer", article).textContent = isWriting ? "" : absence(exchange);
  element(".note", article).textContent = note(exchange, isWriting);
}

/** @param {Exchange[]} exchanges @param {number} [writing] The id of the one that this tab is answering. */
export function showTranscript(exchanges, writing) {
  const ids = new Set(exchanges.map(({ id }) => id));
  for (const [id, { article }] of shown) {
    if (ids.has(id)) continue;
    article.remove();
    shown.delete(id);
  }
  for (const exchange of exchanges) {
    const before = shown.get(exchange.id);
    const article = before?.article ?? transcript.appendChild(instantiate("#exchange"));
    const isWriting = exchange.id === writing;
    if (before?.exchange !== exchange || article.ariaBusy !== String(isWriting)) fill(article, exchange, isWriting);
    shown.set(exchange.id, { article, exchange });
  }
}

/** A finished answer, for a screen reader. @param {Exchange} exchange */
export function spoken(exchange) {
  return facts(absence(exchange) || exchange.answer.trim(), exchange.end && ENDINGS[exchange.end]);
}
