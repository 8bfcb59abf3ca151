"""A clause cut into phrases, each about one thing and with the link that joins it to the one before."""

from dataclasses import dataclass
from functools import cache

from ..lexicon import roles as r
from ..lexicon.roles import shape
from .idioms import LATE
from .terms import Term, roles_of

# Links that no word stands for.
START, CUE, INSIDE, SAME = "^", "~", "<", "'"  # before "without"; "cavity in the mass"; a second place of one finding

_set_of = cache(frozenset[str])
_ENDS = frozenset(r.LINKS + r.LINE)
_OPENERS = frozenset(r.NO + r.HEDGE + r.GONE + r.THERE + r.SHOWS + r.VERB)
_HEAD_AHEAD = shape("[^links means line]*? finding")
_PART_AHEAD = shape("[^links means line]*? site")
_PLACE_AHEAD = shape("verb* seen+ preposition")
_SUBJECT = shape("[finding site side zone]")
_DESCRIBES_ONLY = shape("[size look course new article otherwise beside partly]+")
_LINE_CAN_END = shape("[finding normal] [^no hedge]* (?<![preposition article size look zone verb means]) $")
_LINE_CAN_START = shape("(?![verb seen preposition means]) [^links line]*? [finding normal]")


@dataclass(slots=True)
class Phrase:
    link: str
    terms: list[Term]
    roles: str = ""
    joint: Term | None = None  # the word of the link
    follows_comma: bool = False
    is_lead_in: bool = False  # "None of these is seen:", whose cue governs the rest of the clause
    is_loosely_described: bool = False  # "acute or chronic"
    is_unclear: bool = False

    def __post_init__(self) -> None:
        self.roles = roles_of(self.terms)

    def retell(self, terms: list[Term]) -> None:
        self.terms, self.roles = terms, roles_of(terms)

    def has(self, roles: str) -> bool:
        return not _set_of(roles).isdisjoint(self.roles)


def phrases_of(terms: list[Term], is_prose: bool) -> list[Phrase]:
    """In prose a line break is a wrap. Elsewhere it ends a phrase, if both lines can stand alone."""
    phrases = _cut(_without_wraps(terms, is_prose))
    for phrase in phrases:
        if phrase.link == r.EXCEPT and r.FINDING not in phrase.roles:  # "clear except for the base": of what?
            phrase.is_unclear |= not any("alone" in term.entry.values for term in phrase.terms)
    return _with_fragments_joined(phrases) if len(phrases) > 1 else phrases


def _without_wraps(terms: list[Term], is_prose: bool) -> list[Term]:
    roles = roles_of(terms)
    if r.LINE not in roles:
        return terms
    kept, start = [], 0
    for index, term in enumerate(terms):
        if term.role != r.LINE:
            start = index + 1 if term.role in _ENDS else start
        elif is_prose or not (_can_end(terms, roles, start, index) and _can_start(terms, roles, index + 1)):
            continue
        else:
            start = index + 1
        kept.append(term)
    return kept


def _can_end(terms: list[Term], roles: str, start: int, end: int) -> bool:
    line = roles[start:end]
    is_state = r.SITE in line and any("alone" in term.entry.values for term in terms[start:end])
    return is_state or bool(_LINE_CAN_END.search(line)) or line.endswith(r.NO + r.SEEN)


def _can_start(terms: list[Term], roles: str, start: int) -> bool:
    line = roles[start:].partition(r.LINE)[0]
    is_state = r.SITE in line and any("alone" in term.entry.values for term in terms[start : start + len(line)])
    return bool(_LINE_CAN_START.match(line)) or (is_state and line[0] not in r.LINKS + r.VERB + r.PREPOSITION)


