// Moving between cases and giving verdicts. A key or a click only ever judges the case that is shown.

function go(index) {
  if (isIn("mending")) setMendAside();
  current = Math.min(Math.max(index, 0), cases.length - 1);
  work.set("position", current);
  setMode("reading");
  panes.forEach((pane) => (pane.scrollTop = 0));
  say("");
  show();
  cells[current].parentElement.scrollTop = cells[current].offsetTop - cells[0].offsetTop;
}

function goToUnreviewed(news = "", start = current + 1) {
  const next = cases.map((_, step) => (start + step) % cases.length).find((index) => !verdictOf(cases[index]));
  go(next ?? current);
  say(next === undefined ? `${news} Every case has a verdict: press S to save them.` : news);
}

function judge(verdict, ...otherEdits) {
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
