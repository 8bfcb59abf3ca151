"""Step 3: short statements of one finding each, with nothing irrelevant, repeated or about another exam."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ..findings import CHOOSABLE, LUNG, Status
from .filter import Excluded
from .language.clauses import clauses, denies
from .language.mentions import labels_of, mentions
from .language.rulebook import Rewrites, pattern, rules
from .language.sections import PLACEHOLDER
from .language.splitting import split_clause
from .language.vocabulary import DOUBTS, VOCABULARY, names_finding

_deny, _uncompare, _unmask, _unframe, _rename = map(
    Rewrites, ("denials", "comparisons", "placeholders", "framing", "terms")
)
_IRRELEVANT = pattern(rules("wording")["irrelevant"])
_UNUSABLE = pattern(
    [PLACEHOLDER, *(rule for name in ("irrelevant", "another_exam", "broken") for rule in rules("wording")[name])]
)
_TAIL = pattern(rules("wording")["tail"])
_OTHER_MODALITY = pattern("{other_modality}")
_FINDING = pattern("{standalone}")
_PRONOUN = pattern(f"^(?:{'|'.join(rules('wording')['pronoun'])})(?: also)? (?=(?:\\w+ly |most likely )?{{verb}})")
_RADIOLOGY = pattern("{anatomy}|{of_anatomy}|{standalone}|{observation}|{lung}|acute")
_SAYS_NOTHING = pattern("{filler}|{anatomy}|{of_anatomy}|{aspect}")
_MODIFIER = pattern("{look}|{degree}|{normal}|{hedge}|no|none")
_CAPITALISED = re.compile(r"\b(?:[A-Z][a-z]+|(?!XXXX)[A-Z]{5,})\b")
_FUNCTION_WORDS = pattern("the|an?|of|in|at|within|sided|{be}")
_OTHERWISE = pattern(",? ?otherwise,?")
_HEDGE = pattern("{hedge}|{hedge_after}|{alternative}")
_SIDE = pattern("left|right")
_ALL_CLEAR = pattern(
    r"(?=.*lungs)(?=.*clear)"
    r"(?:(?>the|both|lungs|{be}|{normal}|{degree_adverb}|essentially|and|expanded|inflated|bilaterally) ?)+"
)
_NORMAL = pattern("{normal}|no")


class _Restated(NamedTuple):
    kept: tuple[str, ...]
    lost: tuple[str, ...]  # statements that couldn't be made whole


def standardise(sentences: Sequence[str]) -> list[str]:
    """The statements, without full stops. A report whose findings wouldn't all survive is excluded."""
    statements: list[str] = []
    lost: list[str] = []
    follows_finding = False
    for sentence in sentences:
        restated = _restate(sentence)
        if follows_finding and (pronoun := _PRONOUN.match(sentence)):
            # Joined to its finding, "This may be a scar" is omitted with it and can't be left dangling.
            joined = _restate(f"{statements[-1]}, which {sentence[pronoun.end() :]}")
            if joined.kept and not joined.lost:
                statements.pop()
                restated = joined
        statements += restated.kept
        lost += restated.lost
        follows_finding = bool(restated.kept and not restated.lost and not _NORMAL.search(restated.kept[-1]))
    statements = _without_repeats(statements)
    _require_same_findings(sentences, statements, lost)
    _require_consistent(statements)
    if any(status is Status.POSITIVE and name in LUNG for name, status in labels_of(statements).items()):
        # Beside a lung finding, "the lungs are clear" means the rest of them.
        statements = [statement for statement in statements if not _ALL_CLEAR.fullmatch(statement)]
    return statements


@lru_cache(maxsize=16384)
def _restate(sentence: str) -> _Restated:
    parts = [_CAPITALISED.sub(lambda word: word[0].lower() if _is_common(word[0]) else word[0], sentence)]
    for _ in range(4):  # one rewrite can open the way to another
        before, parts = parts, [statement for part in parts for statement in _rewrite(part)]
        if parts == before:
            break
    kept: list[str] = []
    lost: list[str] = []
    for statement in parts:
        if not (mentions(statement) or _says_something(statement)):
            continue
        usable = statement if _is_usable(statement) else _without_tail(statement)
        if usable and _said(usable) <= _said(sentence):
            kept.append(usable)
        elif not _IRRELEVANT.search(statement):
            lost.append(statement)
    return _Restated(tuple(statement[0].upper() + statement[1:] for statement in kept), tuple(lost))


