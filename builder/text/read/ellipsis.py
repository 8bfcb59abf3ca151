"""Words that two phrases share are given to both: "left and right effusions", "heart and mediastinum are normal"."""

from ..lexicon import Lexicon
from ..lexicon import roles as r
from ..lexicon.roles import shape
from .phrases import SAME, Phrase
from .places import concept_at, is_near, place_of
from .terms import Term

_PLACE = (r.SIDE, r.ZONE, r.SITE)
_SAYS_SOMETHING = r.FINDING + r.NORMAL + r.VERB + r.SEEN + r.GONE
_PLACE_FOLLOWS = shape("[finding course look] [verb seen exam course new]* (preposition) [article side zone site]")
_UNFINISHED = shape("(?:zone | (?<!article) side) $")
# "a small left effusion, and a large one on the right", "the left effusion is stable, the right has increased"
_OTHER_SIDE = shape("article? (?:size (?:preposition article)? side | side verb? size | side verb size? course)")
_SIDE_FOLLOWS = shape("(?:preposition article?)? side")  # "mid and lower zones of the right lung"
_IS_A_PLACE_OF = shape("(?<![course new]) preposition")  # of some other thing: "aeration of the lobe and ..."
_ONLY_PLACE = shape("[preposition article side zone site emphasis exam]+")


def with_shared_words(phrases: list[Phrase], lexicon: Lexicon) -> list[Phrase]:
    for index in range(len(phrases) - 2, -1, -1):
        phrase, after = phrases[index], phrases[index + 1]
        if after.link in r.LISTING and phrase.roles:
            is_unfinished = phrase.terms[-1].form == "adjective" or bool(_UNFINISHED.search(phrase.roles))
            _take_site(phrase, after, _side_of_list(phrases, index))
            before = phrases[index - 1] if index else None
            is_open = not phrase.has(r.FINDING + r.NORMAL if is_unfinished else _SAYS_SOMETHING)
            if is_open and not (before and _continues_places(phrase, before, after)):
                _take_head(phrase, after, lexicon)
    whole = phrases[:1]
    for phrase in phrases[1:]:
        if phrase.has(r.FINDING + r.NORMAL) or state_of(phrase, lexicon) or not _follow(phrase, whole[-1], lexicon):
            whole.append(phrase)
    return whole


def state_of(phrase: Phrase, lexicon: Lexicon) -> Term | None:
    """The word that is a finding only beside a part: "enlarged", of the heart."""
    if r.SITE not in phrase.roles or r.FINDING in phrase.roles:
        return None
    for term in reversed(phrase.terms):
        name = term.entry.one("alone")
        if name and concept_at(lexicon.concepts[name], place_of(phrase.terms), [], lexicon):
            return term
    return None


def _side_of_list(phrases: list[Phrase], index: int) -> list[Term]:
    """The side that a list of zones has named up to this phrase: "right upper, middle"."""
    while index and phrases[index].roles == r.ZONE and phrases[index].link in r.LISTING:
        index -= 1
    return (
        [term for term in phrases[index].terms if term.role == r.SIDE][-1:]
        if phrases[index].roles[-1:] == r.ZONE
        else []
    )


def _take_site(phrase: Phrase, after: Phrase, side: list[Term]) -> None:
    """As in "right upper and lower lobes", or "hilar and mediastinal nodes"."""
    last, at = phrase.terms[-1], after.roles.find(r.SITE)
    if at < 0 or after.roles[:at].strip(r.SIDE + r.ZONE + r.ARTICLE + r.SIZE + r.LOOK):
        return
    if last.form == "adjective":
        at = next((index for index, term in enumerate(after.terms) if "takes a place" in term.entry.flags), -1)
    elif last.role != r.ZONE and not (last.role == r.SIDE and r.SIDE in after.roles[:at]):
        return
    if at < 0 or (phrase.has(r.FINDING) and after.has(r.FINDING)):
        return
    terms = [*after.terms[:at], _singular(after.terms[at]), *after.terms[at + 1 :]]
    if last.role == r.ZONE and after.roles[0] == r.ZONE and not after.has(r.SIDE):
        terms, at = (side + terms, at + 1) if side else (after.terms, at)
    first = after.roles.index(r.SIDE) + 1 if last.role == r.SIDE else at
    trailing = _SIDE_FOLLOWS.match(after.roles, at + 1) if last.role == r.ZONE and not side else None
    is_lent = last.role == r.ZONE and not phrase.has(r.SIDE)
    phrase.retell(side * is_lent + phrase.terms + terms[first : trailing.end() if trailing else at + 1])
    after.retell(terms)


