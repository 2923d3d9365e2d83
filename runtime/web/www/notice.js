// What the page has to tell: problems for everyone, and news for screen readers.

import { element } from "./dom.js";

/** @typedef {{ label: string, run: () => void }} Remedy A button that gets past the problem. */

const [notice, button] = [element("#notice"), element("#remedy")];

/** Has a screen reader say this when it is next silent. @param {string} text */
export function announce(text) {
  element("#status").textContent = text;
}

/** @param {string} text @param {Remedy} [remedy] */
export function showNotice(text, remedy) {
  // The alert is an element apart, as one that appears with its text is often not read out.
  element("#notice-text").textContent = element("#alert").textContent = text;
  Object.assign(button, { hidden: !remedy, textContent: remedy?.label, onclick: remedy?.run });
  notice.hidden = false;
}

export function clearNotice() {
  element("#alert").textContent = "";
  notice.hidden = true;
}
