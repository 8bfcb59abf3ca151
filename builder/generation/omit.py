"""Step 4: remove all that is said about the chosen finding."""

from collections.abc import Sequence
from functools import lru_cache

from ..core.findings import LUNG, Status, family
from ..text.clauses import is_abnormal
from ..text.mentions import mentions
from ..text.rulebook import CACHED, Pattern
from ..text.vocabulary import VOCABULARY

_OTHER_FINDING = Pattern("{standalone}|{device}|tortu\\w+|degenerative|elevat\\w+")
_READING_OF_A_SHADOW = Pattern("{hedge}|{alternative}|{explanation}|/")
_ACCOMPANIED = Pattern(r"(?<!consistent )(?<!compatible )(?<!keeping )with (?:[\w-]+ ){0,5}$")
# After a shadow's reading, these are findings of their own.
_BESIDE = Pattern(
    r"(?:,| with| and) (?:(?!{hedge}|{alternative})[\w-]+ ){0,7}"
    r"(?:deformit\w+|eventration|elevation|degenerative|tortu\w+|hernia|\w*scoliosis)|{device}"
)


def omit(statements: Sequence[str], finding: str) -> list[str] | None:
    """The statements that remain, or None if one that must go also holds another finding."""
    remaining = []
    for statement in statements:
        if not is_about(statement, finding):
            remaining.append(statement)
        elif _holds_more(statement, finding):
            return None
    return remaining


@lru_cache(CACHED)
def is_about(statement: str, finding: str) -> bool:
    """Whether the statement names the finding, or affirms or suspects something that implies it."""
    entry = VOCABULARY[finding]
    for mention in mentions(statement):
        if mention.finding == finding or (mention.finding in entry.implied_by and mention.status > Status.NEGATIVE):
            return True
    return entry.signs.search(statement) is not None and is_abnormal(statement)


@lru_cache(CACHED)
def _holds_more(statement: str, finding: str) -> bool:
    """Findings outside CheXpert's 14 must stay. In "nodule, likely a granuloma", the two are one."""
    others = (mention for mention in mentions(statement) if mention.finding not in family(finding))
    if any(_ACCOMPANIED.search(statement, 0, mention.start) for mention in others):
        return True
    reading = _READING_OF_A_SHADOW.search(statement) if finding in LUNG else None
    if reading and _BESIDE.search(statement, reading.end()):
        return True
    if not _OTHER_FINDING.search(statement):
        return False
    rest = statement[: reading.start()] if reading else statement
    for name in (finding, *sorted(VOCABULARY[finding].implied_by)):
        for own in (VOCABULARY[name].signs, *(term.match for term in VOCABULARY[name].terms)):
            rest = own.sub("", rest)
    return _OTHER_FINDING.search(rest) is not None
