"""The end of a clause that gives advice or history, and so says nothing of this image."""

from typing import NamedTuple

from ..lexicon import roles as r
from ..lexicon.roles import shape
from .idioms import ANOTHER_EXAM
from .terms import Term, roles_of

_CUE = shape("[advice history]")
_LAST_LINK = shape("[links means] [^links means]* $")
_RESUMES = shape("(?<=[comma but and colon]) there | (?<=comma) no | verb (?=means) | [shows now] | but")
_TELLS = shape("[finding gone]")
_KNOWN_TO_BE_THERE = shape("(?:article [size look zone site]* | [side size] [size look zone side site]*) finding")


class Parted(NamedTuple):
    about_image: list[Term]
    presupposed: list[Term]  # findings that the advice takes for granted: "follow-up of the left effusion"
    is_clear: bool  # that nothing in the aside changes or adds to the rest


def parted(terms: list[Term]) -> Parted:
    """Words in an aside need not be known, since nothing is written from them."""
    roles = roles_of(terms)
    cue = _CUE.search(roles)
    if cue is None:
        return Parted(terms, [], True)
    at, is_history = cue.start(), cue[0] == r.HISTORY
    link = _LAST_LINK.search(roles, 0, at)
    cut = link.start() if link else 0
    before, aside = terms[:cut], roles[cut:]
    if r.FINDING in roles[cut:at] and not _only_silent(terms[cut:at]):
        return Parted(before if is_history else terms[:at], [], False)
    if (rest := _RESUMES.search(roles, at)) and _TELLS.search(roles, rest.end()) and not _CUE.search(roles, rest.end()):
        return Parted(before + terms[rest.start() :], [], False)
    presupposed = [] if is_history else _presupposed(terms, roles, at)
    if r.FINDING not in roles[:cut]:
        return Parted(before if r.SITE in roles[:cut] else [], presupposed, True)
    # After a finding, a history may be a list that the finding belongs to, and "if" may be its condition.
    is_own_phrase = terms[cut].start == terms[at].start or terms[cut].role == r.MEANS
    is_condition = "condition" in terms[at].entry.flags and aside.count(r.ADVICE) == 1
    is_answer = aside.startswith(r.COLON) or (r.NO in roles[cut:at] and r.EXAM not in aside)  # "Effusion: not assessed"
    changes_it = is_condition or is_answer or (is_history and not is_own_phrase) or _doubts(terms[cut:])
    return Parted(before, presupposed, not changes_it)


def _presupposed(terms: list[Term], roles: str, start: int) -> list[Term]:
    return [
        terms[found.end() - 1]
        for found in _KNOWN_TO_BE_THERE.finditer(roles, start)
        if _is_particular(terms[found.start()], terms[found.start() - 1])
    ]


def _is_particular(first: Term, before: Term) -> bool:
    """ "The effusion" and "left effusion" are. So is "small effusion", unless it is being looked for."""
    return (
        "definite" in first.entry.flags or first.role == r.SIDE or (first.role == r.SIZE and before.entry.name != "for")
    )


def _only_silent(terms: list[Term]) -> bool:
    return all("silent" in term.entry.flags for term in terms if term.role == r.FINDING)


def _doubts(aside: list[Term]) -> bool:
    return any(term.role == r.DOUBT and term.entry is not ANOTHER_EXAM for term in aside)
