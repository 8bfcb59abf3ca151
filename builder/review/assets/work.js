// The reviewer's work on the cases of a page: verdicts, unfinished mends, and the steps that can be undone.

const MOST_STEPS = 100;

/** A settlement is stored under the two verdicts that it settles, so a case is open again when a reader changes one. */
const verdictKey = ({ id, readers_digest }) => (readers_digest ? `settled/${readers_digest}/${id}` : `verdict/${id}`);
const draftKey = ({ id }) => `draft/${id}`;
const areEqual = (one, other) => JSON.stringify(one) === JSON.stringify(other);

class Work extends Store {
  #steps; // this tab's own, starting with those that any tab stored last

  constructor(review, listeners) {
    super(review.key, listeners);
    migrate(review, this);
    const keys = new Set(review.cases.flatMap((item) => [verdictKey(item), draftKey(item)]));
    const ids = new Set(review.cases.map(({ id }) => id));
    this.#steps = (this.get("undo") ?? []).filter(({ id, edits }) => ids.has(id) && edits.some(({ key }) => keys.has(key)));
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
    super.erase();
  }

  #keep(steps) {
    this.#steps = steps.slice(-MOST_STEPS);
    this.set("undo", this.#steps);
  }
}