def _rewrite(text: str) -> list[str]:
    statements = []
    for clause in clauses(text):
        is_about_the_rest = _OTHERWISE.search(clause) is not None
        clause = _unframe(_unmask(_uncompare(_deny(_OTHERWISE.sub(" ", clause).strip()))))
        for statement in split_clause(clause):
            # "Otherwise clear" is false without its first word, and gives away an omission with it.
            if not (is_about_the_rest and _NORMAL.search(statement)):
                statements.append(_rename(statement))
    return [statement for statement in statements if statement]


def _is_common(word: str) -> bool:
    """Whether the word is no name, such as Kerley, that keeps its capital."""
    return bool(
        names_finding(word) or _RADIOLOGY.fullmatch(word) or _SAYS_NOTHING.fullmatch(word) or _MODIFIER.fullmatch(word)
    )


def _said(text: str) -> set[tuple[str, Status]]:
    return {(mention.finding, mention.status) for mention in mentions(text)}


def _is_usable(statement: str) -> bool:
    return statement.count("(") == statement.count(")") and not _UNUSABLE.search(statement)


def _without_tail(statement: str) -> str | None:
    """The longest usable opening that keeps the statement's findings, sides and doubts."""
    if not (_said(statement) or _FINDING.search(statement)) or _OTHER_MODALITY.search(statement):
        return None
    for cut in reversed(list(_TAIL.finditer(statement))):
        head, tail = _rename(statement[: cut.start()]), statement[cut.start() :]
        loses = _said(tail) - _said(head) or set(_SIDE.findall(tail)) - set(_SIDE.findall(head.lower()))
        if loses or denies(head) or DOUBTS.search(tail) or _said(head) != _said(statement) or _HEDGE.search(tail):
            return None
        if _is_usable(head) and (_said(head) or _FINDING.search(head)):
            return head
    return None


def _says_something(statement: str) -> bool:
    return bool(_RADIOLOGY.search(statement) and re.search(r"\w", _SAYS_NOTHING.sub("", statement)))


def _without_repeats(statements: list[str]) -> list[str]:
    """Of two statements where one's words hold the other's, keep the fuller finding or the broader denial."""
    kept: list[tuple[str, frozenset[str], object]] = []
    for statement in statements:
        words = frozenset(
            word.removesuffix("s") for word in re.findall(r"[\w.]+", _FUNCTION_WORDS.sub("", statement).lower())
        )
        is_denial = denies(statement)
        kind = (is_denial, bool(_HEDGE.search(statement)), bool(_NORMAL.search(statement)), labels_of([statement]))
        for index, (_, other, other_kind) in enumerate(kept):
            if kind == other_kind and (words <= other or other <= words):
                if (words < other) if is_denial else (words > other):
                    kept[index] = (statement, words, kind)
                break
        else:
            kept.append((statement, words, kind))
    shorter = [statement for statement, _, _ in kept]
    return shorter if len(shorter) == len(statements) else _without_repeats(shorter)


def _require_same_findings(sentences: Sequence[str], statements: list[str], lost: list[str]) -> None:
    before, after = labels_of(sentences), labels_of(statements)
    is_same = all(after.get(name) is before[name] for name in CHOOSABLE if before.get(name, 0) > Status.NEGATIVE)
    kept_sides = _sides(statements)
    if not is_same or not _sides(lost) <= kept_sides:
        raise Excluded("a finding can't be restated faithfully")


def _sides(statements: list[str]) -> set[tuple[str, str]]:
    return {
        (mention.finding, side.lower())
        for statement in statements
        for mention in mentions(statement)
        for side in _SIDE.findall(statement)
        if mention.status is Status.POSITIVE and mention.finding in CHOOSABLE
    }


def _require_consistent(statements: list[str]) -> None:
    """ "No pleural effusion" contradicts an effusion; "no large pleural effusion" does not."""
    affirmed = {
        (mention.finding, mention.words[:6])
        for statement in statements
        for mention in mentions(statement)
        if mention.status is Status.POSITIVE
    }
    for statement in statements:
        for mention in mentions(statement):
            if mention.status is not Status.NEGATIVE:
                continue
            if VOCABULARY[mention.finding].structure:
                clashes = any(finding == mention.finding for finding, _ in affirmed)
            else:
                is_outright = re.fullmatch(
                    rf"no (pleural |pulmonary |lung )?{re.escape(mention.words)}", statement.lower()
                )
                clashes = bool(is_outright) and (mention.finding, mention.words[:6]) in affirmed
            if clashes:
                raise Excluded("the report contradicts itself")
