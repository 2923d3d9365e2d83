// The page's state, and what each action does to it. `render` makes the page show that state.

import { answer } from "./answer.js";
import * as chooser from "./chooser.js";
import * as composer from "./composer.js";
import { confirmErasing, isConfirming } from "./confirm.js";
import { Conversation } from "./conversation.js";
import { element, ignoreSecondClicks } from "./dom.js";
import { follow } from "./follow.js";
import { fileName, modelName } from "./format.js";
import { showProgress } from "./loading.js";
import { announce, clearNotice, showNotice } from "./notice.js";
import { openModel } from "./open.js";
import { explainAnswering, explainFull, explainOpening } from "./problems.js";
import * as shelf from "./shelf.js";
import { browserStore } from "./storage.js";
import { showTranscript, spoken } from "./transcript.js";

/** @import { Model } from "quernel" */

/** It is replaced only once another has loaded. @type {{ model: Model, source: File | URL } | undefined} */
let current;
/** @type {AbortController | undefined} */
let opening;
/** @type {{ id: number, stopper: AbortController } | undefined} */
let answering;
/** Settles when the latest answer has ended. */
let answered = Promise.resolve();
/** Whether the chooser was asked for. It also shows when there is nothing else to show. */
let wantsChooser = false;

const conversation = new Conversation(render);
const hasChat = () => Boolean(current) || conversation.exchanges.length > 0;
const isChoosing = () => wantsChooser || !hasChat();
const stop = () => answering?.stopper.abort();
const focusView = () => (isChoosing() ? chooser.focus() : composer.focus());

const REMEDIES = {
  newChat: { label: "Start a new chat", run: newChat },
  choose: { label: "Choose a model", run: () => showChooser(true) },
  reopen: { label: "Open it again", run: () => current && open(current.source) },
};

function render() {
  const [{ exchanges }, focused] = [conversation, document.activeElement];
  document.body.dataset.state = opening ? "loading" : answering ? "answering" : current ? "ready" : "empty";
  element("#model").ariaExpanded = String(isChoosing());
  element("#model-name").textContent = current ? modelName(current.source) : "Choose a model";
  element("#model").hidden = element("#back").hidden = !hasChat();
  element("#new-chat").hidden = exchanges.length === 0;
  element("#chat").hidden = isChoosing();
  element("#loading").hidden = !opening;
  element("#unsaved").hidden = conversation.isSaved;
  chooser.show({ isShown: isChoosing(), canOpen: !opening, current });
  composer.show({ isShown: !isChoosing(), canSend: !opening && !answering, canStop: Boolean(answering) });
  showTranscript(exchanges, answering?.id);
  if (focused?.closest("[hidden]")) focusView();
}

/** @param {boolean} isShown */
function showChooser(isShown) {
  wantsChooser = isShown;
  clearNotice();
  render();
}

/** @param {File | URL} source */
async function open(source) {
  if (opening) return showNotice("Another model is being opened. Wait for it, or cancel it.");
  const name = fileName(source);
  const controller = (opening = new AbortController());
  stop();
  clearNotice();
  showProgress(name, { isDownload: false, loaded: 0 });
  announce(`Opening ${name}`);
  render();
  try {
    const { model, download } = await openModel(source, controller.signal, (progress) => showProgress(name, progress));
    current?.model.close().catch(console.error);
    [current, wantsChooser] = [{ model, source }, false];
    browserStore.write("model", source instanceof URL ? source.href : "");
    clearNotice();
    announce(`${name} is ready.`);
    if (download && source instanceof URL) keep(source, download);
  } catch (error) {
    if (controller.signal.aborted) announce("Cancelled.");
    else showNotice(explainOpening(error, name));
    controller.abort();
  }
  opening = undefined;
  render();
  if (document.activeElement === document.body) focusView();
}

/** @param {URL} address @param {Promise<Blob | undefined>} download */
async function keep(address, download) {
  const file = await download;
  if (file && (await shelf.put(address, file).then(() => true, () => false))) return chooser.listKept();
  showNotice(
    "The model is ready, but this browser's storage is full or turned off. Next time it has to be downloaded again.",
  );
}

/** Opens the last visit's model, if it was kept. */
async function openLast() {
  const last = browserStore.read().get("model");
  const kept = (await chooser.listKept()).find(({ address }) => address.href === last);
  if (!kept || opening || current) return;
  // If this model crashes the tab, the next visit must not try it again.
  browserStore.write("model", "");
  await open(kept.address);
}

/** @param {string} question */
async function send(question) {
  if (!current) return showNotice("No model is open. Choose one to go on with this chat.", REMEDIES.choose);
  const [{ model, source }, earlier, stopper] = [current, conversation.exchanges, new AbortController()];
  const { context } = model.info;
  let exchange = conversation.next(question, modelName(source));
  answering = { id: exchange.id, stopper };
  clearNotice();
  composer.clear();
  conversation.put(exchange);
  announce("The model is answering.");
  follow();
  try {
    for await (exchange of answer(model, earlier, exchange, stopper.signal)) conversation.put(exchange);
    announce(spoken(exchange));
    if (exchange.end === "context") showNotice(explainFull(context), REMEDIES.newChat);
  } catch (error) {
    const { text, remedy } = explainAnswering(error, { context, isFirst: earlier.length === 0 });
    showNotice(text, remedy && REMEDIES[remedy]);
    if (exchange.answer || exchange.reasoning) conversation.put({ ...exchange, end: "error" });
    else {
      composer.handBack(question);
      conversation.remove([exchange]);
      follow();
    }
  }
  answering = undefined;
  render();
}

async function newChat() {
  const text = "A new chat replaces it, and it cannot be brought back.";
  if (!(await confirmErasing({ title: "Erase this conversation?", text, verb: "Erase" }))) return;
  stop();
  // An answer's last words would bring its exchange back.
  await answered;
  conversation.remove(conversation.exchanges);
  showChooser(false);
  announce("The conversation is erased.");
  focusView();
}

ignoreSecondClicks();
chooser.connect(open);
composer.connect({ onSend: (question) => void (answered = send(question)), onStop: stop });
element("#model").onclick = () => showChooser(!isChoosing());
element("#back").onclick = () => showChooser(false);
element("#new-chat").onclick = newChat;
element("#cancel").onclick = () => opening?.abort();
element("#dismiss").onclick = () => {
  clearNotice();
  focusView();
};
document.onkeydown = ({ key, isComposing }) => {
  if (key !== "Escape" || isComposing || isConfirming()) return;
  if (wantsChooser) showChooser(false);
  else stop();
};
onbeforeunload = (event) => {
  if (!conversation.isSaved) event.preventDefault();
};
render();
await openLast();
