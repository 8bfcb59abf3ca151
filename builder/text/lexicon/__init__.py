"""The phrases that the reader knows: ours, in the text files here, and a user's."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import CxrAlignError
from ...core.findings import CHOOSABLE
from ...files.paths import as_path
from ...files.reading import file_digests, read_text
from ...files.tables import READERS, read_table
from .entries import SPELLING, Definition, Line, lines_of, words_of

__all__ = ["Definition", "Lexicon", "Sense", "lexicon_named"]

_MOST_LINES = 20_000
# A slip is forgiven in any long word that only describes. Findings are listed, since "injection" is no "infection".
_DESCRIBING, _SHORTEST_FORGIVEN = ("site", "zone", "size", "look", "filler", "course", "seen", "exam"), 9
_MARKS = {",": "comma", ";": "but", ":": "colon", "\n": "line", "_": "removed"}  # what a lexicon's line can't spell
_ADJECTIVE = ("ic", "ous", "ed", "ive", "al", "ory", "ant", "ent")  # how a finding's word ends if it is one

Rows = tuple[tuple[str, str], ...]  # each line's place and text


class Sense(NamedTuple):
    entry: Definition
    form: str = ""  # "plural", "adjective", "adverb" or ""


class Lexicon:
    """`tree` leads from word to word of each phrase, and holds the phrase's senses under the key `""`."""

    def __init__(self, own: Rows = (), inputs: Mapping[str, str] | None = None) -> None:
        self._own = own
        self.inputs = dict(inputs or {})
        self.tree: dict[str, Any] = {}
        self.concepts: dict[str, Definition] = {}
        self.sites: dict[str, Definition] = {}  # by the singular and the plural that the writer uses
        self.spelled: list[str] = []
        for mark, role in _MARKS.items():
            self._put((mark,), (Sense(Definition(role, mark)),))
        for rows in (_built_in(), own):
            self._add(list(lines_of(rows)))

    def __reduce__(self) -> tuple[object, ...]:
        """A worker builds it once from the user's lines, and then keeps its caches from batch to batch."""
        return _lexicon, (self._own, tuple(self.inputs.items()))

    def longest(self, words: Sequence[str], start: int) -> tuple[int, tuple[Sense, ...]]:
        """Where the longest phrase from `start` on ends, and its senses; none if no phrase starts there."""
        node, end, senses = self.tree, start + 1, ()
        for index in range(start, len(words)):
            if words[index] not in node:
                break
            node = node[words[index]]
            if "" in node:
                end, senses = index + 1, node[""]
        return end, senses

    def denials_of(self, finding: str) -> list[str]:
        """The phrases with which a finding is denied."""
        phrases = (concept.one("denied as") for concept in self.concepts.values() if concept.label == finding)
        return list(dict.fromkeys(filter(None, phrases)))

    def _add(self, lines: list[Line]) -> None:
        """One file's lines, in whatever order. They win over what was known."""
        stated: dict[tuple[str, ...], Line] = {}
        for line in lines:
            if line.heading == SPELLING and not line.same:
                self.spelled += line.phrases
                continue
            for phrase in dict.fromkeys(map(words_of, (*line.phrases, *_forms(line.entry)))):
                earlier = stated.setdefault(phrase, line)
                if earlier is not line and (line.entry or earlier.entry or earlier.same != line.same):
                    raise CxrAlignError(f"{line.place}: a phrase here has another meaning in {earlier.place}.")
        for phrase, line in stated.items():
            if entry := line.entry:
                self._put_entry(phrase, entry, stated)
        self._put_synonyms({phrase: line for phrase, line in stated.items() if not line.entry})
        deniable = {*CHOOSABLE, *(subject for concept in self.concepts.values() for subject in concept.subjects)}
        for line in lines:
            if line.entry and not deniable.issuperset((*line.entry.all("sign of"), *line.entry.all("blocks"))):
                raise CxrAlignError(
                    f"{line.place}: `sign of` and `blocks` take CheXpert's names, such as Pleural Effusion, "
                    "or a phrase that some line has after `denied as`."
                )
            if line.entry and not set(line.entry.concepts_named()) <= self.concepts.keys():
                raise CxrAlignError(f"{line.place}: a property names a finding that is not the first of any line.")

    def _put_entry(self, phrase: tuple[str, ...], entry: Definition, stated: Mapping[tuple[str, ...], Line]) -> None:
        forms = {words_of(each): key for key in ("adjective", "plural") for each in entry.all(key)}
        by_ending = "adverb" if phrase[-1].endswith("ly") else ""
        if entry.role == "finding":
            by_ending = "adjective" if phrase[-1].endswith(_ADJECTIVE) and not phrase[-1].endswith("ment") else ""
        self._put(phrase, (Sense(entry, forms.get(phrase, by_ending)),))
        if entry.role in _DESCRIBING and len(phrase) == 1 and len(phrase[0]) >= _SHORTEST_FORGIVEN:
            self.spelled.append(phrase[0])
        if entry.role in ("finding", "site"):
            if (plural := _plural(phrase)) not in stated:
                self._put(plural, (Sense(entry, "plural"),))
            names = (entry.name,) if entry.role == "finding" else (entry.name, *entry.all("plural"))
            (self.concepts if entry.role == "finding" else self.sites).update(dict.fromkeys(names, entry))

    def _put_synonyms(self, waiting: dict[tuple[str, ...], Line]) -> None:
        """A synonym may be given in terms of another, so go round until no more can be read."""
        while waiting:
            unmet = {phrase: line for phrase, line in waiting.items() if not self._put_synonym(phrase, line.same)}
            if len(unmet) == len(waiting):
                place = next(iter(unmet.values())).place
                raise CxrAlignError(f"{place}: the lexicon doesn't know all the words after =. Use known ones.")
            waiting = unmet

    def _put_synonym(self, phrase: tuple[str, ...], same: str) -> bool:
        words, start = words_of(same), 0
        senses: list[Sense] = []
        while start < len(words):
            start, found = self.longest(words, start)
            if not found:
                return False
            senses += found
        self._put(phrase, tuple(senses))
        if senses and senses[-1].entry.role in ("finding", "site") and not self.longest(_plural(phrase), 0)[1]:
            self._put(_plural(phrase), (*senses[:-1], Sense(senses[-1].entry, "plural")))
        return bool(senses)

    def _put(self, phrase: tuple[str, ...], senses: tuple[Sense, ...]) -> None:
        node = self.tree
        for word in phrase:
            node = node.setdefault(word, {})
        node[""] = senses


