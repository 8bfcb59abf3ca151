"""Step 3: short statements of one finding each, with nothing irrelevant, repeated or about another exam."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ..core.findings import CHOOSABLE, LUNG, Labels, Status
from ..text.clauses import denies
from ..text.facts import Facts, facts, findings, owed, stems, unsaid
from ..text.mentions import labels_of, mentions
from ..text.reading import repair
from ..text.restating import restate
from ..text.rulebook import CACHED, Pattern, rules
from ..text.vocabulary import VOCABULARY
from .filter import Excluded

_PRONOUN = Pattern(
    f"^(?:(?:however|although|though|overall),? )?(?:{'|'.join(rules('wording')['pronoun'])})(?: also)? "
    "(?=(?:\\w+ly |most likely )?{verb})"
)
_PART = Pattern("^(?:the )?largest (?:measuring|{preposition})")
_NORMAL = Pattern("{normal}|no")
_HEDGE = Pattern("{hedge}|{hedge_after}|{alternative}")
_ALL_CLEAR = Pattern(
    r"^(?=.*lungs)(?=.*clear)"
    r"(?:(?>the|both|lungs|{be}|{normal}|{degree_adverb}|"
    r"essentially|overall|well|and|expanded|inflated|bilaterally)[ ,-]*)+$"
)
# Dictation drops "no": a finding with no side or size, in a report that finds nothing acute, is likely its opposite.
_BARE = frozenset(["pneumothorax", "pleural effusion", "pulmonary edema", "focal consolidation", "pneumonia"])
_NOTHING_ACUTE = Pattern("^no (?:acute|active) (?:cardiopulmonary|pulmonary|disease|findings|process|abnormalit\\w+)")
_FUNCTION_WORDS = frozenset(["the", "a", "an", "of", "in", "at", "within", "sided", "i", "are", "appear", "limit"])
_WORD = re.compile(r"[\w.]+")
_CHOOSABLE = frozenset(CHOOSABLE)
_ROUNDS = 3


class _Sentence(NamedTuple):
    statements: tuple[str, ...]
    debts: list[tuple[Facts, Facts]]
    unsaid: Facts
    can_be_continued: bool
    continuation: str | None  # how it reads as a clause of the statement before it


class _Gist(NamedTuple):
    kind: object  # only statements of one kind can repeat each other
    words: frozenset[str]
    is_denial: bool


def standardise(sentences: Sequence[str]) -> list[str]:
    """The statements, in lower case and without full stops. A report that would lose a finding is excluded."""
    statements = _restated(sentences)
    for _ in range(_ROUNDS):  # taking one thing out can lay bare another, so go on until nothing changes
        if (again := _restated(list(map(repair, statements)))) == statements:
            return statements
        statements = again
    raise Excluded("a statement can't be restated")


def _restated(sentences: Sequence[str]) -> list[str]:
    statements: list[str] = []
    debts: list[tuple[Facts, Facts]] = []
    missed: set[str] = set()
    can_be_continued = False
    for text in sentences:
        sentence = _read(text)
        if can_be_continued and sentence.continuation:
            # Joined to its finding, "This may be a scar" is omitted with it and can't be left dangling.
            joined = f"{statements[-1]}, {sentence.continuation}"
            if restate(joined).statements and not restate(joined).dropped:
                statements.pop()
                sentence = _read(joined)
        statements += sentence.statements
        debts += sentence.debts
        missed |= sentence.unsaid
        can_be_continued = sentence.can_be_continued
    labels = labels_of(statements)
    _require_same_findings(labels_of(sentences), labels)
    _require_paid(debts, statements)
    if missed and missed - stems(" ".join(statements)):
        raise Excluded("a statement can't be restated")
    _require_consistent(statements, labels)
    if any(labels.get(name) is Status.POSITIVE for name in LUNG):
        # Beside a lung finding, "the lungs are clear" means the rest of them.
        statements = [text for text in statements if "clear" not in text or not _ALL_CLEAR.search(text)]
    return _without_repeats(statements)


@lru_cache(CACHED)
def _read(sentence: str) -> _Sentence:
    statements, dropped = restate(sentence)
    pronoun = _PRONOUN.match(sentence)
    return _Sentence(
        statements,
        owed(sentence, statements),
        Facts().union(*map(unsaid, dropped)),
        can_be_continued=bool(statements and not dropped and not _NORMAL.search(statements[-1])),
        continuation=f"which {sentence[pronoun.end() :]}" if pronoun else sentence if _PART.match(sentence) else None,
    )


def _without_repeats(statements: list[str]) -> list[str]:
    """Of two statements where one's words hold the other's, keep the fuller finding or the broader denial."""
    kept: list[tuple[str, _Gist]] = []
    for statement in statements:
        kind, words, is_denial = gist = _gist(statement)
        for index, (_, other) in enumerate(kept):
            if kind == other.kind and (words <= other.words or other.words <= words):
                if (words < other.words) if is_denial else (words > other.words):
                    kept[index] = (statement, gist)
                break
        else:
            kept.append((statement, gist))
    shorter = [statement for statement, _ in kept]
    return shorter if len(shorter) == len(statements) else _without_repeats(shorter)


@lru_cache(CACHED)
def _gist(statement: str) -> _Gist:
    is_denial = denies(statement)
    labels = frozenset(labels_of([statement]).items())
    kind = (is_denial, bool(_HEDGE.search(statement)), bool(_NORMAL.search(statement)), labels)
    words = frozenset(word.removesuffix("s") for word in _WORD.findall(statement)) - _FUNCTION_WORDS
    return _Gist(kind, words, is_denial)


def _require_same_findings(before: Labels, after: Labels) -> None:
    for name, status in before.items():
        if status > Status.NEGATIVE and name in _CHOOSABLE and after.get(name) is not status:
            raise Excluded("a finding can't be restated faithfully")


def _require_paid(debts: list[tuple[Facts, Facts]], statements: list[str]) -> None:
    """What one sentence lost, another statement about the same finding must say."""
    for named, lacking in debts:
        if lacking.difference(*(facts(statement) for statement in statements if findings(statement) & named)):
            raise Excluded("a finding can't be restated faithfully")


def _require_consistent(statements: list[str], labels: Labels) -> None:
    """ "No pleural effusion" contradicts an effusion; "no large pleural effusion" does not."""
    if not _BARE.isdisjoint(statements) and any(map(_NOTHING_ACUTE.search, statements)):
        raise Excluded("the report contradicts itself")
    for statement in statements:
        for mention in mentions(statement):
            if mention.status is not Status.NEGATIVE or labels[mention.finding] is not Status.POSITIVE:
                continue
            outright = [f"no {organ}{mention.words}" for organ in ("", "pleural ", "pulmonary ", "lung ")]
            if VOCABULARY[mention.finding].structure or (statement in outright and _affirms(statements, mention.words)):
                raise Excluded("the report contradicts itself")


def _affirms(statements: list[str], words: str) -> bool:
    return any(
        mention.status is Status.POSITIVE and mention.words[:6] == words[:6]
        for statement in statements
        for mention in mentions(statement)
    )
