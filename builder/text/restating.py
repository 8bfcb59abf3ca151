"""Rewords one sentence as whole statements of one finding each."""

import re
from functools import lru_cache
from typing import NamedTuple

from ..core.findings import Status
from .clauses import clauses, denies
from .grammar import is_whole
from .mentions import mentions
from .reading import PLACEHOLDER
from .rulebook import CACHED, Pattern, Rewrites, rules
from .splitting import split_clause
from .vocabulary import DOUBTS

_deny, _uncompare, _unmask, _unframe, _rename = map(
    Rewrites, ("denials", "comparisons", "placeholders", "framing", "terms")
)
_WORDING = rules("wording")
_IRRELEVANT = Pattern(_WORDING["irrelevant"])
_UNUSABLE = [Pattern(PLACEHOLDER), _IRRELEVANT, Pattern(_WORDING["another_exam"]), Pattern(_WORDING["broken"])]
_VERB = Pattern(" {verb}")
_TAIL = Pattern(_WORDING["tail"])
_OTHER_MODALITY = Pattern("{other_modality}")
_FINDING = Pattern("{standalone}|{observation}|{device}")
_STANDALONE = Pattern("{standalone}")
_RADIOLOGY = Pattern("{anatomy}|{of_anatomy}|{standalone}|{observation}|{device}|{lung}|acute")
_SAYS_NOTHING = Pattern("{filler}|{anatomy}|{of_anatomy}|{aspect}")
_OTHERWISE = Pattern(
    [",? ?otherwise,?", "(?:the )?(?:remaining|remainder of|rest of)(?= (?:the |visuali[sz]ed )*lungs?)", "elsewhere"]
)
_NORMAL = Pattern("{normal}|no")
_HEDGE = Pattern("{hedge}|{hedge_after}|{alternative}")
_SIZE = Pattern("{size}")
_ROUNDS = 4  # one rewrite can open the way to another


class Restated(NamedTuple):
    statements: tuple[str, ...]
    dropped: tuple[str, ...]  # the parts that can't be written


@lru_cache(CACHED)
def restate(sentence: str) -> Restated:
    parts = _rewritten(sentence)
    settled = [sentence]
    for _ in range(_ROUNDS - 1):
        if list(parts) == settled:
            break
        settled, parts = list(parts), tuple(statement for part in parts for statement in _rewritten(part))
    said = _said(sentence)
    usable = [_usable(statement) for statement in parts]
    kept = [statement if statement and _said(statement) <= said else None for statement in usable]
    dropped = (part for part, statement in zip(parts, kept, strict=True) if not statement)
    return Restated(tuple(filter(None, kept)), tuple(dropped))


@lru_cache(CACHED)
def _rewritten(text: str) -> tuple[str, ...]:
    statements = []
    for clause in clauses(text):
        plain = _OTHERWISE.sub(" ", clause).strip()
        for statement in split_clause(_unframe(_unmask(_uncompare(_deny(plain))))):
            # "Otherwise clear" is false without its first word, and gives away an omission with it.
            if plain == clause or not _NORMAL.search(statement):
                statements.append(_rename(statement))
    return tuple(statement for statement in statements if statement)


@lru_cache(CACHED)
def _usable(statement: str) -> str | None:
    if not (mentions(statement) or _says_something(statement)):
        return None
    return statement if _is_usable(statement) else _without_tail(statement)


def _said(text: str) -> set[tuple[str, Status]]:
    return {(mention.finding, mention.status) for mention in mentions(text)}


def _is_usable(statement: str) -> bool:
    return is_whole(statement) and not any(words.search(statement) for words in _UNUSABLE)


def _without_tail(statement: str) -> str | None:
    """The longest usable opening that keeps the statement's findings and doubts."""
    if not (_said(statement) or _FINDING.search(statement)) or _OTHER_MODALITY.search(statement) or denies(statement):
        return None
    for cut in reversed(list(_TAIL.finditer(statement))):
        head, tail = _rename(statement[: cut.start()]), statement[cut.start() :]
        if DOUBTS.search(tail) or _HEDGE.search(tail):
            return None
        # A second size may overrule the first: "the large effusion has shrunk to a small one".
        if _VERB.match(tail) and (_IRRELEVANT.search(tail) or (_SIZE.search(head) and _SIZE.search(tail))):
            return None
        if _is_usable(head) and (_said(head) or _FINDING.search(head)):
            return head if _said(head) == _said(statement) else None
    return None


def _says_something(statement: str) -> bool:
    if _STANDALONE.search(statement):  # "cervical rib" is made of anatomy alone
        return True
    return bool(_RADIOLOGY.search(statement) and re.search(r"\w", _SAYS_NOTHING.sub("", statement)))
