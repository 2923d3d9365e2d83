// The progress of a model that is being opened.

import { element, find } from "./dom.js";
import { size } from "./format.js";

/** @import { Progress } from "./open.js" */

const bar = find("#loading-bar", HTMLProgressElement);

/** @param {string} name @param {Progress} progress */
export function showProgress(name, { isDownload, loaded, total }) {
  const isRead = loaded === total;
  element("#loading-what").textContent = `${isDownload && !isRead ? "Downloading" : "Opening"} ${name}`;
  if (total && !isRead) bar.value = loaded / total;
  else bar.removeAttribute("value");
  const amount = total ? `${size(loaded)} of ${size(total)}` : size(loaded);
  element("#loading-amount").textContent = isRead ? "Preparing the model" : loaded ? amount : "Starting";
}