def _take_head(phrase: Phrase, after: Phrase, lexicon: Lexicon) -> None:
    if not phrase.has(r.SIDE + r.SITE):
        return
    state = state_of(after, lexicon)
    at = after.terms.index(state) if state else after.roles.find(r.FINDING if after.has(r.FINDING) else r.NORMAL)
    while at > 0 and after.roles[at - 1] not in _PLACE and r.FINDING not in after.roles:
        at -= 1  # the whole predicate: "are not enlarged"
    if at < 0 or after.has(r.THERE) or r.PREPOSITION in after.roles[:at]:
        return
    is_noun = phrase.roles[-1] == r.SITE and phrase.terms[-1].form != "adjective"
    if not after.has(r.FINDING):
        is_shared = r.SITE in after.roles[:at] and r.SITE in phrase.roles and not state_of(phrase, lexicon)
        is_listed = after.link != r.COMMA or not state
        if not (is_shared and is_listed) or phrase.has(r.COURSE + r.NO):
            return
    elif (
        phrase.roles[-1] not in _PLACE
        or _IS_A_PLACE_OF.search(phrase.roles)
        or (is_noun and (r.SITE not in after.roles[:at] or state_of(phrase, lexicon)))
        or (after.link == r.COMMA and not any(role in _PLACE for role in after.roles[:at]))
        or not concept_at(after.terms[at].entry, place_of(phrase.terms), [], lexicon)
    ):
        return
    after.retell([*after.terms[:at], _singular(after.terms[at]), *after.terms[at + 1 :]])
    phrase.retell(phrase.terms + after.terms[at:])
    if after.link != r.OR and not after.has(r.NO + r.HEDGE):
        after.link = SAME


def _continues_places(phrase: Phrase, before: Phrase, after: Phrase) -> bool:
    """Whether a bare place belongs to the list before it: "opacities in the left base and right apex, ..."."""
    if phrase.link not in r.LISTING or not _ONLY_PLACE.fullmatch(phrase.roles):
        return False
    is_noun = phrase.roles[-1] == r.SITE and phrase.terms[-1].form != "adjective"
    if before.has(r.NORMAL) and not before.has(r.VERB):
        return after.roles.startswith((r.NORMAL, r.SIZE, r.COURSE))
    return is_noun and before.has(r.FINDING) and bool(_PLACE_FOLLOWS.search(before.roles)) and _are_near(before, phrase)


def _follow(phrase: Phrase, before: Phrase, lexicon: Lexicon) -> bool:
    """Give a phrase that has no head the one before it. True if it became a part of that phrase."""
    is_bare = bool(_ONLY_PLACE.fullmatch(phrase.roles.removesuffix(r.VERB + r.SEEN)))
    if _OTHER_SIDE.fullmatch(phrase.roles) and phrase.link != r.OR and before.roles.count(r.FINDING) == 1:
        phrase.retell([*phrase.terms, _singular(before.terms[before.roles.index(r.FINDING)])])
        return False
    state = state_of(before, lexicon)
    if not (state or before.has(r.FINDING)):
        at = before.roles.find(r.NORMAL)
        if is_bare and phrase.link in r.LISTING and 0 <= at < before.roles.find(r.SITE):
            phrase.retell([before.terms[at], *phrase.terms])
        return False
    listed = _PLACE_FOLLOWS.search(before.roles)
    is_device = any("hardware" in term.entry.flags for term in before.terms)
    if is_device and (phrase.has(r.TIP) or is_bare or phrase.roles[0] in r.PREPOSITION + r.VERB + r.IT):
        is_part = not (listed and phrase.link == r.AND) or phrase.has(r.TIP)
    else:
        is_more = phrase.link in (r.COMMA, r.COLON, r.WITH) and (not listed or phrase.roles[0] != r.ARTICLE)
        is_part = phrase.has(r.EMPHASIS) or (
            is_bare and is_more and not (listed and phrase.has(r.SITE) and phrase.roles[0] != r.PREPOSITION)
        )
        is_part = is_part or (phrase.link == r.COLON and not before.has(r.SIDE)) or phrase.roles[0] in r.VERB + r.IT
    if is_part:
        before.is_unclear |= phrase.link == r.BUT and before.has(r.NO + r.GONE)  # "not on the left, but on the right"
        before.retell(before.terms + phrase.terms)
        before.is_unclear |= phrase.is_unclear or (phrase.has(r.NO + r.GONE) and phrase.link != r.COLON)
        return True
    is_listed = phrase.link in r.LISTING and (
        is_bare or (phrase.link == r.AND and _is_plural(phrase) and not before.has(r.VERB))
    )
    if listed and is_listed and (is_device or _are_near(before, phrase) or "of" in _values_of(before, state)):
        before.retell([_singular(term) if term.role == r.FINDING else term for term in before.terms])
        head = [term for term in before.terms[: listed.end(1)] if term.role not in _PLACE]
        before.retell([term for term in before.terms if "many" not in term.entry.flags])
        head = [term for term in head if "many" not in term.entry.flags]
    elif is_bare and phrase.link == r.AND and before.roles[-1] == r.SITE and not before.has(r.VERB + r.PREPOSITION):
        head = [term for term in before.terms if term.role not in _PLACE]  # "enlarged heart and mediastinum"
    else:
        return False
    phrase.retell([term for term in head if term.role not in (r.NO, r.HEDGE, r.GONE, r.VERB, r.THERE)] + phrase.terms)
    phrase.link = phrase.link if phrase.link == r.OR else SAME
    return False


def _values_of(phrase: Phrase, state: Term | None) -> set[str]:
    return {"of"} if state else {key for term in phrase.terms if term.role == r.FINDING for key in term.entry.values}


def _are_near(phrase: Phrase, other: Phrase) -> bool:
    first, second = (place_of(each.terms).site for each in (phrase, other))
    return first is None or second is None or is_near(first.region, second.region)


def _is_plural(phrase: Phrase) -> bool:
    return any("plural verb" in term.entry.flags for term in phrase.terms)


def _singular(term: Term) -> Term:
    return term._replace(form="") if term.form == "plural" else term
