// Typed access to the elements of index.html, and how its buttons behave.

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} [parent]
 * @returns {T}
 */
export function find(selector, type, parent = document) {
  const found = parent.querySelector(selector);
  if (found instanceof type) return found;
  throw new Error(`the page has no ${type.name} at ${selector}`);
}

/** @param {string} selector @param {ParentNode} [parent] */
export const element = (selector, parent) => find(selector, HTMLElement, parent);

/** A copy of the element in a template. @param {string} selector */
export function instantiate(selector) {
  return element("*", document.importNode(find(selector, HTMLTemplateElement).content, true));
}

/** Unlike `disabled`, this leaves a button its focus and its Tab stop. @param {Element} button @param {boolean} is */
export function setAvailable(button, is) {
  button.ariaDisabled = String(!is);
}

/** @param {Element} button */
export const isAvailable = (button) => button.ariaDisabled !== "true";

/** The first half of a double click may put another button under the second, such as Cancel or Erase. */
export function ignoreSecondClicks() {
  /** @param {MouseEvent} event */
  const ignore = (event) => {
    if (event.detail < 2 || !(event.target instanceof Element) || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  document.addEventListener("click", ignore, { capture: true });
}
