"""Step 4: remove all that is said about the chosen finding."""

from collections.abc import Sequence

from ..findings import LUNG, Status
from .language.clauses import is_abnormal
from .language.mentions import mentions
from .language.rulebook import pattern
from .language.vocabulary import VOCABULARY

_OTHER_FINDING = pattern("{standalone}|tortu\\w+|degenerative|elevat\\w+")
_READING_OF_A_SHADOW = pattern("{hedge}|{alternative}|{explanation}|/")


def omit(statements: Sequence[str], finding: str) -> list[str] | None:
    """The statements that remain, or None if one that must go also holds another finding."""
    gone = [statement for statement in statements if is_about(statement, finding)]
    if any(_holds_more(statement, finding) for statement in gone):
        return None
    return [statement for statement in statements if statement not in gone]


def is_about(statement: str, finding: str) -> bool:
    """Whether the statement names the finding, or affirms or suspects something that implies it."""
    entry = VOCABULARY[finding]
    for mention in mentions(statement):
        if mention.finding == finding or (mention.finding in entry.implied_by and mention.status > Status.NEGATIVE):
            return True
    return entry.signs.search(statement) is not None and is_abnormal(statement)


def _holds_more(statement: str, finding: str) -> bool:
    """Findings outside CheXpert's 14 must stay. In "nodule, likely a granuloma", the two are one."""
    rest = _READING_OF_A_SHADOW.split(statement)[0] if finding in LUNG else statement
    for name in (finding, *sorted(VOCABULARY[finding].implied_by)):
        for own in (VOCABULARY[name].signs, *(term.match for term in VOCABULARY[name].terms)):
            rest = own.sub("", rest)
    return _OTHER_FINDING.search(rest) is not None
