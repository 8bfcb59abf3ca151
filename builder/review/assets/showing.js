// Shows one case at a time. Report text only ever goes into text nodes.

const byId = (id) => document.getElementById(id);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

const review = JSON.parse(byId("data").textContent);
const { cases } = review;
const entries = new Map(review.blank.cases.map((entry) => [entry.id, entry]));
cases.forEach((item) => (item.readers_digest = entries.get(item.id).readers_digest));
const DONE = { accept: "accepted", mend: "mended", reject: "rejected" };
const TITLES = { report: "Original", omitted: "Omitted", negation: "Negation" };
const FONT_SIZES = [18, 16, 14]; // of the three texts, in pixels
const pane = byId("texts");
const panes = document.querySelectorAll(".scrolling");
const cells = cases.map(({ id }, index) => element("span", { title: `${index + 1}: ${id}`, onclick: () => go(index) }));

let current = 0;
let isSeen = false; // the end of this case's texts has been in view
let hasUnsaved = false; // work that is neither stored nor in a file

const work = new Work(review, {
  onFailure(name) {
    byId("no-storage").hidden = false;
    hasUnsaved ||= name !== "position";
  },
  onChangeElsewhere(name) {
    if (name === draftKey(here()) && isIn("mending")) followOtherTab();
    if (name === verdictKey(here()) && isIn("asking")) setMode("reading");
    show();
  },
});

const here = () => cases[current];
const verdictOf = (item) => work.get(verdictKey(item));
const shownTexts = () => verdictOf(here())?.texts ?? here().texts;
const inWords = ({ verdict, reason }) => DONE[verdict] + (reason ? `: ${review.reasons[reason]}` : "");

/** The page is `reading`, `asking` for the reason of a rejection, or `mending`. */
const isIn = (mode) => document.body.dataset.mode === mode;

function setMode(mode) {
  document.body.dataset.mode = mode;
  document.activeElement.blur();
}

function show() {
  const { id, chosen, details, byModel, image, source, readers } = here();
  const verdict = verdictOf(here());
  byId("chosen").textContent = chosen;
  byId("details").textContent = [id, ...details].join(" · ");
  byId("by-model").hidden = !byModel;
  if (document.activeElement !== byId("number")) byId("number").value = current + 1;
  byId("verdict").className = `badge ${verdict?.verdict ?? ""}`;
  byId("verdict").textContent = verdict ? inWords(verdict) : "no verdict yet";
  byId("image").hidden = !image;
  byId("no-image").hidden = Boolean(image);
  if (image && byId("image").src !== image) byId("image").src = image;
  if (source !== null) byId("source").textContent = source.trim();
  byId("unfinished").hidden = !work.get(draftKey(here()));
  byId("undo").disabled = !work.canUndo;
  readers.forEach(showReader);
  showProgress();
  showTexts(isIn("mending") ? textsOf(typed()) : shownTexts());
}

function showTexts({ report, omitted, negation }) {
  const omission = changedWords(report, omitted);
  const insertion = changedWords(omitted, negation);
  byId("report").replaceChildren(...marked(report, [], omission.before));
  byId("omitted").replaceChildren(...marked(omitted, omission.after, insertion.before));
  byId("negation").replaceChildren(...marked(negation, insertion.after, []));
  const denial = [...byId("negation").querySelectorAll("ins")].map((part) => part.textContent).join(" ");
  pane.dataset.more = `↓ more · the negation adds: ${denial.slice(0, 120) || "nothing"}`;
  fitTexts();
}

/** In the largest type in which all three are in view. Failing that, the film gives way a little. */
function fitTexts() {
  pane.classList.remove("has-more");
  [false, true].some((isLong) => {
    document.body.classList.toggle("long", isLong);
    return FONT_SIZES.some((size) => {
      pane.style.setProperty("--fitted", `${size}px`);
      return pane.scrollHeight <= pane.clientHeight;
    });
  });
  showOverflow();
}

function marked(text, added, gone) {
  const stretches = [];
  words(text).forEach((word, index) => {
    const tag = added[index] ? "ins" : gone[index] ? "del" : "span";
    if (stretches.at(-1)?.tag === tag) stretches.at(-1).text += ` ${word}`;
    else stretches.push({ tag, text: word });
  });
  return stretches.flatMap(({ tag, text }) => [" ", element(tag, { textContent: text })]).slice(1);
}

/** One reader's verdict. A mend is shown as the sentences that it changed, each change once. */
function showReader(verdict, index) {
  const card = byId(`reader-${index + 1}`);
  Object.assign(card.querySelector("strong"), { textContent: inWords(verdict), className: verdict.verdict });
  const changes = new Map();
  for (const name of verdict.texts ? TEXTS : []) {
    for (const run of runs(sentences(here().texts[name]), sentences(verdict.texts[name]))) {
      const change = JSON.stringify([run.before.join(" "), run.after.join(" ")]);
      if (!run.same) changes.set(change, [...(changes.get(change) ?? []), TITLES[name]]);
    }
  }
  const lines = [...changes].map(([change, titles]) => {
    const [before, after] = JSON.parse(change);
    const line = element("li");
    line.append(element("small", { textContent: titles.join(", ") }));
    if (before) line.append(" ", element("s", { textContent: before }));
    if (after) line.append(" ", element("ins", { textContent: after }));
    return line;
  });
  card.querySelector("ul").replaceChildren(...lines);
}

function showProgress() {
  const verdicts = cases.map((item) => verdictOf(item)?.verdict);
  cells.forEach((cell, index) => {
    const classes = [verdicts[index], work.get(draftKey(cases[index])) && "draft", index === current && "current"];
    cell.className = classes.filter(Boolean).join(" ");
  });
  const counts = Object.entries(DONE).map(([kind, word]) => `${verdicts.filter((v) => v === kind).length} ${word}`);
  byId("tally").textContent = `${verdicts.filter(Boolean).length} of ${cases.length} reviewed: ${counts.join(", ")}`;
}

/** Some systems hide their scroll bars, and a text that is out of sight would be judged unread. */
function showOverflow() {
  for (const each of panes) {
    each.classList.remove("has-more");
    each.classList.toggle("has-more", each.scrollHeight - each.scrollTop - each.clientHeight > 8);
  }
  isSeen ||= !pane.classList.contains("has-more") && byId("negation").getBoundingClientRect().bottom <= innerHeight;
  document.body.classList.toggle("unseen", !isSeen);
}

function say(text, { isProblem = false } = {}) {
  Object.assign(byId("message"), { textContent: text, className: isProblem ? "problem" : "" });
}
