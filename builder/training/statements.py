"""A text as statements, each of which can be taken out or replaced without touching the others."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

from ..core.findings import CHOOSABLE
from ..core.limits import LONGEST_REPORT
from ..core.sentences import split_sentences
from ..text.implications import denied_by, implied_by, suggested_by
from ..text.lexicon import Lexicon
from ..text.observations import Observation
from ..text.read.grammar import CACHED, parsed
from ..text.reading import read
from ..text.write.templates import SLOT, Templates, templates_named

_PLAIN = re.compile(r"[A-Z\d][\w .,'/-]*\.")  # no header, list or aside, which only a whole report's reading can place


@dataclass(frozen=True, slots=True, eq=False)
class Statement:
    """Compared by identity, which is quick. One text gives one object, for as long as it is cached."""

    text: str
    observations: tuple[Observation, ...]
    is_denial: bool
    stands_alone: bool  # it says one thing, whatever comes before or after it
    denies: frozenset[str]  # findings, even if only on one side or of one size
    implies: frozenset[str]  # findings whose denial it would contradict
    suggests: frozenset[str]  # those, and findings that it only speaks for

    @property
    def finding(self) -> str | None:
        """The one that it affirms beyond doubt, if a text may deny it."""
        first = self.observations[0] if self.observations else None
        return first.finding if first and first.status == "present" and first.finding in CHOOSABLE else None


Report = Sequence[Statement]


def statements_of(text: str, lexicon: Lexicon, templates: Templates | None = None) -> list[Statement]:
    """Each sentence, read by itself."""
    own_words = _own_words(templates)
    return [statement(sentence, lexicon, own_words) for sentence in split_sentences(text[:LONGEST_REPORT])]


def changeable(text: str, lexicon: Lexicon, templates: Templates | None) -> Report | None:
    """Its sentences if each stands alone, else those of the standardised report. None where that is withheld."""
    report = statements_of(text, lexicon, templates)
    if len(text) <= LONGEST_REPORT and all(each.stands_alone for each in report):
        return report
    standardised = read(text, lexicon).text  # type: ignore[arg-type]
    return statements_of(standardised, lexicon) if standardised else None


@lru_cache(CACHED)
def statement(text: str, lexicon: Lexicon, own_words: re.Pattern[str] | None = None) -> Statement:
    parse = parsed(text, lexicon)
    denials = [each for each in parse.observations if each.status == "absent"]
    found = [lexicon.concepts[each.concept] for each in parse.observations if each.status != "absent"]
    is_denial = bool(denials) and not found
    if is_denial and own_words and own_words.fullmatch(text):
        stands_alone = True
    elif parse.is_understood:
        stands_alone = len(parse.observations) <= 1 or (is_denial and all(each.is_normality for each in denials))
    else:
        stands_alone = not (parse.observations or parse.bears or parse.refers_back)
    return Statement(
        text,
        parse.observations,
        is_denial,
        stands_alone and not parse.governs and _PLAIN.fullmatch(text) is not None,
        frozenset[str]().union(*(denied_by(each, lexicon) for each in denials)),
        frozenset[str]().union(*map(implied_by, found)),
        frozenset[str]().union(*map(suggested_by, found)),
    )


@lru_cache(CACHED)
def ruled_out(denial: Statement, lexicon: Lexicon) -> dict[str, str]:
    """The concepts, with their findings, that it denies of the whole chest. "No nodule" doesn't rule out a mass."""
    names: list[str] = []
    for each in denial.observations:
        if each.status == "absent" and not each.is_narrowed and not each.scope:
            denies = lexicon.concepts[each.concept].all("denies")
            names += [each.concept, *(lexicon.denials_of(finding)[0] for finding in denies)]
    labels = {name: lexicon.concepts[name].label for name in names if name in lexicon.concepts}
    return {name: label for name, label in labels.items() if label and label in CHOOSABLE}


def joined(statements: Iterable[Statement]) -> str:
    return " ".join([each.text for each in statements])


def voice_of(statements: Iterable[Statement]) -> Templates:
    """The built-in templates that these denials were written with."""
    is_diverse = any(_is_diverse(each.text) for each in statements if each.is_denial and each.observations[0].finding)
    return templates_named("diverse" if is_diverse else "standard")


@lru_cache(CACHED)
def _is_diverse(denial: str) -> bool:
    """By the template that leaves least to its slot: "There is no evidence of X" also fits "There is no X"."""
    standard = _texts(templates_named("standard"))
    fitting = [text for text in _texts(templates_named("diverse")) if _pattern((text,)).fullmatch(denial)]
    return bool(fitting) and max(fitting, key=lambda text: len(text.replace(SLOT, ""))) not in standard


def _own_words(templates: Templates | None) -> re.Pattern[str] | None:
    """A user's templates may have words that the lexicon lacks. Each was shown to be a plain denial."""
    return _pattern(_texts(templates)) if templates and templates.inputs else None


def _texts(templates: Templates) -> tuple[str, ...]:
    return tuple(sorted({text for families in templates.families.values() for family in families for text in family}))


@cache
def _pattern(templates: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(re.escape(text).replace(re.escape(SLOT), ".+") for text in templates), re.IGNORECASE)
