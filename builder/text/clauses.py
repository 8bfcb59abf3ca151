"""Cuts a sentence where a denial or a hedge stops applying."""

import re
from functools import lru_cache

from .rulebook import CACHED, Pattern
from .vocabulary import CONNECTOR, names_finding

_ALWAYS = Pattern(
    r" ?; ?| -+ |,? (?:and|with) (?=there\b)|, (?=there\b)|(?<=\w)(?<!that)(?<!if)(?<!ich) (?=there (?:is|are)\b)"
)
_TURN = Pattern(r",? (?:but|however|although|though|whereas|while),? (?!{verb}|{hedge} {explanation}|{explanation})")
_BEFORE_DENIAL = Pattern(
    r"(?:,|,? (?:and|with))(?: specifically,?)? (?=(?:no|negative for|without|(?:free|clear) of)\b)|"
    r"(?<=\w) (?=without\b)"
)
_ANY_BREAK = re.compile(
    r"[,;]| (?:-|(?:and|with|without|as|along|plus|there|but|however|although|though|whereas|while) )"
)
_FALSE_DENIAL = Pattern("{false_denial}")
_DENIAL = Pattern("{denial}")
_HEDGE = Pattern("{hedge}")
_HEDGE_ADJECTIVE = Pattern("{hedge_adjective}")
_AFTERWARD = Pattern("{denial_after}|{hedge_after}")
_VERB = Pattern("{verb}")
_SUBJECT = Pattern("{anatomy}|{observation}|{standalone}|the {side}")
_STATEMENT = Pattern("{observation}|{standalone}|{normal}|{verb}|{enlarged}|{doubtful}|{changed}")
_GENERAL = Pattern("{anatomy}|{of_anatomy}|{standalone}|failure")
_ACUTE = Pattern("acute|active")
_DEVICE = Pattern("{device}")
_PLACED = Pattern("new|placement|insertion|unchanged|stable|tips?|position")
_LUNG = Pattern("{lung}|chest")
_ONLY_A_SUBJECT = Pattern(r"{be}(?: \w+ly| otherwise)?$|^(?:visuali[sz]ed )?{plain_anatomy}$")
_NOT_A_SUBJECT = Pattern("{verb}|{turn}|{explanation}|{hedge}|{preposition}|{normal}|measuring|that")
# How an affirmed finding opens, and an item of a denied list does not.
_AFFIRMING = Pattern(
    "the|an?|large(?= {side})|{degree}|{degree_adverb}|{hedge_adjective}|{side}|"
    "small|tiny|trace|patchy|streaky|scattered|low|stable|new|increas\\w+|unchanged|persistent|residual|normal|old|healed|chronic|calcified|improv\\w+|worsen\\w+"
)
_NORMAL = Pattern("{be} (?:{degree_adverb} )?(?:within )?{normal}(?: limits)?(?: and \\w+ic)?$|^{normal}")
_ADJECTIVES = Pattern(r"(?:(?>\w+ly|\w+ed|{look}|{degree}|stable|persistent|an?|there|is|are) ?)+")
_REMOVAL = Pattern("removal of")
_OR = Pattern("or|nor")
_STATE = Pattern("{be} (?:{degree_adverb} )?(?:{normal}|{enlarged}|{degree}|within|stable|unchanged)|persists?")


@lru_cache(CACHED)
def clauses(sentence: str) -> tuple[str, ...]:
    if not _ANY_BREAK.search(sentence):
        return (sentence.strip(" ,"),) if sentence.strip(" ,") else ()
    parts = _ALWAYS.split(sentence)
    for cut in (_at_turns, _at_denials, _at_connectors):
        parts = [piece for part in parts for piece in cut(part)]
    return tuple(filter(None, (part.strip(" ,") for part in parts)))


def denies(text: str) -> bool:
    return _DENIAL.may_match(text) and _DENIAL.search(_FALSE_DENIAL.sub("", text)) is not None


@lru_cache(CACHED)
def is_abnormal(statement: str) -> bool:
    """Whether the statement may report something wrong: it neither denies nor says "normal"."""
    return not denies(statement) and not _NORMAL.search(statement)


def _at_turns(text: str) -> list[str]:
    """ "No edema, but a small effusion" is two clauses; "hyperinflated but clear" is one."""
    for turn in _TURN.finditer(text):
        rest = text[turn.end() :]
        if (names_finding(rest) or _SUBJECT.search(rest)) and not _ADJECTIVES.fullmatch(text[: turn.start()]):
            return [text[: turn.start()], *_at_turns(rest)]
    return [text]


def _at_denials(text: str) -> list[str]:
    """ "Cardiomegaly without edema" is two clauses; "a nodule without calcification" is one."""
    for gap in _BEFORE_DENIAL.finditer(text):
        head, rest = text[: gap.start()], text[gap.end() :]
        if _FALSE_DENIAL.match(rest) or _ONLY_A_SUBJECT.search(head):
            continue
        # "A tortuous aorta without acute abnormality" says that of the aorta alone.
        is_of_the_chest = "," in gap[0] or names_finding(head) or _LUNG.search(head)
        if names_finding(rest) or _GENERAL.search(rest) or (is_of_the_chest and _ACUTE.search(rest)):
            return [head, *_at_denials(rest)]
    return [text]


def _at_connectors(text: str) -> list[str]:
    for connector in CONNECTOR.finditer(text):
        before, after = text[: connector.start()], text[connector.end() :]
        if _starts_afresh(before, connector[0], after):
            return [before, *_at_connectors(after)]
    return [text]


def _starts_afresh(before: str, connector: str, after: str) -> bool:
    following = CONNECTOR.split(after, maxsplit=1)[0]
    if not (names_finding(before) or _STATEMENT.search(before)):
        return False
    if _AFTERWARD.search(before) and names_finding(after) and not _VERB.match(after):
        return True
    verb = _VERB.search(after)
    subject = after[: verb.start()] if verb else ""
    is_clause = bool(verb and (names_finding(subject) or _SUBJECT.search(subject))) and not _NOT_A_SUBJECT.match(after)
    if is_clause and "with" not in connector and _VERB.search(before) and not re.search(r"\b(which|that)\b", subject):
        return _AFFIRMING.match(after) is not None or not (_HEDGE.search(before) or CONNECTOR.search(subject))
    if not (names_finding(following) or _SUBJECT.search(following)):
        return False
    if denies(before):
        if "with" in connector:
            return True
        if _REMOVAL.search(before) and not _VERB.search(following) and _DEVICE.search(following):
            return _PLACED.search(following) is not None
        is_own_clause = _STATE.search(following)
        return bool(is_own_clause or (_AFFIRMING.match(after) and not _OR.search(after)))
    if hedge := _HEDGE.search(before):
        if _HEDGE_ADJECTIVE.fullmatch(hedge[0]):
            return connector.endswith(" with ") or (_AFFIRMING.match(after) is not None and not _OR.search(following))
        return connector in (", and ", ", with ") and _AFFIRMING.match(after) is not None
    return False
