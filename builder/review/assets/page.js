// Shows one case at a time, and turns keys and clicks into verdicts. Report text only ever goes into text nodes.

const byId = (id) => document.getElementById(id);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

const review = JSON.parse(byId("data").textContent);
const { cases } = review;
const DONE = { accept: "accepted", mend: "mended", reject: "rejected" };
const editors = eachText((name) => byId(`edit-${name}`));
const cells = cases.map(({ id }, index) => element("span", { title: `${index + 1}: ${id}`, onclick: () => go(index) }));
const undoable = [];

let current = 0;
let editStart = null; // the three texts when the cursor entered the one being edited
let hasUnsaved = false; // work that is neither stored nor in a file

const store = new Store(review.key, {
  onFailure(name) {
    byId("no-storage").hidden = false;
    hasUnsaved ||= name !== "position";
  },
  onChangeElsewhere(name) {
    if (name === draftKey(current) && isMending()) {
      if (store.get(name)) fillEditors();
      else setMending(false);
    }
    show();
  },
});

const verdictOf = (index) => store.get(verdictKey(index));
const shownTexts = () => verdictOf(current)?.texts ?? cases[current].texts;
const typedTexts = () => eachText((name) => editors[name].value);
const isMending = () => document.body.classList.contains("mending");
const areSame = (one, other) => TEXTS.every((name) => tidy(one[name]) === tidy(other[name]));

// Showing

function show() {
  const { id, chosen, details, image } = cases[current];
  const { verdict, reason } = verdictOf(current) ?? {};
  byId("chosen").textContent = chosen;
  byId("details").textContent = [id, ...details].join(" · ");
  byId("number").value = current + 1;
  byId("verdict").className = verdict ?? "";
  byId("verdict").textContent = (DONE[verdict] ?? "no verdict yet") + (reason ? `: ${review.reasons[reason]}` : "");
  byId("image").hidden = !image;
  byId("no-image").hidden = Boolean(image);
  if (image && byId("image").src !== image) byId("image").src = image;
  byId("unfinished").hidden = !store.get(draftKey(current));
  byId("undo").disabled = !undoable.length;
  showTexts(shownTexts());
  showProgress();
}

function showTexts({ report, omitted, negation }) {
  const omission = changedWords(report, omitted);
  const insertion = changedWords(omitted, negation);
  showMarked("report", report, [], omission.before);
  showMarked("omitted", omitted, omission.after, insertion.before);
  showMarked("negation", negation, insertion.after, []);
}

function showMarked(name, text, added, gone) {
  const stretches = [];
  words(text).forEach((word, index) => {
    const tag = added[index] ? "ins" : gone[index] ? "del" : "span";
    if (stretches.at(-1)?.tag === tag) stretches.at(-1).text += ` ${word}`;
    else stretches.push({ tag, text: word });
  });
  const nodes = stretches.flatMap(({ tag, text }) => [" ", element(tag, { textContent: text })]);
  byId(name).replaceChildren(...nodes.slice(1));
}

function showProgress() {
  const verdicts = cases.map((_, index) => verdictOf(index)?.verdict);
  cells.forEach((cell, index) => {
    const classes = [verdicts[index], store.get(draftKey(index)) && "draft", index === current && "current"];
    cell.className = classes.filter(Boolean).join(" ");
  });
  const counts = Object.entries(DONE).map(([kind, word]) => `${verdicts.filter((v) => v === kind).length} ${word}`);
  byId("tally").textContent = `${verdicts.filter(Boolean).length} of ${cases.length} reviewed: ${counts.join(", ")}`;
}

function say(text, { isProblem = false } = {}) {
  Object.assign(byId("message"), { textContent: text, className: isProblem ? "problem" : "" });
  if (isProblem) byId("message").scrollIntoView({ block: "nearest" });
}

// Moving and judging

function go(index) {
  current = Math.min(Math.max(index, 0), cases.length - 1);
  store.set("position", current);
  setMending(false);
  byId("case").scrollTop = 0;
  say("");
  show();
}

function goToUnreviewed(news = "", start = current + 1) {
  const next = cases.map((_, step) => (start + step) % cases.length).find((index) => !verdictOf(index));
  go(next ?? current);
  say(next === undefined ? `${news} Every case has a verdict: press S to save them.` : news);
}

/** Write a Map of entries to the store as one step that can be undone. */
function change(entries) {
  undoable.push({ index: current, steps: [...entries].map(([key, value]) => ({ key, value, old: store.get(key) })) });
  entries.forEach((value, key) => store.set(key, value));
}

const holds = (key, value) => JSON.stringify(store.get(key)) === JSON.stringify(value);

function undo() {
  if (!undoable.length) return;
  const { index, steps } = undoable.pop();
  const intact = steps.filter(({ key, value }) => holds(key, value));
  intact.forEach(({ key, old }) => store.set(key, old));
  go(index);
  say(intact.length === steps.length ? "Undone." : "What has changed again since, here or in another tab, stays.");
}

function judge(verdict, ...otherEntries) {
  change(new Map([[verdictKey(current), verdict], ...otherEntries]));
  goToUnreviewed(`No. ${current + 1} ${DONE[verdict.verdict]}.`);
}

/** What is accepted is what is shown, so a mend stays. */
function accept() {
  judge(verdictOf(current)?.texts ? verdictOf(current) : { verdict: "accept" });
}

// Mending

