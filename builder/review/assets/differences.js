// How two texts differ.

const LARGEST_TABLE = 4e6;

const words = (text) => text.split(/\s+/).filter(Boolean);
const tidy = (text) => words(text).join(" ");
const sentences = (text) => tidy(text).split(/(?<=[.!?]) /).filter(Boolean);

/** Two lists as runs of {same, before, after}, by their longest common subsequence. A same run has one item. */
function runs(before, after) {
  if (before.length * after.length > LARGEST_TABLE) return [{ same: false, before, after }];
  const common = Array.from({ length: before.length + 1 }, () => new Uint16Array(after.length + 1));
  for (let i = before.length - 1; i >= 0; i--) {
    for (let j = after.length - 1; j >= 0; j--) {
      common[i][j] = before[i] === after[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const found = [];
  for (let i = 0, j = 0; i < before.length || j < after.length; ) {
    if (before[i] === after[j]) {
      found.push({ same: true, before: [before[i++]], after: [after[j++]] });
      continue;
    }
    if (found.at(-1)?.same !== false) found.push({ same: false, before: [], after: [] });
    const isGone = j === after.length || (i < before.length && common[i + 1][j] >= common[i][j + 1]);
    if (isGone) found.at(-1).before.push(before[i++]);
    else found.at(-1).after.push(after[j++]);
  }
  return found;
}

/** For each word of either text, whether the other lacks it. Whole sentences are matched first. */
function changedWords(before, after) {
  const changed = { before: [], after: [] };
  for (const run of runs(sentences(before), sentences(after))) {
    for (const part of runs(run.before.flatMap(words), run.after.flatMap(words))) {
      for (const side of ["before", "after"]) part[side].forEach(() => changed[side].push(!part.same));
    }
  }
  return changed;
}
