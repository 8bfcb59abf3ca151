"""What a sentence says of each finding that it names."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from ..core.findings import Labels, Status
from .clauses import clauses
from .rulebook import CACHED, Pattern
from .vocabulary import ANY_TERM, CONNECTOR, VOCABULARY, masked, names_finding, terms_in


class Mention(NamedTuple):
    finding: str
    status: Status
    words: str
    start: int  # in the sentence
    say: str | None  # the phrase with which to negate it


_CUE = Pattern(
    "(?P<false>{false_denial})|(?P<hedge_after>{hedge_after})|(?P<hypothetical_after>{hypothetical_after})|"
    "(?P<denial_after>{denial_after})|(?P<hedge>{hedge})|(?P<hypothetical>{hypothetical})|(?P<denial>{denial})|"
    "(?P<turn>{turn})"
)
_STRUCTURES = [(finding, entry.structure, entry.say) for finding, entry in VOCABULARY.items() if entry.structure]
_ANYTHING = Pattern([*ANY_TERM.entries, *(entry for _, organ, _ in _STRUCTURES for entry in organ.entries)])
_VERB = Pattern("{verb}")
_SHADOW = Pattern("{standalone}|{observation}")
_OR_NEXT = Pattern(r" ?(?:/|\?|,? {alternative} )")
_OR_LATER = Pattern(r" (?!with){preposition} (?:(?!{hedge}|{explanation}|with\b|and\b)[\w-]+ ){1,6}?{alternative} ")
_OR_BEFORE = Pattern(r"(?:/| {alternative} )(?:(?!{preposition}|and\b)[\w-]+ ){0,4}$")
_EXPLAINED = Pattern("{explanation}|{hedge}")

_SIZE = "(?:(?P<doubtful>{doubtful})|(?P<enlarged>{enlarged})|(?P<normal>{normal_size}))"
_OTHER_PART = r"(?:{aspect}|{anatomy}|{of_anatomy}|{side}|{zone}|the|and|XXXX)"
_SIZE_AFTER = Pattern(
    r"(?:[,:/]? ?(?>(?:{be}|{degree_adverb}|{degree}|{changed}|{hedge}|"
    + _OTHER_PART
    + r"|not|within|at|near|in|of|to|"
    r"again|now|still|also|be|been|has|otherwise|overall|essentially|persistently|but|as|for|technique)\b))*?[,:]? "
    + _SIZE
    + r"(?P<noun> (?:{zone} |{side} )*(?:{anatomy}|{of_anatomy}|{standalone}|{observation}|of))?"
)
_SIZE_BEFORE = Pattern(
    _SIZE + r"(?:[- ](?:sized?|appearing|appearance|of|the|in|limits|stable|unchanged|contour|{zone}|{side}))* "
    r"(?P<others>(?:(?:heart|cardiac|hilar|size|silhouette),? )+(?:and )?)?$"
)
# "Mediastinal clips" and "cardiac pacemaker" are not about the organ's size.
_SOMETHING_ELSE = Pattern(
    r"(?: {aspect})? (?!{enlarged}|{doubtful})(?:{observation}|{standalone}|lymph|nodes?|fat|pace\w+)"
)
_ASPECT_OR_END = Pattern(r" {aspect}|,| and\b|/| (?:enlargement|widening|prominence)| {be}")


@lru_cache(CACHED)
def mentions(sentence: str) -> tuple[Mention, ...]:
    found: list[Mention] = []
    offset = 0
    for clause in clauses(sentence) if _ANYTHING.may_match(sentence) else ():
        offset = sentence.index(clause, offset)
        named = [(term.finding, term.say, start, end, Status.POSITIVE) for term, start, end in terms_in(clause)]
        named += _structures(clause)
        cues = list(_CUE.finditer(clause)) if named else []
        for finding, say, start, end, stated in named:
            status = _status(clause, cues, finding, start, end)
            if status is not None:
                found.append(Mention(finding, min(status, stated), clause[start:end], offset + start, say))
        offset += len(clause)
    return tuple(found)


def labels_of(sentences: Iterable[str]) -> Labels:
    labels: Labels = {}
    for sentence in sentences:
        for mention in mentions(sentence):
            if mention.status > labels.get(mention.finding, 0):
                labels[mention.finding] = mention.status
    return labels


def _structures(clause: str) -> Iterator[tuple[str, str | None, int, int, Status]]:
    """Mentions such as "the heart is large". They end at the word for the size, so that "not" comes before."""
    plain = masked(clause)
    for finding, structure, say in _STRUCTURES:
        for organ in structure.finditer(plain):
            is_adjective = organ[0].endswith(("al", "ac"))
            if _SOMETHING_ELSE.match(plain, organ.end()):
                continue
            if is_adjective and not _ASPECT_OR_END.match(plain, organ.end()):
                continue
            size = _size(plain, organ)
            if size is None:
                continue
            stated = Status.POSITIVE if size["enlarged"] else Status.UNCERTAIN if size["doubtful"] else Status.NEGATIVE
            start = max(organ.start(), size.start("enlarged"))
            end = max(organ.end(), size.end())
            yield finding, say, start, end, stated
            if stated is Status.NEGATIVE and organ[0].startswith("cardio") and finding != "Cardiomegaly":
                yield "Cardiomegaly", None, start, end, stated


def _size(plain: str, organ: re.Match[str]) -> re.Match[str] | None:
    before = _SIZE_BEFORE.search(plain, 0, organ.start())
    if before and (before["normal"] or not before["others"]):
        return before
    after = _SIZE_AFTER.match(plain, organ.end())
    if after is None or after["normal"]:
        return after
    # In "stable heart size, enlarged pulmonary arteries" the size belongs to something else.
    is_shared = CONNECTOR.search(after[0]) and not re.search(r"\b(are|appear|remain)\b|(stable|unchanged)", after[0])
    return None if after["noun"] or is_shared else after


def _status(clause: str, cues: list[re.Match[str]], finding: str, start: int, end: int) -> Status | None:
    """None when the mention is not about this image."""
    state = None
    for cue in cues:
        if cue.end() > start:
            break
        if cue.lastgroup == "turn":
            state = None if state == "denial" else state
        elif cue.lastgroup in ("denial", "hypothetical") or (cue.lastgroup == "hedge" and state is None):
            state = state if state == "hypothetical" else cue.lastgroup
    if state == "hypothetical":
        return None
    if state == "denial":
        return Status.NEGATIVE
    afterward = next((cue for cue in cues if cue.start() >= end and str(cue.lastgroup).endswith("_after")), None)
    if afterward and _reaches_back(clause[end : afterward.start()], afterward[0]):
        return {"denial_after": Status.NEGATIVE, "hedge_after": Status.UNCERTAIN}.get(str(afterward.lastgroup))
    if state == "hedge" or _is_alternative(clause, finding, start, end):
        return Status.UNCERTAIN
    return Status.POSITIVE


def _reaches_back(gap: str, cue: str) -> bool:
    """Whether a cue after this gap is about the mention before it, and not about a later one."""
    has_own_subject = CONNECTOR.search(gap) and (names_finding(gap) or _SHADOW.search(gap))
    is_plural = not re.search(r"\b(is|has|was)\b", gap + cue) or " or " in gap
    is_list = re.search(r"\bor\b|\band [^,]*$", gap) and not _EXPLAINED.search(gap)
    return not has_own_subject or bool(is_list and is_plural and "with" not in gap.split())


def _is_alternative(clause: str, finding: str, start: int, end: int) -> bool:
    marker = _OR_NEXT.match(clause, end) or (finding != "Lung Opacity" and _OR_LATER.match(clause, end))
    if marker:
        rival = CONNECTOR.split(clause[marker.end() :], maxsplit=1)[0]
        if marker[0].endswith("?") or names_finding(rival) or _SHADOW.search(rival):
            return True
    marker = _OR_BEFORE.search(clause, 0, start)
    if marker is None:
        return False
    rival = CONNECTOR.split(clause[: marker.start()])[-1]
    return names_finding(rival) or _SHADOW.search(rival) is not None
