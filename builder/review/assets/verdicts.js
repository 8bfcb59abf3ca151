// The file of verdicts, which verdicts.py reads. A verdict is {verdict}, with `texts` or `reason` where it has them.

const TEXTS = ["report", "omitted", "negation"];
const LARGEST_FILE = 50e6;

const eachText = (value) => Object.fromEntries(TEXTS.map((name) => [name, value(name)]));
const areTexts = (texts) => TEXTS.every((name) => typeof texts?.[name] === "string");
const isWhole = (texts) => Boolean(tidy(texts.report) && tidy(texts.negation));

/** An entry of the file as a verdict and nothing more. */
function verdictIn({ verdict, reason, texts }) {
  return verdict === "mend" ? { verdict, texts: eachText((name) => texts[name]) } : { verdict, reason: reason ?? undefined };
}

/** A page of disagreements shows only some of the file's cases. The others keep the verdicts that they came with. */
function verdictsFile(review, store) {
  const cases = review.blank.cases.map((entry) =>
    entry.verdict ? entry : { ...entry, ...store.get(verdictKey(entry)), draft: store.get(draftKey(entry)) ?? undefined },
  );
  return new Blob([JSON.stringify({ ...review.blank, cases }, null, 1), "\n"], { type: "application/json" });
}

/** What the file holds, as edits of the store. Throws a message for the reviewer unless all of it fits this page. */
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
  if (top.set !== review.blank.set) {
    const name = typeof top.set_name === "string" ? ` (${top.set_name})` : "";
    throw new Error(`it was made for another set${name}, or the texts have changed since`);
  }
  if (!Array.isArray(top.cases)) throw new Error("it lists no cases");

  const sample = new Map(review.blank.cases.map((entry) => [entry.id, entry]));
  const seen = new Set();
  const found = [];
  top.cases.forEach((entry, number) => {
    if (entry?.verdict === null && !entry.draft) return;
    if (!isSound(entry, review.reasons)) throw new Error(`its entry ${number + 1} is damaged`);
    const own = sample.get(entry.id);
    if (!own || own.digest !== entry.digest) throw new Error("it is of another sample, made with another seed or size");
    if (seen.has(own)) throw new Error(`its entry ${number + 1} repeats a case`);
    seen.add(own);
    if (own.verdict) return;
    if (entry.verdict) found.push({ key: verdictKey(entry), value: verdictIn(entry) });
    if (entry.draft) found.push({ key: draftKey(entry), value: eachText((name) => entry.draft[name]) });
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
