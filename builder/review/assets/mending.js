// Editing a case's texts. Every keystroke is stored as a draft, which becomes a verdict only when it is kept.

const editors = eachText((name) => byId(`edit-${name}`));
const typedTexts = () => eachText((name) => editors[name].value);
const areSame = (one, other) => TEXTS.every((name) => tidy(one[name]) === tidy(other[name]));
const signsHere = () => review.signs[here().chosen];

let draftBefore = null; // when this mend began
let base = null; // the texts from which an edit is repeated below
let latest = null; // the last keystroke: its editor, where it left the cursor, and whether the texts can be a base

function startMend() {
  setMode("mending");
  fillEditors();
  editors.report.focus();
  say("A change is repeated in the texts below, unless it is about the finding.");
}

function fillEditors() {
  draftBefore = work.get(draftKey(here()));
  TEXTS.forEach((name) => (editors[name].value = (draftBefore ?? shownTexts())[name]));
  latest = null;
  showOmission();
}

function followOtherTab() {
  if (work.get(draftKey(here()))) fillEditors();
  else setMode("reading");
}

/** An edit is judged as a whole, from the time that the cursor came to its place. Half a word means nothing. */
function beforeTyping(name) {
  const { selectionStart, selectionEnd } = editors[name];
  const hasMoved = selectionStart !== latest?.cursor || selectionEnd !== latest?.cursor;
  if (latest?.name !== name || (hasMoved && latest.isSettled)) base = typedTexts();
}

function onTyping(name) {
  let isSettled = true;
  for (let place = TEXTS.indexOf(name); place < TEXTS.length - 1; place++) {
    const [above, below] = TEXTS.slice(place);
    const repeated = repeatEdit(base[above], editors[above].value, base[below], above === "report" ? signsHere() : []);
    editors[below].value = repeated.text;
    isSettled &&= repeated.isSettled;
  }
  latest = { name, cursor: editors[name].selectionEnd, isSettled };
  work.set(draftKey(here()), typedTexts());
  showOmission();
}

/** What was not repeated is spelled out, since an editor shows no marks. */
function showOmission() {
  const { report, omitted } = typedTexts();
  const doubts = [
    lacking(omitted, report).length && "has a sentence that the original lacks",
    lacking(omitted, here().texts.omitted).some((typed) => holdsAny(typed, signsHere())) &&
      "may still speak of the finding",
  ].filter(Boolean);
  byId("left-out").textContent = lacking(report, omitted).join(" ") || "nothing";
  byId("doubts").textContent = doubts.length ? `The omitted text ${doubts.join(", and ")}.` : "";
  showOverflow();
}

function finishMend() {
  const texts = eachText((name) => tidy(editors[name].value));
  if (!isWhole(texts)) return say("Only the omitted text may be empty.", { isProblem: true });
  const verdict = areSame(texts, here().texts) ? { verdict: "accept" } : { verdict: "mend", texts };
  work.forget(draftKey(here()));
  setMode("reading");
  judge(verdict, { key: draftKey(here()), value: null, old: null });
}

function setMendAside() {
  const [key, value] = [draftKey(here()), work.get(draftKey(here()))];
  if (!areEqual(value, draftBefore)) work.change(here().id, [{ key, value, old: draftBefore }]);
  setMode("reading");
}

/** What was typed is a step of its own, so that undo brings it back. */
function replaceDraft(value) {
  setMendAside();
  if (work.get(draftKey(here())) || value) work.change(here().id, [{ key: draftKey(here()), value }]);
}

function resetMend() {
  replaceDraft(here().texts);
  startMend();
}

function discardMend() {
  replaceDraft(null);
  go(current);
}
