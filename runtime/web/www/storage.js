// Small texts that outlive a reload. A browser may refuse any access to them, and the page then does without.

const PREFIX = "quernel.";

class Store {
  #area;

  /** @param {"localStorage" | "sessionStorage"} area */
  constructor(area) {
    this.#area = area;
  }

  /** Everything that this page has stored. @returns {Map<string, string>} */
  read() {
    try {
      const ours = Object.entries(window[this.#area]).filter(([key]) => key.startsWith(PREFIX));
      return new Map(ours.map(([key, value]) => [key.slice(PREFIX.length), value]));
    } catch {
      return new Map();
    }
  }

  /** Stores a text, or removes an empty one, and says whether that worked. @param {string} key @param {string} text */
  write(key, text) {
    try {
      if (text) window[this.#area].setItem(PREFIX + key, text);
      else window[this.#area].removeItem(PREFIX + key);
      return true;
    } catch {
      return false;
    }
  }
}

/** Shared by all tabs, and there on the next visit. */
export const browserStore = new Store("localStorage");

/** This tab's own. */
export const tabStore = new Store("sessionStorage");

/** Reports what other tabs write to `browserStore`. @param {(key: string, text: string) => void} listener */
export function watchOtherTabs(listener) {
  addEventListener("storage", ({ key, newValue }) => {
    if (key?.startsWith(PREFIX)) listener(key.slice(PREFIX.length), newValue ?? "");
  });
}
