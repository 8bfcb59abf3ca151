// The file of verdicts, which verdicts.py reads. A verdict is {verdict}, with `texts` or `reason` where it has them.

const LARGEST_FILE = 50e6;

const areTexts = (texts) => TEXTS.every((name) => typeof texts?.[name] === "string");
const isStatement = (each) => typeof each?.text === "string" && [...ROLES_IN.report, "denial"].includes(each.role);
const isList = (list) => Array.isArray(list) && list.every(isStatement) && list.some(({ role }) => role === "denial");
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

/**
 * What the file holds, as `edits` of the store, and how many of its settlements are `outdated`.
 * Throws a message for the reviewer unless all of it fits this page.
 */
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
  const hasTwoReaders = (file) => file.cases.some((entry) => entry?.readers);
  if (hasTwoReaders(review.blank) && !hasTwoReaders(top)) {
    throw new Error("it holds one reader's verdicts, which settle nothing. Load a file that was saved on this page");
  }

  const seen = new Set();
  const found = { edits: [], outdated: 0 };
  top.cases.forEach((entry, number) => {
    if (entry?.verdict === null && !entry.draft) return;
    if (!isSound(entry, review.reasons)) throw new Error(`its entry ${number + 1} is damaged`);
    const own = entries.get(entry.id);
    if (!own || own.digest !== entry.digest) throw new Error("it is of another sample, made with another seed or size");
    if (seen.has(own)) throw new Error(`its entry ${number + 1} repeats a case`);
    seen.add(own);
    if (own.verdict) return;
    if (own.readers && !hasSameReaders(entry, own)) found.outdated += Boolean(entry.verdict);
    else if (entry.verdict) found.edits.push({ key: verdictKey(own), value: verdictIn(entry) });
    if (entry.draft) found.edits.push({ key: draftKey(own), value: entry.draft });
  });
  return found;
}

function hasSameReaders(entry, own) {
  if (entry.readers_digest) return entry.readers_digest === own.readers_digest;
  return Array.isArray(entry.readers) && areEqual([...entry.readers].sort(), [...own.readers].sort());
}

function isSound(entry, reasons) {
  return (
    typeof entry?.id === "string" &&
    ["accept", "mend", "reject", null].includes(entry.verdict) &&
    (entry.reason == null || Object.hasOwn(reasons, entry.reason)) &&
    (entry.verdict !== "mend" || (areTexts(entry.texts) && isWhole(entry.texts))) &&
    (!entry.draft || (areTexts(entry.draft) && (!entry.draft.statements || isList(entry.draft.statements))))
  );
}
