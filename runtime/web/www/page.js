// The page. Its state is `document.body.dataset.state`, from which the style sheet shows and hides.

/**
 * @import { Description, Message } from "./quernel.js"
 * @import { Reply, Request } from "./worker.js"
 * @typedef {{ worker: Worker, file: File }} Runner
 */

/** @template {HTMLElement} T @param {string} id @param {new () => T} type @returns {T} */
function element(id, type) {
  const found = document.getElementById(id);
  if (found instanceof type) return found;
  throw new Error(`the page has no ${type.name} called ${id}`);
}

const picker = element("file", HTMLInputElement);
const form = element("composer", HTMLFormElement);
const input = element("prompt", HTMLTextAreaElement);
const progress = element("progress", HTMLProgressElement);
const [scroller, log, problem, status, about] = ["scroller", "log", "problem", "status", "about"].map((id) =>
  element(id, HTMLElement),
);

const ENDINGS = { model: "", length: "", user: "stopped", context: "the context is full: start a new chat" };

/** The model in use. It is replaced only once another has loaded. @type {Runner | undefined} */
let current;
/** @type {Message[]} */
let messages = [];
/** The answer that is being written. @type {{ text: HTMLElement, note: HTMLElement }} */
let answer;

/** @param {"empty" | "loading" | "ready" | "answering"} state @param {string} [error] */
function enter(state, error = "") {
  document.body.dataset.state = state;
  problem.textContent = error;
  progress.hidden = state !== "loading";
  status.textContent = "";
  picker.disabled = state === "loading" || state === "answering";
  input.disabled = state === "loading" || state === "empty";
  element("send", HTMLButtonElement).disabled = state !== "ready";
  element("clear", HTMLButtonElement).disabled = state !== "ready";
  if (state === "ready") input.focus();
}

/** @param {Request} request @param {Runner | undefined} runner */
const ask = (request, runner = current) => runner?.worker.postMessage(request);

/** @param {string} what @param {number} fraction */
function showProgress(what, fraction) {
  progress.hidden = false;
  progress.value = fraction;
  status.textContent = `${what} ${Math.round(100 * fraction)}%`;
}

/** @param {Message["role"]} role @param {string} content */
function addTurn(role, content) {
  const turn = Object.assign(document.createElement("article"), { className: role });
  const [text, note] = [document.createElement("p"), document.createElement("small")];
  text.textContent = content;
  turn.append(text, note);
  log.append(turn);
  turn.scrollIntoView();
  return { text, note };
}

function clearChat() {
  messages = [];
  log.replaceChildren();
  enter("ready");
}

/** @param {File} file */
function load(file) {
  const runner = { worker: new Worker("worker.js", { type: "module" }), file };
  runner.worker.onmessage = ({ data }) => receive(runner, data);
  runner.worker.onerror = () => fail(runner, "the worker could not start; reload the page");
  enter("loading");
  showProgress(`Loading ${file.name}`, 0);
  ask({ file }, runner);
}

/** @param {Runner} runner @param {Description} description */
function adopt(runner, { architecture, layers, context, level }) {
  current?.worker.terminate();
  current = runner;
  const size = `${(runner.file.size / 1e6).toPrecision(runner.file.size < 1e9 ? 3 : 4)} MB`;
  const facts = [runner.file.name, size, architecture, `${layers} layers`, `context of ${context}`, level];
  about.textContent = facts.join(" · ");
  clearChat();
}

/** @param {Runner} runner @param {string} error */
function fail(runner, error) {
  if (runner !== current) {
    runner.worker.terminate();
    return enter(current ? "ready" : "empty", `${runner.file.name}: ${error}`);
  }
  // The question goes back to be edited, so that the turns still alternate.
  const question = messages.pop()?.content ?? "";
  input.value ||= question;
  [...log.children].slice(-2).forEach((turn) => turn.remove());
  enter("ready", error);
}

/** @param {Runner} runner @param {Reply} reply */
function receive(runner, reply) {
  if ("error" in reply) fail(runner, reply.error);
  else if ("loading" in reply) showProgress(`Loading ${runner.file.name}`, reply.loading);
  else if ("loaded" in reply) adopt(runner, reply.loaded);
  else if ("read" in reply) showProgress("Reading the conversation", reply.read / reply.prompt);
  else if ("text" in reply) {
    const isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 48;
    [progress.hidden, status.textContent] = [true, ""];
    answer.text.append(reply.text);
    answer.note.textContent = reply.speed ? `${reply.tokens} tokens · ${reply.speed.toFixed(1)} tokens/s` : "";
    if (isAtEnd) scroller.scrollTop = scroller.scrollHeight;
  } else {
    answer.note.textContent = [answer.note.textContent, ENDINGS[reply.end]].filter(Boolean).join(" · ");
    messages.push({ role: "assistant", content: answer.text.textContent });
    enter("ready");
  }
}

picker.onchange = () => {
  if (picker.files?.[0]) load(picker.files[0]);
  picker.value = "";
};

document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  const file = event.dataTransfer?.files[0];
  if (!file) return;
  event.preventDefault();
  if (!picker.disabled) load(file);
};

form.onsubmit = (event) => {
  event.preventDefault();
  const content = input.value.trim();
  if (!content || document.body.dataset.state !== "ready") return;
  input.value = "";
  messages.push({ role: "user", content });
  addTurn("user", content);
  answer = addTurn("assistant", "");
  enter("answering");
  ask({ messages });
};

input.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
};

document.onkeydown = ({ key }) => {
  if (key === "Escape") ask({ stop: true });
};

element("stop", HTMLButtonElement).onclick = () => ask({ stop: true });
element("clear", HTMLButtonElement).onclick = clearChat;
enter("empty");
