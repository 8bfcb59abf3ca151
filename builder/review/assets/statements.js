// A case as one list of statements, from which its three texts follow. Only the reviewer says what one is about.
//
// A statement is {text, role}. Its role is "finding", "other" or "denial"; a new one has none until it is given one.

const TEXTS = ["report", "omitted", "negation"];
const ROLES_IN = { report: ["finding", "other", null], omitted: ["other"], negation: ["other", "denial"] };

const eachText = (value) => Object.fromEntries(TEXTS.map((name) => [name, value(name)]));
const withFullStop = (text) => tidy(text).replace(/[^.!?]$/u, "$&.");
const closedSentences = (text) => sentences(text).map(withFullStop);

/** Whether two cases differ only in spacing and closing full stops. */
const areSame = (one, other) => TEXTS.every((name) => withFullStop(one[name]) === withFullStop(other[name]));

function textsOf(statements) {
  const within = (name) => statements.filter(({ role }) => ROLES_IN[name].includes(role));
  return eachText((name) => tidy(within(name).map(({ text }) => withFullStop(text)).join(" ")));
}

/** Every sentence of the three texts, once. Its role is given by the texts that hold it. */
function statementsOf({ report, omitted, negation }) {
  const kept = closedSentences(omitted);
  const [findings, denials] = [report, negation].map((text) => additions(kept, closedSentences(text)));
  const statements = findings.flatMap((texts, place) => [
    ...texts.map((text) => ({ text, role: "finding" })),
    ...denials[place].map((text) => ({ text, role: "denial" })),
    ...kept.slice(place, place + 1).map((text) => ({ text, role: "other" })),
  ]);
  return denials.flat().length ? statements : [...statements, { text: "", role: "denial" }];
}

/** For each gap of `kept`, the two ends included, what `whole` adds there. */
function additions(kept, whole) {
  const gaps = [...kept, "end"].map(() => []);
  let place = 0;
  for (const { same, before, after } of runs(kept, whole)) {
    if (!same) gaps[place].push(...after);
    place += before.length;
  }
  return gaps;
}

/** Why the list is no case yet, or null. */
function flawOf(statements) {
  const howMany = (wanted) => statements.filter(({ text, role }) => role === wanted && tidy(text)).length;
  if (howMany(null)) return "Say of each new statement whether it is about the finding.";
  if (!howMany("finding")) return "No statement is about the finding. Mark one, or reject the case.";
  return howMany("denial") === 1 ? null : "A case needs exactly one false denial.";
}
