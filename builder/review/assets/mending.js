// Editing a case's statements. Every keystroke is stored as a draft, which becomes a verdict only when it is kept.

const list = byId("statements");
const rows = () => [...list.children];
const fieldOf = (row) => row.querySelector("textarea");
const statementIn = (row) => ({ text: fieldOf(row).value, role: row.dataset.role || null });
const typed = () => rows().map(statementIn);

let draftBefore = null; // when this mend began
let rowsMade = 0;

function startMend() {
  zoom(false);
  setMode("mending");
  fillList();
  focusOn(rows()[0]);
  const areAtOdds = !draftBefore?.statements && !areSame(textsOf(typed()), draftBefore ?? shownTexts());
  say(areAtOdds ? "This case's three texts disagree, so the list holds every sentence of them. Look it over." : "");
}

function fillList() {
  draftBefore = work.get(draftKey(here()));
  list.replaceChildren(...(draftBefore?.statements ?? statementsOf(draftBefore ?? shownTexts())).map(newRow));
  showMend();
}

function newRow({ text, role }) {
  const row = byId("statement").content.firstElementChild.cloneNode(true);
  row.dataset.role = role ?? "";
  fieldOf(row).value = text;
  row.querySelector(".roles span").textContent = here().chosen;
  rowsMade++;
  for (const radio of row.querySelectorAll("input")) {
    Object.assign(radio, { name: `role-${rowsMade}`, checked: radio.value === role });
    radio.onchange = () => {
      row.dataset.role = radio.value;
      storeDraft();
    };
  }
  fieldOf(row).oninput = storeDraft;
  row.querySelector(".up").onclick = () => moveRow(row, -1);
  row.querySelector(".down").onclick = () => moveRow(row, 1);
  row.querySelector(".delete").onclick = () => deleteRow(row);
  return row;
}

function focusOn(row) {
  fieldOf(row).focus();
  fieldOf(row).selectionStart = fieldOf(row).value.length;
}

function addRow(after = rows().at(-1)) {
  after.after(newRow({ text: "", role: null }));
  storeDraft();
  focusOn(after.nextElementSibling);
}

function moveRow(row, step) {
  if (step < 0) row.previousElementSibling?.before(row);
  else row.nextElementSibling?.after(row);
  storeDraft();
  focusOn(row);
}

function deleteRow(row) {
  if (row.classList.contains("needed")) return;
  const neighbour = row.previousElementSibling ?? row.nextElementSibling;
  row.remove();
  storeDraft();
  focusOn(neighbour);
}

/** What a key does inside a row, if anything. */
function rowAction(row, { key, altKey, repeat }) {
  const step = { ArrowUp: -1, ArrowDown: 1 }[key];
  if (step && altKey) return () => moveRow(row, step);
  if (key === "Enter") return () => addRow(row);
  return key === "Backspace" && !repeat && !fieldOf(row).value && (() => deleteRow(row));
}

function storeDraft() {
  work.set(draftKey(here()), { ...textsOf(typed()), statements: typed() });
  say("");
  showMend();
}

function showMend() {
  const denials = list.querySelectorAll("[data-role=denial]");
  denials.forEach((row) => row.classList.toggle("needed", denials.length === 1));
  rows().forEach((row) => (fieldOf(row).parentElement.dataset.text = fieldOf(row).value)); // which gives it its height
  showTexts(textsOf(typed()));
}

function followOtherTab() {
  if (work.get(draftKey(here()))) fillList();
  else setMode("reading");
}

function finishMend() {
  if (flawOf(typed())) return say(flawOf(typed()), { isProblem: true });
  const texts = textsOf(typed());
  work.forget(draftKey(here()));
  setMode("reading");
  record(areSame(texts, here().texts) ? { verdict: "accept" } : { verdict: "mend", texts }, {
    key: draftKey(here()),
    value: null,
    old: null,
  });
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