function setMending(isOn) {
  document.body.classList.toggle("mending", isOn);
  if (isOn) editors.report.focus();
  else document.activeElement.blur();
}

function fillEditors() {
  editStart = store.get(draftKey(current)) ?? shownTexts();
  TEXTS.forEach((name) => (editors[name].value = editStart[name]));
}

function startMend() {
  fillEditors();
  setMending(true);
  say("");
}

function onTyping(name) {
  const place = TEXTS.indexOf(name);
  TEXTS.slice(place + 1).forEach((below, step) => {
    const above = TEXTS[place + step];
    editors[below].value = repeatEdit(editStart[above], editors[above].value, editStart[below]);
  });
  store.set(draftKey(current), typedTexts());
}

function finishMend() {
  const texts = eachText((name) => tidy(editors[name].value));
  if (!isWhole(texts)) return say("Only the omitted text may be empty.", { isProblem: true });
  const verdict = areSame(texts, cases[current].texts) ? { verdict: "accept" } : { verdict: "mend", texts };
  judge(verdict, [draftKey(current), null]);
}

function resetMend() {
  change(new Map([[draftKey(current), cases[current].texts]]));
  startMend();
}

function discardMend() {
  if (store.get(draftKey(current))) change(new Map([[draftKey(current), null]]));
  go(current);
}

// Files

function save() {
  const href = URL.createObjectURL(verdictsFile(review, store));
  const link = element("a", { href, download: `${review.name}-verdicts.json` });
  link.click();
  hasUnsaved = false;
  say(`Look for ${link.download} among your downloads.`);
}

async function load(file) {
  let entries;
  try {
    entries = await readVerdicts(review, file);
  } catch (error) {
    return say(`${file.name} was not loaded: ${error.message}.`, { isProblem: true });
  }
  const clashes = [...entries.keys()].filter((key) => store.get(key) && !holds(key, entries.get(key)));
  const question = `The file differs from this page in ${clashes.length} of your verdicts and unfinished mends.`;
  if (clashes.length && !confirm(`${question}\nOK takes the file's. Cancel keeps this page's, and loads the rest.`)) {
    clashes.forEach((key) => entries.delete(key));
  }
  change(entries);
  goToUnreviewed(`Loaded ${file.name}.`, current);
}

function erase() {
  if (!confirm("Erase every verdict and mend of this review from this browser? Saved files stay.")) return;
  cases.forEach((_, index) => [verdictKey(index), draftKey(index)].forEach((key) => store.set(key, null)));
  undoable.length = 0;
  byId("guide").close();
  go(0);
}

// Keys and buttons

const zoom = () => document.body.classList.toggle("zoomed");
const BUTTONS = {
  accept,
  reject: () => judge({ verdict: "reject" }),
  mend: startMend,
  finish: finishMend,
  later: () => go(current),
  reset: resetMend,
  discard: discardMend,
  previous: () => go(current - 1),
  next: () => go(current + 1),
  load: () => byId("file").click(),
  help: () => byId("guide").showModal(),
  close: () => byId("guide").close(),
  image: zoom,
  undo,
  save,
  erase,
};
const KEYS = {
  a: accept,
  m: startMend,
  r: BUTTONS.reject,
  u: undo,
  arrowleft: BUTTONS.previous,
  arrowright: BUTTONS.next,
  n: () => goToUnreviewed(),
  g: () => byId("number").select(),
  z: zoom,
  s: save,
  l: BUTTONS.load,
  "?": BUTTONS.help,
};

Object.entries(review.reasons).forEach(([reason, text], index) => {
  const button = element("button", { onclick: () => judge({ verdict: "reject", reason }) });
  button.append(element("kbd", { textContent: index + 1 }), ` ${text}`);
  byId("reasons").append(button);
  KEYS[index + 1] = button.onclick;
});
Object.entries(BUTTONS).forEach(([id, action]) => (byId(id).onclick = action));
TEXTS.forEach((name) => {
  editors[name].onfocus = () => (editStart = typedTexts());
  editors[name].oninput = () => onTyping(name);
});
byId("number").onchange = ({ target }) => go(Math.round(target.valueAsNumber || current + 1) - 1);
byId("file").onchange = async ({ target }) => {
  if (target.files.length) await load(target.files[0]);
  target.value = "";
};

function actionFor({ key, target, ctrlKey, metaKey, altKey }) {
  if ((ctrlKey || metaKey) && key === "s") return save; // the browser's own would save the page without the verdicts
  if (target === byId("number")) return key === "Enter" || key === "Escape" ? () => target.blur() : null;
  if (isMending()) return key === "Escape" ? BUTTONS.later : key === "Enter" && !target.matches("button") && finishMend;
  return ctrlKey || metaKey || altKey ? null : KEYS[key.toLowerCase()];
}

addEventListener("keydown", (event) => {
  const action = !byId("guide").open && !event.isComposing && actionFor(event);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || event.key.startsWith("Arrow")) action(); // a key held down must not judge unseen cases
});
// Nor must the second half of a double click.
for (const row of [byId("choices"), byId("reasons")]) {
  row.addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), { capture: true });
}
addEventListener("beforeunload", (event) => {
  if (hasUnsaved) event.preventDefault();
});

document.title = `${review.name} · ${document.title}`;
byId("total").textContent = cases.length;
byId("overview").append(...cells);
go(store.get("position") ?? 0);
if (store.get(draftKey(current))) startMend();
