// The ways to name a model: a file, a drop, an address, or one that the browser keeps.

import { confirmErasing } from "./confirm.js";
import { element, find, instantiate, isAvailable, setAvailable } from "./dom.js";
import { count, facts, fileName, size, unbroken } from "./format.js";
import { announce, showNotice } from "./notice.js";
import * as shelf from "./shelf.js";

/** @import { Model } from "quernel" */

const picker = find("#file", HTMLInputElement);
const field = find("#address", HTMLInputElement);
const suggestion = find("#suggest", HTMLButtonElement);
const choose = element("#choose");

/** @type {(source: File | URL) => void} */
let onChoose;

/** @param {(source: File | URL) => void} handler */
export function connect(handler) {
  onChoose = handler;
  choose.onclick = () => isAvailable(choose) && picker.click();
  picker.onchange = () => {
    if (picker.files?.[0]) onChoose(picker.files[0]);
    picker.value = "";
  };
  // Text that is dragged is left to the browser, which drops it in the message box.
  document.ondragover = document.ondrop = (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    if (event.type === "drop") onChoose(event.dataTransfer.files[0]);
  };
  suggestion.onclick = () => {
    field.value = suggestion.value;
    element("#fetch").focus();
  };
  element("#download").onsubmit = (event) => {
    event.preventDefault();
    if (!isAvailable(element("#fetch"))) return;
    const address = URL.parse(field.value);
    if (address && /^https?:$/.test(address.protocol)) return onChoose(address);
    showNotice("Give the whole address of a GGUF file, starting with https://.");
    field.focus();
  };
}

/** @param {{ isShown: boolean, canOpen: boolean, current?: { model: Model, source: File | URL } }} state */
export function show({ isShown, canOpen, current }) {
  element("#chooser").hidden = !isShown;
  document.querySelectorAll(".opens").forEach((button) => setAvailable(button, canOpen));
  element("#welcome").hidden = Boolean(current);
  element("#in-use").hidden = !current;
  if (!current) return;
  const { architecture, layers, context, threads, level } = current.model.info;
  const sizes = [count(layers, "layer"), `context of ${count(context, "token")}`, count(threads, "thread")];
  element("#in-use-name").textContent = fileName(current.source);
  element("#in-use-facts").textContent = facts(architecture, ...sizes.map(unbroken), level);
}

export const focus = () => choose.focus();

/** @param {shelf.Kept} kept */
async function remove({ address, bytes }) {
  const name = fileName(address);
  const text = `This frees ${size(bytes)}. To open ${name} again, you will have to download it.`;
  if (!(await confirmErasing({ title: "Remove this model?", text, verb: "Remove" }))) return;
  await shelf.remove(address).then(
    () => announce(`${name} is removed.`),
    () => showNotice(`This browser would not remove ${name}. Clear this site's data in its settings.`),
  );
  await listKept();
  focus();
}

/** @param {shelf.Kept} kept */
function row(kept) {
  const item = instantiate("#kept-model");
  const name = fileName(kept.address);
  const [opener, remover] = [element(".open", item), element(".remove", item)];
  element(".name", item).textContent = name;
  element(".facts", item).textContent = facts(size(kept.bytes), kept.address.host);
  Object.assign(opener, { ariaLabel: `Open ${name}`, onclick: () => isAvailable(opener) && onChoose(kept.address) });
  Object.assign(remover, { ariaLabel: `Remove ${name}`, onclick: () => remove(kept) });
  setAvailable(opener, isAvailable(choose));
  return item;
}

/** Brings the list of kept models up to date, and returns them. */
export async function listKept() {
  const kept = await shelf.list();
  element("#kept").hidden = kept.length === 0;
  element("#kept-list").replaceChildren(...kept.map(row));
  return kept;
}