def _cut(terms: list[Term]) -> list[Phrase]:
    roles = roles_of(terms)
    phrases: list[Phrase] = []
    link, joint, comma = START, None, False
    start, last_finding, has_subject = 0, -1, False

    def close(end: int, next_link: str, is_unclear: bool = False) -> None:
        nonlocal link, joint, comma, start, last_finding, has_subject
        phrases.append(Phrase(link, terms[start:end], "", joint, comma, is_unclear=is_unclear))
        link, joint, comma, start, last_finding, has_subject = next_link, None, False, end, -1, False

    for index, role in enumerate(roles):
        if role in _ENDS or role == r.MEANS:
            if index > start:
                close(index, role)
            comma = comma or role == r.COMMA
            if joint is None or (role != r.COMMA and "hedge" not in joint.entry.values):
                link, joint = role, terms[index]
            start = index + 1
        elif role == r.FINDING:
            between = roles[last_finding + 1 : index]
            if last_finding >= 0 and r.PREPOSITION in between:
                at = roles.rindex(r.PREPOSITION, 0, index)
                is_shadow, has_site = "shadow" in terms[last_finding].entry.flags, r.SITE in roles[at:index]
                is_reading = is_shadow and terms[at].entry.name == "of"  # "the consolidation of pneumonia"
                is_unclear = is_shadow and has_site and terms[at].entry.name in ("in", "of")  # whose site is it?
                is_unclear |= terms[at].entry.name == "to" and r.COURSE in between  # it has turned into the other
                is_unclear |= r.VERB in roles[at:index]  # "densities over the heart are coronary stents"
                close(at, r.MEANS if is_reading else INSIDE, is_unclear)
            elif last_finding >= 0 and between.strip(r.LOOK + r.SITE):
                close(last_finding + 1, r.BUT, is_unclear=True)
            last_finding, has_subject = index, True
        elif role in (r.SITE, r.NORMAL):
            has_subject = True
        elif role in _OPENERS and has_subject and (opened := _opens(terms, roles, index, last_finding >= 0)):
            close(
                index + (role == r.VERB),
                opened,
                last_finding >= 0 and _may_look_back(terms, start, index, last_finding),
            )
    if start < len(roles) or link == r.COLON:
        close(len(roles), START)
    return phrases


def _opens(terms: list[Term], roles: str, index: int, follows_finding: bool) -> str | None:
    """The link, if the cue or verb at `index` starts a new phrase."""
    role = roles[index]
    if role == r.VERB:  # "the opacity is atelectasis"
        subject = roles[:index].rpartition(r.FINDING)[2]
        is_its_own = r.SITE not in subject or r.PREPOSITION in subject  # and not "no edema the lungs are hyperinflated"
        is_reading = (
            follows_finding and is_its_own and roles[index + 1 :].lstrip(r.ARTICLE + r.LOOK).startswith(r.FINDING)
        )
        return r.MEANS if is_reading else None
    if terms[index].form == LATE or (follows_finding and _PLACE_AHEAD.match(roles, index + 1) and role != r.SHOWS):
        return None  # "effusion is not seen behind the mass"
    part = _PART_AHEAD.match(roles, index + 1)
    is_state = part and any("alone" in term.entry.values for term in terms[index + 1 : part.end() + 1])
    if not (_HEAD_AHEAD.match(roles, index + 1) or is_state):
        return None
    return r.MEANS if role == r.HEDGE and follows_finding else r.SHOWS if role == r.SHOWS else CUE


def _may_look_back(terms: list[Term], start: int, index: int, finding: int) -> bool:
    """With no mark between two findings, "resolved" or a form's "no" could be said of either."""
    cue = terms[index]
    if cue.role == r.HEDGE:
        return "shadow" not in terms[finding].entry.flags and terms[-1].role == r.SEEN
    is_named_only = all(term.role in (r.FINDING, r.SITE, r.VERB) for term in terms[start:index])
    is_answer = "answer" in cue.entry.flags and (is_named_only or cue.entry.name != "no")
    return cue.role == r.GONE or is_answer or (cue.role == r.NO and "verbal" in cue.entry.flags)


