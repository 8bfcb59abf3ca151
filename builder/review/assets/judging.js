// Moving between cases and giving verdicts. Only the case on screen is judged, and only once its texts were in view.

function go(index) {
  if (isIn("mending")) setMendAside();
  current = Math.min(Math.max(index, 0), cases.length - 1);
  work.set("position", current);
  setMode("reading");
  document.body.classList.remove("zoomed");
  say("");
  [document.scrollingElement, ...panes].forEach((each) => (each.scrollTop = 0));
  isSeen = false;
  show();
}

function goToTypedNumber() {
  const number = Number(byId("number").value);
  if (Number.isInteger(number) && number >= 1 && number <= cases.length) go(number - 1);
  else say(`Type a number from 1 to ${cases.length}, or press Esc.`, { isProblem: true });
}

function goToUnreviewed(news = "", start = current + 1) {
  const next = cases.map((_, step) => (start + step) % cases.length).find((index) => !verdictOf(cases[index]));
  go(next ?? current);
  say(next === undefined ? `${news} Every case has a verdict: press S to save them.` : news);
}

/** Where the texts go on out of sight, a verdict's key or button first shows the rest. */
function readOn() {
  pane.scrollBy(0, 0.8 * pane.clientHeight);
  pane.scrollIntoView({ block: "end" });
  showOverflow();
  say(isSeen ? "That was the rest of the texts. Now give your verdict." : "The texts go on. Read to their end first.");
}

function judge(verdict) {
  if (isSeen) record(verdict);
  else readOn();
}

function record(verdict, ...otherEdits) {
  if (isIn("asking")) work.undo(); // a rejection and its reason are one step
  work.change(here().id, [{ key: verdictKey(here()), value: verdict }, ...otherEdits]);
  goToUnreviewed(`No. ${current + 1} ${inWords(verdict)}.`);
}

/** What is accepted is what is shown, so a mend stays. */
function accept() {
  judge(verdictOf(here())?.texts ? verdictOf(here()) : { verdict: "accept" });
}

/** The case stays in view until its reason is given or declined, so that a reason can't fall on the next. */
function reject() {
  if (!isSeen) return readOn();
  if (isIn("asking")) return judge({ verdict: "reject" });
  work.change(here().id, [{ key: verdictKey(here()), value: { verdict: "reject" } }]);
  setMode("asking");
  show();
  say(`No. ${current + 1} rejected. Choose a reason, or press R to go on without one.`);
}

function undo() {
  if (!work.canUndo) return say("Nothing is left to undo.");
  const { id, isWhole } = work.undo();
  go(cases.findIndex((item) => item.id === id));
  say(isWhole ? "Undone." : "What has changed again since, here or in another tab, stays.");
}
