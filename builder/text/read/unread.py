"""What a clause that is not understood may still be about."""

from ..lexicon import Entry, Lexicon
from ..lexicon import roles as r
from ..lexicon.roles import shape
from ..observations import Observation
from .idioms import ANOTHER_EXAM
from .terms import Term, roles_of

_CHEST = frozenset({"lung", "angle", "pleura", "fissure", "heart", "mediastinum", "cardiomediastinum", "chest", "bone"})
_LINK = shape("[links means]")
_DESCRIBES = shape("[unknown size look new hedge gone there shows seen]")
_OUT_OF_SIGHT = shape("[^unknown size look new hedge gone there]* doubt [^unknown size look new hedge gone]*")
_MAY_BE_DENIED = shape("^ unknown finding | [no normal] [^links there]* finding")
_KEEPS_TO_ITSELF = shape(
    "[^no hedge gone doubt verb it past]* finding (?:[verb seen course]* preposition [^no gone verb]*)?"
)


def best_guess(found: list[Observation], terms: list[Term], words: int, unknown: int) -> list[Observation]:
    """For labels alone. A clause that is half unknown gives none, and a word of doubt leaves nothing certain."""
    if 2 * unknown >= words:
        return []
    if any(term.role == r.DOUBT and "technical" not in term.entry.flags for term in terms):
        return [each._replace(status="uncertain") for each in found]
    reach = _MAY_BE_DENIED.search(roles_of(terms))
    start, end = (terms[reach.start()].start, terms[reach.end() - 1].end) if reach else (0, 0)
    return [
        each._replace(status="uncertain") if each.status == "present" and start <= each.span[0] < end else each
        for each in found
    ]


def findings_named(terms: list[Term], observations: list[Observation], lexicon: Lexicon) -> frozenset[str]:
    """Those that a case can deny. Beside a limb, a word counts only if it was read as one."""
    names = {each.finding for each in observations}
    if all(term.entry.region != "limb" for term in terms):
        names.update(label_of(term.entry, lexicon) for term in terms if term.role == r.FINDING)
    return frozenset(name for name in names if name and name != "Support Devices")


def label_of(named: Entry, lexicon: Lexicon) -> str | None:
    usual = named.one(f"in {named.region}")
    return lexicon.concepts[usual].label if usual else named.label


def hides_a_finding(terms: list[Term]) -> bool:
    """Whether it speaks of the chest, and has a phrase that describes something for which we know no word."""
    regions = {term.entry.region for term in terms if term.role == r.SITE}
    if "limb" in regions or regions.isdisjoint(_CHEST):
        return False
    roles = roles_of(terms)
    if r.TIP in roles or any("hardware" in term.entry.flags for term in terms) or _OUT_OF_SIGHT.fullmatch(roles):
        return False
    parts = _LINK.split(roles)
    return any({r.FINDING, r.NORMAL, r.NO}.isdisjoint(part) and _DESCRIBES.search(part) for part in parts)


def casts_doubt(terms: list[Term]) -> bool:
    """Whether it has a known word that may take a finding back, or put it on another image."""
    return any(
        term.role in (r.GONE, r.PAST, r.HISTORY)
        or (term.role == r.DOUBT and (term.entry is ANOTHER_EXAM or "technical" not in term.entry.flags))
        for term in terms
    )


def keeps_to_itself(terms: list[Term]) -> bool:
    """Whether each unknown word can only describe the clause's own finding, or its place."""
    return bool(_KEEPS_TO_ITSELF.fullmatch(roles_of(terms)))
