// Turns keys and clicks into actions, saves and loads the verdicts, and starts the page.

const TYPING_PAUSE = 1000; // milliseconds; nobody reads a case in less
const SCROLL_STEP = 120; // pixels

let lastTyped = -Infinity;

// Files

function save() {
  element("a", { href: URL.createObjectURL(verdictsFile(review, work)), download: review.fileName }).click();
  hasUnsaved = false;
  say(`Look for ${review.fileName} among your downloads.`);
}

async function load(file) {
  let edits, outdated;
  try {
    ({ edits, outdated } = await readVerdicts(review, file));
  } catch (error) {
    return say(`${file.name} was not loaded: ${error.message}.`, { isProblem: true });
  }
  const clashes = edits.filter(({ key, value }) => work.get(key) && !areEqual(work.get(key), value));
  const question = `The file differs from this page in ${clashes.length} of your verdicts and unfinished mends.`;
  if (clashes.length && !confirm(`${question}\nOK takes the file's. Cancel keeps this page's, and loads the rest.`)) {
    edits = edits.filter((edit) => !clashes.includes(edit));
  }
  go(current);
  work.change(here().id, edits);
  const reopened = outdated ? ` A reader has since changed ${outdated} of the cases that it settled, which stay open.` : "";
  goToUnreviewed(`Loaded ${file.name}.${reopened}`, current);
}

function erase() {
  if (!confirm("Erase every verdict and mend of this review from this browser? Saved files stay.")) return;
  setMode("reading");
  work.erase();
  byId("guide").close();
  go(0);
}

// Keys and buttons

/** The arrows move an enlarged film. Otherwise they scroll the texts, or go to another case. */
function arrow(x, y) {
  if (isZoomed()) film.scrollBy(x * SCROLL_STEP, y * SCROLL_STEP);
  else if (x) go(current + x);
  else panes.forEach((each) => each.scrollBy(0, y * SCROLL_STEP));
}

const BUTTONS = {
  accept,
  reject,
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
  add: () => addRow(),
  undo,
  save,
  erase,
};
const KEYS = {
  a: accept,
  m: startMend,
  r: reject,
  u: undo,
  arrowleft: () => arrow(-1, 0),
  arrowright: () => arrow(1, 0),
  arrowup: () => arrow(0, -1),
  arrowdown: () => arrow(0, 1),
  n: () => goToUnreviewed(),
  g: () => byId("number").focus(),
  z: () => zoom(!isZoomed()),
  escape: () => zoom(false),
  s: save,
  l: BUTTONS.load,
  "?": BUTTONS.help,
};

Object.entries(BUTTONS).forEach(([id, action]) => (byId(id).onclick = action));
for (const button of document.querySelectorAll("button[data-key]")) {
  const { key, reason, reader } = button.dataset;
  KEYS[key] = button.onclick = () => judge(reason ? { verdict: "reject", reason } : verdictIn(here().readers[reader]));
}
panes.forEach((each) => (each.onscroll = showOverflow));
addEventListener("scroll", showOverflow);
new ResizeObserver(fitTexts).observe(document.querySelector("main"));
byId("number").onfocus = ({ target }) => target.select();
byId("number").onblur = ({ target }) => (target.value = current + 1);
byId("file").onchange = async ({ target }) => {
  if (target.files.length) await load(target.files[0]);
  target.value = "";
};

function actionFor(event) {
  const { key, target, ctrlKey, metaKey, altKey } = event;
  const isCommand = ctrlKey || metaKey;
  if (isCommand && key === "s") return save; // the browser's own would save the page without the verdicts
  if (target === byId("number")) return { Enter: goToTypedNumber, Escape: () => target.blur() }[key];
  if (isIn("mending")) {
    if (key === "Escape") return BUTTONS.later;
    if (isCommand) return key === "Enter" && finishMend;
    return list.contains(target) && target !== list && rowAction(target.closest("li"), event);
  }
  return isCommand || altKey ? null : KEYS[key.toLowerCase()];
}

/** Whether a key is the rest of a sentence whose editor has lost the cursor. It must not act as a command. */
function isStrayTyping({ key, target, ctrlKey, metaKey, timeStamp }) {
  const isInEditor = list.contains(target);
  const isText = (key.length === 1 || key === "Enter") && !ctrlKey && !metaKey;
  const isStray = !isInEditor && isText && timeStamp - lastTyped < TYPING_PAUSE;
  if (isInEditor || isStray) lastTyped = timeStamp;
  return isStray;
}

addEventListener("keydown", (event) => {
  if (byId("guide").open || event.isComposing) return;
  const ignore = () => say("The cursor has left the text, so these keys did nothing. They work again after a pause.");
  const action = isStrayTyping(event) ? ignore : actionFor(event);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || event.key.startsWith("Arrow")) action(); // a key held down must not judge unseen cases
});
// Nor must the second half of a double click, which would also delete a second statement.
addEventListener("click", (event) => event.detail > 1 && event.target.closest(".judging") && event.stopPropagation(), {
  capture: true,
});
addEventListener("pointerdown", () => (lastTyped = -Infinity));
addEventListener("beforeunload", (event) => {
  if (hasUnsaved) event.preventDefault();
});

byId("overview").append(...cells);
go(work.get("position") ?? 0);
