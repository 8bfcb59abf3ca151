// The browser's storage.
//
// Local files may all share one storage, so each key starts with the review's own. Each verdict and each draft has a
// key to itself, and none is cached, so that one tab never writes over what another has done to other cases.

const STORAGE = "cxr-align-review/";

class Store {
  #prefix;
  #unstored = new Map(); // what the browser refused
  #onFailure;

  constructor(review, { onFailure, onChangeElsewhere }) {
    this.#prefix = `${STORAGE}${review}/`;
    this.#onFailure = onFailure;
    addEventListener("storage", ({ key }) => {
      if (key === null || key.startsWith(this.#prefix)) onChangeElsewhere(key?.slice(this.#prefix.length));
    });
  }

  get(name) {
    if (this.#unstored.has(name)) return this.#unstored.get(name);
    try {
      return JSON.parse(localStorage.getItem(this.#prefix + name));
    } catch {
      return null;
    }
  }

  /** Null removes the entry. Gives whether the browser stored it. */
  set(name, value) {
    try {
      if (value === null) localStorage.removeItem(this.#prefix + name);
      else localStorage.setItem(this.#prefix + name, JSON.stringify(value));
      this.#unstored.delete(name);
    } catch {
      this.#unstored.set(name, value);
      this.#onFailure(name);
    }
    return !this.#unstored.has(name);
  }

  /** The entries of the reviews whose keys pass `isWanted`, each with its whole key and its name in that review. */
  static entries(isWanted) {
    try {
      return Object.entries(localStorage).flatMap(([key, json]) => {
        const [review, ...name] = key.slice(STORAGE.length).split("/");
        return key.startsWith(STORAGE) && isWanted(review) ? [{ key, name: name.join("/"), value: JSON.parse(json) }] : [];
      });
    } catch {
      return [];
    }
  }

  erase() {
    this.#unstored.clear();
    Store.entries((review) => `${STORAGE}${review}/` === this.#prefix).forEach(({ key }) => localStorage.removeItem(key));
  }
}
