"""What one phrase claims of its finding, by its own cues."""

from dataclasses import dataclass

from ..lexicon import Lexicon
from ..lexicon import roles as r
from ..observations import Scope, Status
from .ellipsis import state_of
from .idioms import COMPARISON, NO_CHANGE
from .phrases import Phrase
from .terms import Term

CUES = r.NO + r.GONE + r.HEDGE


@dataclass(slots=True)
class Claim:
    """A phrase, with what the clause claims of its head."""

    phrase: Phrase
    heads: list[Term]  # its findings, or its state
    status: Status = "present"
    hedge: str | None = None
    scope: Scope = ""
    cue: str = ""  # the role of the cue that reaches on to the next phrase
    late_cue: Term | None = None  # one that follows the head
    is_gone: bool = False
    is_reading: bool = False  # of the shadow before it
    is_past: bool = False  # it was seen on another day, and may not be there now


def own_claim(phrase: Phrase, lexicon: Lexicon) -> Claim:
    heads = [term for term in phrase.terms if term.role == r.FINDING]
    if not heads and (state := state_of(phrase, lexicon)):
        heads = [state]
    claim = Claim(phrase, heads, is_reading=phrase.link == r.MEANS)
    if phrase.link == r.MEANS and phrase.joint and (hedge := phrase.joint.entry.one("hedge")):
        claim.status, claim.hedge, claim.cue = "uncertain", hedge, r.HEDGE
    if phrase.link == r.COMMA and heads and "definite" in phrase.terms[0].entry.flags:
        # "..., the findings of edema" says nothing of it. A dictated "no" is often typed as "the".
        phrase.is_unclear |= not phrase.has(r.VERB + r.COURSE + r.SEEN + r.EMPHASIS + r.SIZE + CUES)
    if not phrase.has(CUES):
        return claim
    at = phrase.terms.index(heads[0]) if heads else len(phrase.terms)
    cues = [(index, term) for index, term in enumerate(phrase.terms) if term.role in CUES]
    cues = [(index, cue) for index, cue in cues if index <= at or not _is_about_a_detail(phrase, index)]
    kinds = {cue.role for _, cue in cues}
    is_doubled = len(cues) > 1 and kinds != {r.HEDGE}
    phrase.is_unclear |= is_doubled or (bool(cues) and phrase.has(r.NORMAL) and not heads)
    for index, cue in cues:
        if cue.role == r.HEDGE or is_doubled:
            name = cue.entry.name if cue.role == r.HEDGE else "possible"
            claim.status, claim.hedge = "uncertain", "possible" if claim.hedge == "possible" else name
        else:
            claim.status, claim.is_gone = "absent", cue.role == r.GONE
        if index > at:
            claim.late_cue = cue
        elif r.SITE not in phrase.roles[:index] and "alone" not in cue.entry.values:
            claim.cue = cue.role
    claim.is_reading |= claim.cue == r.HEDGE and phrase.link in (r.COMMA, r.COLON)
    if claim.status == "absent" and not claim.is_gone and r.TIP in phrase.roles[: cues[0][0]]:
        claim.status, claim.late_cue = "present", None  # only its tip is out of sight
    elif claim.status == "absent" and heads and _denies_a_part(phrase.terms[:at], cues[0][0]):
        claim.status, phrase.is_unclear = "present", True
    elif claim.status == "absent":
        narrow(claim)
    return claim


def _denies_a_part(before_head: list[Term], cue: int) -> bool:
    """In "no healing of the fracture" and "the edge of the effusion is not seen", the finding is there."""
    rest = before_head[cue + 1 :] if cue < len(before_head) else before_head
    is_known = (
        cue < len(before_head)
        and before_head[cue].role == r.NO
        and any("definite" in each.entry.flags for each in rest)
    )
    prepositions = [term.entry.name for term in rest if term.role == r.PREPOSITION]
    return is_known or "of" in prepositions or (cue < len(before_head) and "in" in prepositions)


def _is_about_a_detail(phrase: Phrase, index: int) -> bool:
    """As in "a nodule that is not calcified" or "may be larger". The detail is then left out."""
    rest = phrase.roles[index + 1 :].lstrip(r.VERB + r.ARTICLE)
    while rest.startswith(r.LOOK * 2) and "narrows only" in phrase.terms[len(phrase.terms) - len(rest)].entry.flags:
        rest = rest[1:]  # "not clearly calcified"
    if phrase.roles[index] == r.GONE or not rest.startswith((r.LOOK, r.SIZE, r.COURSE, r.NEW)):
        phrase.is_unclear |= phrase.roles[index] == r.NO and rest.startswith((r.PREPOSITION, r.SIDE, r.SITE, r.ZONE))
        return False
    detail = phrase.terms[len(phrase.terms) - len(rest)].entry
    phrase.is_unclear |= "verbal" in detail.flags  # "has not recurred"
    if detail is COMPARISON or "narrows only" in detail.flags or rest[1:2] == r.SEEN:
        return False
    phrase.is_loosely_described = True
    return True


def narrow(claim: Claim) -> None:
    """ "No new opacity" and "no other opacity" don't say that there is none."""
    phrase = claim.phrase
    changes = [
        term
        for term in phrase.terms
        if term.role in (r.NEW, r.COURSE, r.REMOVED)
        and term.entry not in (COMPARISON, NO_CHANGE)
        and term not in claim.heads
    ]
    if changes and not claim.is_gone:
        claim.scope = "unstated"
    elif phrase.has(r.OTHERWISE) and not claim.scope:
        claim.scope = "otherwise"
