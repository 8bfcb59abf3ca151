// The reviewer's work on the cases of a page: verdicts, unfinished mends, and the steps that can be undone.

const MOST_STEPS = 100;

const verdictKey = ({ id }) => `verdict/${id}`;
const draftKey = ({ id }) => `draft/${id}`;
const areEqual = (one, other) => JSON.stringify(one) === JSON.stringify(other);

class Work extends Store {
  #review;
  #steps; // this tab's own, starting with those that any tab stored last

  constructor(review, listeners) {
    super(review.key, listeners);
    this.#review = review;
    const ids = new Set(review.cases.map(({ id }) => id));
    this.#steps = (this.get("undo") ?? []).filter(({ id }) => ids.has(id));
    this.#adoptEarlier();
  }

  get canUndo() {
    return this.#steps.length > 0;
  }

  /** Write `edits`, each {key, value}, as one step made at the case `id`. Undoing brings back `old`, if given. */
  change(id, edits) {
    this.#keep([...this.#steps, { id, edits: edits.map((edit) => ({ old: this.get(edit.key), ...edit })) }]);
    edits.forEach(({ key, value }) => this.set(key, value));
  }

  /** Take back the last step, but for what has changed again since. */
  undo() {
    const { id, edits } = this.#steps.at(-1);
    this.#keep(this.#steps.slice(0, -1));
    const intact = edits.filter(({ key, value }) => areEqual(this.get(key), value));
    intact.forEach(({ key, old }) => this.set(key, old));
    return { id, isWhole: intact.length === edits.length };
  }

  /** Forget the steps that changed only `key`. */
  forget(key) {
    this.#keep(this.#steps.filter(({ edits }) => edits.some((edit) => edit.key !== key)));
  }

  erase() {
    this.#steps = [];
    super.erase(this.#isEarlier);
  }

  #keep(steps) {
    this.#steps = steps.slice(-MOST_STEPS);
    this.set("undo", this.#steps);
  }

  #isEarlier = (key) => this.#review.earlierKeys.some((start) => key.startsWith(start));

  /** Version 0.1.0 stored each size of a sample apart, and a case by its number. Each entry is copied once. */
  #adoptEarlier() {
    const adopted = new Set(this.get("adopted"));
    const fresh = Store.entries(this.#isEarlier).filter(({ key }) => !adopted.has(key));
    for (const { name: [kind, index], value } of fresh) {
      const key = { verdict: verdictKey, draft: draftKey }[kind]?.(this.#review.cases[index]) ?? kind;
      if (this.get(key) === null) this.set(key, value);
    }
    if (fresh.length) this.set("adopted", [...adopted, ...fresh.map(({ key }) => key)]);
  }
}
