"""What one line of a lexicon says."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ...core.errors import CxrAlignError
from ...core.facts import SUBJECT
from ...core.findings import finding_named
from ...files.packaged import packaged_toml

_PROPERTIES = packaged_toml("text/lexicon/properties.toml")
HEADINGS, _REGIONS = _PROPERTIES["headings"], frozenset(_PROPERTIES["regions"])
SPELLING = "spelling"  # the heading of the words in which a slip is forgiven

# A word, a number, a removed word, a line break, or any other single mark but a stop or a quote.
TOKEN = re.compile(
    r"([a-z]++(?![\w'])|\d+(?:st|nd|rd|th)\b|(?:\d+(?: ?\. ?|,)|(?<![\w.])\.)\d\d?(?= ?(?:[cm]m|x)\b)|\d+(?:\.\d+)?"
    r"|[a-z]\d\d?\b|[^\W\d_]+(?:'[a-z]+)?|_+|\n|--|[^\s\"“”.!…])"
)
_INNER_HYPHEN = re.compile(r"(?<=[^\W\d])[-\u2010\u2011](?=\w)|(?<=\d)[-\u2010\u2011](?=[^\W\d])")

_TAKES = {key: kind for kind, keys in _PROPERTIES["keys"].items() for key in keys}  # what a property's value names
_LONGEST_LINE, _LONGEST_PHRASE = 5_000, 8  # characters; words


@dataclass(eq=False, slots=True)
class Definition:
    """A meaning. `name` is how the writer says it."""

    role: str
    name: str
    flags: frozenset[str] = frozenset()
    values: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    label: str | None = None
    region: str | None = None

    def one(self, key: str) -> str | None:
        return self.values[key][0] if key in self.values else None

    def all(self, key: str) -> tuple[str, ...]:
        return self.values.get(key, ())

    @property
    def subjects(self) -> tuple[str, ...]:
        """The facts that finding it makes present."""
        return self.all("fact") or self.all("denied as")

    def concepts_named(self) -> Iterator[str]:
        """The other findings that this line refers to."""
        for key, names in self.values.items():
            if _TAKES.get(key) == "concept" or key.startswith(("in ", "with ")):
                yield from names


class Line(NamedTuple):
    """Either an `entry` that all the phrases mean, or the `same` known words that they stand for."""

    place: str
    heading: str
    phrases: list[str]
    entry: Definition | None
    same: str


def spaced(text: str) -> str:
    """In lower case, with a hyphen inside a word as a space. It keeps its length, so offsets hold."""
    lowered = text.lower() if text.isascii() else "".join(char.lower()[0] for char in text.replace("\u2019", "'"))
    return _INNER_HYPHEN.sub(" ", lowered.replace("\u2013", "-")) if "-" in text or not text.isascii() else lowered


def words_of(phrase: str) -> tuple[str, ...]:
    if phrase.replace(" ", "").isalpha():
        return tuple(phrase.lower().split())
    return tuple("_" if word[0] == "_" else word for word in TOKEN.findall(spaced(phrase)))


def lines_of(rows: Iterable[tuple[str, str]]) -> Iterator[Line]:
    """`rows` are each line's place, for messages, and its text."""
    heading = ""
    for place, typed in rows:
        text = unicodedata.normalize("NFC", typed.partition("#")[0].strip())
        if len(text) > _LONGEST_LINE:
            raise CxrAlignError(f"{place}: the line has more than {_LONGEST_LINE:,} characters. Divide it.")
        if found := re.fullmatch(r"\[([\w ]*)\]", text):
            heading = _heading(found[1], place)
        elif text:
            yield _line(text, heading, place)


def _heading(name: str, place: str) -> str:
    name = " ".join(name.lower().split())
    known = next((each for each in (name, name.removesuffix("s")) if each in HEADINGS or each == SPELLING), None)
    if known is None:
        raise CxrAlignError(f"{place}: this heading is not one of {', '.join(HEADINGS)}.")
    return known


def _line(text: str, heading: str, place: str) -> Line:
    left, equals, same = text.replace("\t", "=", "=" not in text).partition("=")
    listed, *properties = left.split(";")
    phrases = [" ".join(phrase.split()) for phrase in listed.split(",") if phrase.strip()]
    if not phrases or (equals and (properties or not same.strip())):
        raise CxrAlignError(f"{place}: write one phrase or more, then =, then the known words that they mean.")
    if any(phrase.count(" ") >= _LONGEST_PHRASE for phrase in phrases):
        raise CxrAlignError(f"{place}: a phrase has more than {_LONGEST_PHRASE} words. Put commas between phrases.")
    if equals or heading == SPELLING:
        return Line(place, heading, phrases, None, same.strip())
    if not heading:
        raise CxrAlignError(
            f"{place}: the line has no meaning. Write `new phrase = known words`, or put it under a heading such as "
            "[filler] or [finding]."
        )
    return Line(place, heading, phrases, _entry(heading, phrases[0], properties, place), "")


def _entry(heading: str, name: str, properties: list[str], place: str) -> Definition:
    flags, values = set(), {}
    for each in filter(str.strip, properties):
        typed, colon, value = each.partition(":")
        key, listed = typed.strip().lower(), tuple(filter(None, map(str.strip, value.split(","))))
        if not colon and key in _PROPERTIES["flags"]:
            flags.add(key)
        else:
            values[key] = _checked(key, listed, place)
    if heading == "device":
        flags, values["label"] = flags | {"hardware", "lasting"}, ("Support Devices",)
    role = "finding" if heading == "device" else heading
    entry = Definition(role, name, frozenset(flags), values)
    entry.label, entry.region = entry.one("label"), entry.one("region")
    if role == "site" and not entry.region:
        raise CxrAlignError(f"{place}: a site needs its region, as in `; region: lung`.")
    if role == "finding" and not SUBJECT.fullmatch(name):
        raise CxrAlignError(f"{place}: a finding's first phrase is written into cases, so it must be plain words.")
    return entry


def _checked(key: str, listed: tuple[str, ...], place: str) -> tuple[str, ...]:
    if not listed or not (key in _TAKES or key.startswith(("in ", "with "))):
        raise CxrAlignError(f"{place}: a property after `;` is unknown or has no value. See docs/lexicon.md.")
    if key in ("denied as", "fact") and not all(map(SUBJECT.fullmatch, listed)):
        raise CxrAlignError(f"{place}: `{key}` is written into texts, so it must be plain words.")
    if key in ("sign of", "blocks"):  # a name that isn't CheXpert's is checked against the lexicon's own
        listed = tuple(finding_named(name) or name.lower() for name in listed)
    elif _TAKES.get(key) == "finding":
        listed = tuple(finding_named(name) or "" for name in listed)
        if "" in listed or "No Finding" in listed:
            raise CxrAlignError(f"{place}: `{key}` takes CheXpert's names, such as Pleural Effusion.")
    if not _REGIONS.issuperset([key[3:]] if key.startswith("in ") else listed if _TAKES.get(key) == "region" else ()):
        raise CxrAlignError(f"{place}: a region is one of {', '.join(sorted(_REGIONS))}.")
    return listed
