// The message box. Send and Stop each have a place of their own, so a second tap never lands on the other.

import { element, find, isAvailable, setAvailable } from "./dom.js";
import { tabStore } from "./storage.js";

const form = find("#composer", HTMLFormElement);
const box = find("#message", HTMLTextAreaElement);
const [send, stop] = [element("#send"), element("#stop")];

/** A keyboard on a screen has no Shift+Enter, so there Enter starts a line. */
const touchScreen = matchMedia("(pointer: coarse)");

const saveDraft = () => tabStore.write("draft", box.value);

/** @param {{ onSend: (text: string) => void, onStop: () => void }} handlers */
export function connect({ onSend, onStop }) {
  box.value = tabStore.read().get("draft") ?? "";
  box.oninput = saveDraft;
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || touchScreen.matches) return;
    event.preventDefault();
    if (!event.repeat) form.requestSubmit();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    box.focus();
    if (box.value.trim() && isAvailable(send)) onSend(box.value.trim());
  };
  stop.onclick = onStop;
  // A press leaves the focus where it is, and so a phone's keyboard too.
  send.onmousedown = stop.onmousedown = (event) => event.preventDefault();
}

/** @param {{ isShown: boolean, canSend: boolean, canStop: boolean }} state */
export function show({ isShown, canSend, canStop }) {
  form.hidden = !isShown;
  setAvailable(send, canSend);
  setAvailable(stop, canStop);
}

/** On a touch screen the conversation takes the focus, since the box would raise a keyboard over it. */
export function focus() {
  (touchScreen.matches ? element("#chat") : box).focus();
}

export function clear() {
  box.value = "";
  saveDraft();
}

/** Puts a refused message before whatever has been typed since, and keeps the caret in that. @param {string} text */
export function handBack(text) {
  const { value, selectionStart, selectionEnd } = box;
  const inserted = value ? `${text}\n\n` : text;
  box.value = inserted + value;
  box.setSelectionRange(inserted.length + selectionStart, inserted.length + selectionEnd);
  saveDraft();
}