def _with_fragments_joined(phrases: list[Phrase]) -> list[Phrase]:
    """A phrase that names no finding and no place describes its neighbour: "stable, mild edema", "edema, mild"."""
    later: list[Phrase] = []  # from the end
    for index in range(len(phrases) - 1, -1, -1):
        phrase, before = phrases[index], phrases[index - 1] if index else None
        if _SUBJECT.search(phrase.roles) or (
            phrase.has(r.NORMAL) and phrase.has(r.EXAM + r.OTHERWISE) and not phrase.has(r.IT)
        ):
            later.append(phrase)
        elif later and (before is None or _leads(phrase, before, later[-1])):
            later[-1] = _prefixed(phrase, later[-1])
        elif before is None:
            later.append(phrase)
        else:
            if later and phrase.joint and "hedge" in phrase.joint.entry.values:  # "may reflect changes due to"
                later[-1].link, later[-1].joint = r.MEANS, phrase.joint
            _suffix(before, phrase, later[-1] if later else None)
    return later[::-1]


def _leads(fragment: Phrase, before: Phrase, after: Phrase) -> bool:
    if fragment.link == r.COLON or not _SUBJECT.search(before.roles):
        return fragment.link != r.COLON and not before.has(r.NORMAL)
    if fragment.link == r.WITH and after.link == r.BUT and _DESCRIBES_ONLY.fullmatch(fragment.roles):
        return True  # "with small but growing effusions"
    if after.link in (r.WITH, r.MEANS):  # "likely with", "this may represent"
        return not fragment.roles.strip(r.HEDGE + r.IT + r.VERB + r.EXAM + r.THERE + r.NO * (after.link == r.MEANS))
    if fragment.link == r.BUT or fragment.has(r.THERE):
        return not fragment.has(r.IT + r.SEEN + r.GONE) and (fragment.has(r.THERE) or not fragment.has(r.VERB + r.NO))
    if after.link not in (r.AND, r.OR, r.COMMA) or (fragment.link == r.COMMA and after.follows_comma):
        return fragment.roles == r.EXAM
    is_predicate = before.has(r.VERB) and not before.has(r.THERE) and fragment.link == r.AND
    return not is_predicate and bool(_DESCRIBES_ONLY.fullmatch(fragment.roles.lstrip(r.NO + r.HEDGE)))


def _prefixed(fragment: Phrase, phrase: Phrase) -> Phrase:
    has_cue = fragment.has(r.NO + r.HEDGE + r.GONE)
    phrase.is_lead_in = phrase.is_lead_in or (has_cue and phrase.link == r.COLON)
    phrase.is_loosely_described |= phrase.link == r.OR or (
        phrase.link == r.AND and fragment.roles == phrase.roles[0] == r.LOOK
    )
    is_answer = fragment.has(r.NO + r.GONE) and not fragment.has(r.LOOK + r.SIZE + r.NEW + r.COURSE + r.OTHERWISE)
    phrase.is_unclear |= fragment.is_unclear or (is_answer and not phrase.is_lead_in)
    phrase.retell(fragment.terms + phrase.terms)
    if phrase.link not in (r.MEANS, r.WITH):
        phrase.link, phrase.joint = fragment.link, fragment.joint
    phrase.follows_comma = fragment.follows_comma
    return phrase


def _suffix(phrase: Phrase, fragment: Phrase, after: Phrase | None) -> None:
    terms = fragment.terms
    is_denial = fragment.has(r.NO + r.GONE) and not fragment.has(r.LOOK + r.SIZE)
    is_unclear = (
        (not terms and phrase.has(r.FINDING))  # a form's blank
        or (is_denial and fragment.link != r.COLON and phrase.has(r.VERB + r.SEEN))
        or (after is not None and fragment.link != r.COLON and fragment.roles.endswith(r.NO))  # whose denial?
        or (fragment.link == r.OR and fragment.has(r.NO + r.GONE + r.NORMAL))
        or (fragment.link == r.MEANS and fragment.has(r.NORMAL))
    )
    is_either_way = fragment.link == r.COMMA and after is not None and after.link == r.COMMA
    if fragment.link == r.MEANS or (is_either_way and not fragment.has(r.VERB + r.HEDGE + r.NO)):
        terms = [term for term in terms if term.role not in (r.SIZE, r.LOOK)]
    phrase.is_loosely_described |= fragment.link == r.OR
    phrase.is_unclear |= fragment.is_unclear or is_unclear
    phrase.retell(phrase.terms + terms)
