// Asks before anything is erased.

import { element, find } from "./dom.js";

const dialog = find("#confirm", HTMLDialogElement);

/** @param {{ title: string, text: string, verb: string }} question @returns {Promise<boolean>} */
export function confirmErasing({ title, text, verb }) {
  element("#confirm-title").textContent = title;
  element("#confirm-text").textContent = text;
  element("#confirm-yes").textContent = verb;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

export const isConfirming = () => dialog.open;