def lexicon_named(value: object = None) -> Lexicon:
    """Ours, with the lines of the file that `value` names."""
    if value is None or isinstance(value, Lexicon):
        return value or _lexicon((), ())
    path = as_path("lexicon", value)
    rows = tuple(_rows(path))
    if len(rows) > _MOST_LINES:
        raise CxrAlignError(f"{path} has more than {_MOST_LINES:,} lines, our limit for a lexicon.")
    return _lexicon(rows, tuple(file_digests(path).items()))


@lru_cache(8)
def _lexicon(own: Rows, inputs: tuple[tuple[str, str], ...]) -> Lexicon:
    return Lexicon(own, dict(inputs))


@cache
def _built_in() -> Rows:
    files = sorted(Path(__file__).parent.glob("*.txt"))
    return tuple(row for file in files for row in _numbered(file.name, file.read_text(encoding="utf-8")))


def _rows(path: Path) -> Iterator[tuple[str, str]]:
    if path.suffix.lower() not in READERS:
        yield from _numbered(str(path), read_text(path))
        return
    table = read_table(path, ["phrase", "meaning"], remedy="A lexicon that is a table has these two columns.")
    for place, (phrase, meaning) in table.rows("phrase", "meaning"):
        lines = (meaning, phrase) if meaning.startswith("[") else (f"{phrase} = {meaning}",)
        yield from ((f"{path}, {place}", line) for line in lines)


def _numbered(name: str, text: str) -> Iterator[tuple[str, str]]:
    return ((f"{name}, line {number}", line) for number, line in enumerate(text.splitlines(), 1))


def _forms(entry: Definition | None) -> Iterable[str]:
    return (*entry.all("plural"), *entry.all("adjective")) if entry else ()


def _plural(phrase: tuple[str, ...]) -> tuple[str, ...]:
    last = phrase[-1]
    ending = "es" if last.endswith(("s", "x", "ch")) else "s"
    return (*phrase[:-1], last[:-1] + "ies" if last.endswith("y") and last[-2:-1] not in "aeou" else last + ending)
