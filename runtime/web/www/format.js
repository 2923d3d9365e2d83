// Numbers and names, as the page writes them.

/** @param {number} bytes */
export function size(bytes) {
  const [unit, name] = bytes >= 1e9 ? [1e9, "GB"] : bytes >= 1e6 ? [1e6, "MB"] : [1e3, "kB"];
  return `${Number((bytes / unit).toPrecision(3))} ${name}`;
}

/** @param {number} number @param {string} noun */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** Keeps words together on one line. @param {string} text */
export const unbroken = (text) => text.replaceAll(" ", "\u00a0");

/** One line of those facts that are known. @param {(string | false | 0 | undefined)[]} list */
export const facts = (...list) => list.filter(Boolean).join(" · ");

/** @param {File | URL} source */
export function fileName(source) {
  if (source instanceof File) return source.name;
  const name = source.pathname.split("/").findLast(Boolean) ?? source.host;
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}

/** @param {File | URL} source */
export const modelName = (source) => fileName(source).replace(/(?<=.)\.gguf$/i, "");
