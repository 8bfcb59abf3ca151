// The file of verdicts, which verdicts.py reads. A verdict is {verdict}, with `texts` or `reason` where it has them.

const TEXTS = ["report", "omitted", "negation"];
const LARGEST_FILE = 50e6;

const verdictKey = (index) => `verdict/${index}`;
const draftKey = (index) => `draft/${index}`;
const eachText = (value) => Object.fromEntries(TEXTS.map((name) => [name, value(name)]));
const areTexts = (texts) => TEXTS.every((name) => typeof texts?.[name] === "string");
const isWhole = (texts) => Boolean(tidy(texts.report) && tidy(texts.negation));

function verdictsFile(review, store) {
  const cases = review.cases.map(({ id, digest }, index) => ({
    id,
    digest,
    verdict: null,
    ...store.get(verdictKey(index)),
    draft: store.get(draftKey(index)) ?? undefined,
  }));
  return new Blob([JSON.stringify({ ...review.blank, cases }, null, 1), "\n"], { type: "application/json" });
}

/** What the file holds, by the store's keys. Throws a message for the reviewer unless all of it fits this page. */
async function readVerdicts(review, file) {
  if (file.size > LARGEST_FILE) throw new Error("it is too large to be a file of verdicts");
  let top;
  try {
    top = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer()));
  } catch {
    throw new Error("it is cut off, or is not JSON in UTF-8");
  }
  if (top?.format !== review.blank.format) throw new Error("it is not a file of verdicts");
  if (top.format_version !== review.blank.format_version) throw new Error("it is from another version of cxr-align");
  if (top.set !== review.blank.set) throw new Error("it was made for another set, or the texts have changed since");
  if (!Array.isArray(top.cases)) throw new Error("it lists no cases");

  const places = new Map(review.cases.map(({ digest }, index) => [digest, index]));
  const found = new Map();
  top.cases.forEach((entry, number) => {
    if (entry?.verdict === null && !entry.draft) return;
    if (!isSound(entry, review.reasons)) throw new Error(`its entry ${number + 1} is damaged`);
    const index = places.get(entry.digest);
    if (review.cases[index]?.id !== entry.id) throw new Error("it is of another sample, made with another seed or size");
    if (found.has(verdictKey(index))) throw new Error(`its entry ${number + 1} repeats a case`);
    const { verdict, reason, texts, draft } = entry;
    if (verdict === "mend") found.set(verdictKey(index), { verdict, texts: eachText((name) => texts[name]) });
    else if (verdict) found.set(verdictKey(index), { verdict, reason: reason ?? undefined });
    if (draft) found.set(draftKey(index), eachText((name) => draft[name]));
  });
  return found;
}

function isSound(entry, reasons) {
  return (
    typeof entry?.id === "string" &&
    ["accept", "mend", "reject", null].includes(entry.verdict) &&
    (entry.reason == null || Object.hasOwn(reasons, entry.reason)) &&
    (entry.verdict !== "mend" || (areTexts(entry.texts) && isWhole(entry.texts))) &&
    (!entry.draft || areTexts(entry.draft))
  );
}
