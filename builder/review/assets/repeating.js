// Repeating an edit of one text in the text below it. What speaks of the chosen finding never goes down with it.

const GRAMMAR = new Set("a an and are in is no of the there".split(" "));
const PRONOUNS = new Set("it its this these they their".split(" "));

const bare = (sentence) => sentence.replace(/[.!?]$/, "");
const plainWords = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
const gist = (sentence) => new Set(plainWords(sentence).filter((word) => !GRAMMAR.has(word)));

/** Whether a word, or a run of words, is one of `signs`. */
const holdsAny = (sentence, signs) => signs.some((sign) => ` ${plainWords(sentence).join(" ")} `.includes(` ${sign} `));

/** The sentences of `text` that `other` lacks. */
function lacking(text, other) {
  const known = new Set(sentences(other).map(bare));
  return sentences(text).filter((sentence) => !known.has(bare(sentence)));
}

/**
 * `other` with the edit from `before` to `after`, as far as it touches the sentences that `other` shares.
 *
 * `isSettled` is false while the edit has taken away a sentence that `other` lacks, or run one into its neighbour.
 * Until that is undone, later edits must be judged from the same `before`, which still tells the two apart.
 */
function repeatEdit(before, after, other, signs) {
  const slots = sentences(other).map((sentence) => [sentence]); // an edit may empty one, or add to it
  const changes = changesBetween(before, after, slotsOf(before, other, slots));
  const { held, absorbed, lost } = sortOut(changes, signs);
  const below = new Set(lacking(other, before).map(bare));
  const opening = [];
  for (const change of changes) {
    const copies = change.come.filter((copy) => !held.includes(copy) && !below.has(bare(copy.text)));
    const freed = change.gone.filter((old) => old.slot && !absorbed.includes(old)).map(({ slot }) => slot);
    freed.forEach((slot) => slot.shift());
    let place = freed[0] ?? change.slotBefore ?? opening;
    for (const { text, origin } of copies) {
      if (freed.indexOf(origin?.slot) > freed.indexOf(place)) place = origin.slot;
      place.push(text);
    }
  }
  return { text: joined([opening, ...slots].flat()), isSettled: !lost.length && !absorbed.length };
}

/**
 * Gives each new sentence its `origin`, and finds those that are `held` back as being about the finding, the shared
 * sentences `absorbed` into them, and the marked sentences that were `lost`. A sentence in doubt is held back.
 */
function sortOut(changes, signs) {
  const gone = changes.flatMap((change) => change.gone);
  const come = changes.flatMap((change) => change.come);
  const heirsOf = (old) => come.filter(({ origin }) => origin === old);
  come.forEach((sentence) => (sentence.origin = likeliestOrigin(sentence, gone, signs)));
  const lost = gone.filter((old) => !old.slot && !heirsOf(old).length);

  const held = [];
  for (const change of changes) {
    const hadMarked = change.gone.some(({ slot }) => !slot);
    const hasVacancy = change.gone.some((old) => old.slot && !heirsOf(old).length);
    let followsFinding = change.followsMarked;
    for (const sentence of change.come) {
      const { text, origin } = sentence;
      const bringsFinding = holdsAny(text, signs) && !(origin && holdsAny(origin.text, signs));
      const mayContinueFinding = followsFinding && (hadMarked || PRONOUNS.has(plainWords(text)[0]));
      const mayBeOfMarked = origin ? !origin.slot : lost.length > 0 || mayContinueFinding || (hadMarked && !hasVacancy);
      followsFinding = bringsFinding || mayBeOfMarked || lost.some((old) => takesIn(text, old, gone));
      if (followsFinding) held.push(sentence);
    }
  }
  const isAbsorbed = (old) =>
    heirsOf(old).every((heir) => held.includes(heir)) &&
    held.some(({ text, origin }) => origin === old || takesIn(text, old, gone));
  return { held, lost, absorbed: gone.filter((old) => old.slot && isAbsorbed(old)) };
}

/** For each sentence of `text`, its slot among those of `other`, or null. */
function slotsOf(text, other, slots) {
  const left = [...slots];
  return runs(sentences(text).map(bare), sentences(other).map(bare)).flatMap((run) => {
    const taken = left.splice(0, run.after.length);
    return run.same ? taken : run.before.map(() => null);
  });
}

/** Each stretch that differs: the sentences gone, those that came, and what stands before it. */
function changesBetween(before, after, slots) {
  const changes = [];
  let slotBefore = null;
  let followsMarked = false;
  for (const run of runs(sentences(before), sentences(after))) {
    const gone = run.before.map((text) => ({ text, slot: slots.shift() }));
    const come = run.after.map((text, index) => ({ text, inPlaceOf: gone.length === run.after.length && gone[index] }));
    if (!run.same) changes.push({ gone, come, slotBefore, followsMarked });
    followsMarked = gone.at(-1)?.slot === null;
    slotBefore = gone.findLast(({ slot }) => slot)?.slot ?? slotBefore;
  }
  return changes;
}

/** The old sentence that a new one is a version of: by subject and shared words; in a tie by place, then the marked one. */
function likeliestOrigin(sentence, gone, signs) {
  const mine = gist(sentence.text);
  const rated = gone.map((old) => {
    const theirs = gist(old.text);
    const shared = [...mine].filter((word) => theirs.has(word)).length / (Math.min(mine.size, theirs.size) || 1);
    const likeness = shared + (holdsAny(sentence.text, signs) && holdsAny(old.text, signs) ? 1 : 0);
    return { old, likeness: likeness && likeness + (sentence.inPlaceOf === old ? 0.02 : 0) + (old.slot ? 0 : 0.01) };
  });
  const [best] = rated.sort((one, other) => other.likeness - one.likeness);
  return best?.likeness ? best.old : null;
}

/** Whether `text` has a word that, among the sentences gone, only `old` had. */
function takesIn(text, old, gone) {
  const others = gist(gone.flatMap((other) => (other === old ? [] : other.text)).join(" "));
  return [...gist(text)].some((word) => gist(old.text).has(word) && !others.has(word));
}

/** A sentence still without its full stop must not run into the next. */
function joined(parts) {
  return parts.map((part, index) => (index < parts.length - 1 && part === bare(part) ? `${part}.` : part)).join(" ");
}
