// Work that an earlier version stored in the browser, moved once to where the page looks for it.

/**
 * Version 0.1.0 stored each size of a sample apart, and a case by its number. Version 0.2.0 listed what it had copied
 * from there as "adopted", and stored a settlement without the readers' verdicts that it settles.
 */
function migrate(review, store) {
  const copied = new Set(store.get("adopted"));
  const move = (from, to, value) => {
    if (copied.has(from) || store.get(to) !== null || store.set(to, value)) localStorage.removeItem(from);
  };
  const isEarlier = (key) => review.keysBySize.some((start) => key.startsWith(start));
  for (const { key, name, value } of Store.entries(isEarlier)) {
    const [kind, index] = name.split("/");
    move(key, { verdict: verdictKey, draft: draftKey }[kind]?.(review.cases[index]) ?? kind, value);
  }
  const disputed = new Map(review.cases.filter((item) => item.readers_digest).map((item) => [`verdict/${item.id}`, item]));
  for (const { key, name, value } of Store.entries((key) => key === review.key)) {
    if (disputed.has(name)) move(key, verdictKey(disputed.get(name)), value);
  }
}
