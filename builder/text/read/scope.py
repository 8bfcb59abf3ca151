"""Which phrases a denial or a hedge reaches. Where a reader could take it either way, the clause is unclear."""

from ..lexicon import Lexicon
from ..lexicon import roles as r
from .claims import CUES, Claim, narrow, own_claim
from .idioms import NO_CHANGE, OF_ANOTHER_DAY
from .phrases import CUE, INSIDE, SAME, Phrase


def claims_of(phrases: list[Phrase], lexicon: Lexicon) -> list[Claim]:
    claims = [own_claim(phrase, lexicon) for phrase in phrases]
    if len(claims) > 1:
        closes = _lists_closing(phrases)
        lead = claims[0] if phrases[0].is_lead_in else None
        for index in range(1, len(claims)):
            lead = claims[index] if phrases[index].is_lead_in else lead
            _inherit(claims, index, closes[index], lead)
        for index, claim in enumerate(claims):
            if claim.late_cue:
                _reach_back(claims, index)
            if claim.phrase.link == r.OR and claim.status != "absent" and claim.heads:
                _alternatives(claims, index)
    for before, claim in zip([None, *claims], claims, strict=False):
        if r.PAST in claim.phrase.roles and claim.heads:
            _in_the_past(claim)
        if claim.status != "absent" and claim.heads and _is_over(claim, before):
            claim.phrase.is_unclear |= any("lasting" not in head.entry.flags for head in claim.heads)
    return claims


def _is_over(claim: Claim, before: Claim | None) -> bool:
    """As in "after pneumonia", "old pneumonia" and "drainage of the effusion"."""
    phrase = claim.phrase
    if phrase.link == INSIDE and before is not None:
        return before.phrase.link == r.AFTER or any("silent" in head.entry.flags for head in before.heads)
    is_old = r.LOOK in phrase.roles and any("over" in term.entry.flags for term in phrase.terms)
    return phrase.link == r.AFTER or (is_old and "acute" in claim.heads[0].entry.flags)


def _lists_closing(phrases: list[Phrase]) -> list[bool]:
    """For each phrase, whether it is in a list that "or" closes."""
    closes = [False] * len(phrases)
    for index in range(len(phrases) - 2, -1, -1):
        after = phrases[index + 1]
        goes_on = not after.has(r.NO + r.THERE * (after.link != r.OR)) and not phrases[index].has(r.VERB)
        closes[index] = goes_on and (after.link == r.OR or (after.link in (r.COMMA, SAME) and closes[index + 1]))
    return closes


def _inherit(claims: list[Claim], index: int, closes: bool, lead: Claim | None) -> None:
    before, claim = claims[index - 1], claims[index]
    phrase, link = claim.phrase, claim.phrase.link
    is_denying = before.status == "absent" and bool(before.cue)
    if link == r.EXCEPT:
        for each in claims:
            each.scope = each.scope or "otherwise"
    if link == CUE and claim.status == "absent" and before.phrase.has(r.OTHERWISE):  # "otherwise clear of"
        claim.scope = claim.scope or "otherwise"
    if link == r.COLON and before.heads and claim.heads:  # "Effusion: no effusion"
        is_heading = before.heads[0].entry.region == claim.heads[0].entry.region and before.phrase.roles == r.FINDING
        phrase.is_unclear |= not (is_heading and _is_same_word(before, claim))
        before.heads = []
    elif link == r.AND and phrase.roles == r.FINDING and before.phrase.has(r.NORMAL) and not before.heads:
        phrase.is_unclear |= "shadow" in claim.heads[0].entry.flags  # "normal in outline and opacity"
    elif link == SAME:
        if not claim.late_cue:
            _continue(claim, before)
    elif link == r.MEANS and is_denying:  # "no opacity to suggest pneumonia"
        phrase.is_unclear |= phrase.follows_comma or before.is_gone or phrase.has(CUES)
        before.scope = before.scope or "otherwise"
        _continue(claim, before)
    elif claim.cue or (claim.status != "present" and not (is_denying and link == r.OR)):
        phrase.is_unclear |= is_denying and link == r.OR and claim.status != "absent"
    elif lead is not None and lead is not claim:
        phrase.is_unclear |= _starts_afresh(claim) or link not in (*r.LISTING, r.BUT, r.LINE)
        _continue(claim, lead)
    elif is_denying:
        _under_denial(claims, index, closes)
    elif before.status == "uncertain" and (before.cue or link == r.MEANS) and _stays_hedged(claim, before, closes):
        _continue(claim, before)
        claim.hedge = "possible" if link == INSIDE else claim.hedge  # "favor scar over pneumonia"
    elif before.is_reading and link in (r.AND, r.OR) and not _starts_afresh(claim):
        claim.is_reading = True


def _is_same_word(heading: Claim, claim: Claim) -> bool:
    first, second = (each.heads[0].entry.name.split()[-1] for each in (heading, claim))
    return first == second


def _continue(claim: Claim, before: Claim) -> None:
    claim.phrase.is_unclear |= claim.late_cue is not None
    claim.status, claim.hedge, claim.cue, claim.is_gone = before.status, before.hedge, before.cue, before.is_gone
    claim.is_reading |= before.is_reading
    if claim.status == "absent":
        # A removed word may have been "new", which would reach this far, or "focal", which would not.
        claim.scope = "otherwise" if r.REMOVED in before.phrase.roles else before.scope or claim.scope
        narrow(claim)
        is_vague = all("vague" in head.entry.flags for head in claim.heads)
        if is_vague and before.phrase.has(r.LOOK) and not claim.phrase.has(r.LOOK):
            claim.scope = "unstated"  # "no acute cardiac or pleural disease"


def _under_denial(claims: list[Claim], index: int, closes: bool) -> None:
    before, claim = claims[index - 1], claims[index]
    phrase, link = claim.phrase, claim.phrase.link
    is_semicolon = phrase.joint is not None and phrase.joint.entry.name == ";"
    is_described = _is_described(phrase)
    if link == r.OR:
        phrase.is_unclear |= phrase.joint is not None and "hedged" in phrase.joint.entry.flags
    elif link == INSIDE:
        phrase.is_unclear |= not all("vague" in head.entry.flags for head in before.heads)
    elif (link not in (r.AND, r.COMMA, r.WITH) and not is_semicolon) or _starts_afresh(claim):
        return
    elif closes and link == r.COMMA:
        phrase.is_unclear |= is_described
    elif is_described or not claim.heads:
        is_new = phrase.has(r.NEW + r.COURSE)
        phrase.is_unclear |= bool(claim.heads) and before.is_gone and not is_new and link != r.WITH
        if not phrase.is_unclear:
            return
    else:
        # With no "or", it takes three bare names to make a list, or two that every report denies.
        links = [each.phrase.link for each in claims[max(index - 1, 1) : index + 2]]
        is_list = link == r.COMMA or links[0] == r.COMMA
        is_short = len(links) < 2 and not all(_is_often_denied(each) for each in (before, claim))
        phrase.is_unclear |= not is_list or is_short or not set(links) <= {r.COMMA, r.AND} or phrase.has(r.SIZE)
        if is_semicolon or link == r.WITH or phrase.has(r.SIZE):
            return
    _continue(claim, before)


def _is_often_denied(claim: Claim) -> bool:
    return not claim.phrase.has(r.SEEN + r.VERB) and all("often denied" in head.entry.flags for head in claim.heads)


def _is_described(phrase: Phrase) -> bool:
    """Whether it has a detail that is seldom given to something that isn't there."""
    for term in phrase.terms:
        flags = term.entry.flags
        if term.role in (r.SIDE, r.ARTICLE, r.COURSE, r.NEW, r.BESIDE) and "alone" not in term.entry.values:
            return True
        if term.role in (r.SIZE, r.LOOK) and flags.isdisjoint(("often denied", "narrows only")):
            return True
        if term.role == r.SITE and term.entry.region == "lung" and "broad" not in flags:
            return True
    return False


def _starts_afresh(claim: Claim) -> bool:
    phrase = claim.phrase
    is_state = bool(claim.heads) and claim.heads[0].role != r.FINDING
    is_part_first = phrase.has(r.VERB) and r.SITE in phrase.roles.partition(r.VERB)[0].partition(r.FINDING)[0]
    has_own_verb = phrase.has(r.VERB) and (is_state or _is_described(phrase) or not phrase.has(r.SEEN))
    return phrase.has(r.THERE + r.NORMAL) or has_own_verb or (is_part_first and not phrase.has(r.SEEN))


def _stays_hedged(claim: Claim, before: Claim, closes: bool) -> bool:
    """In doubt it does, since a hedge too many makes no statement false."""
    phrase, link = claim.phrase, claim.phrase.link
    if link in (r.MEANS, r.OR, INSIDE):
        return True
    if _starts_afresh(claim) or any(term.entry.name == "definite" for term in phrase.terms):
        return False
    if link == r.WITH:
        return not phrase.has(r.SIDE + r.SIZE + r.COURSE + r.NEW) and (before.is_reading or _are_near(claim, before))
    is_near = _are_near(claim, before)
    closes = closes or (before.phrase.link == r.COMMA and not before.phrase.has(r.HEDGE) and is_near)  # a third item
    is_own = phrase.has(r.SIDE + r.COURSE + r.NEW) or (phrase.has(r.SIZE) and not before.is_reading)
    return (link == r.COMMA and (closes or (is_near and not is_own))) or (link == r.AND and is_near)


def _are_near(claim: Claim, other: Claim) -> bool:
    return bool(claim.heads and other.heads) and _is_thoracic(claim) == _is_thoracic(other)


def _is_thoracic(claim: Claim) -> bool:
    return claim.heads[0].entry.region in ("lung", "pleura", "vessels", "volumes", "airway")


def _reach_back(claims: list[Claim], index: int) -> None:
    """A cue after a list governs all of it: "consolidation, atelectasis and edema have cleared"."""
    last = claims[index]
    is_plural = any("plural verb" in term.entry.flags for term in last.phrase.terms)
    is_listed = False
    while index and not (before := claims[index - 1]).phrase.has(r.VERB + r.SEEN + r.THERE + r.NORMAL + CUES):
        phrase = claims[index].phrase
        link, is_hedge = phrase.link, last.status == "uncertain"
        if link in (r.BUT, r.LINE) or not before.heads or before.status != "present":
            return
        if link in (r.OR, SAME) or (link == r.COMMA and is_listed):
            last.phrase.is_unclear |= link == r.COMMA and _is_described(before.phrase)
        elif link == r.AND and is_plural:
            last.phrase.is_unclear |= last.heads[0].form == "plural" or phrase.has(r.ARTICLE)
        else:
            is_shadow = "shadow" in before.heads[0].entry.flags
            is_apart = (phrase.follows_comma and (is_hedge or phrase.has(r.VERB))) or (is_hedge and is_shadow)
            last.phrase.is_unclear |= not is_apart or (link == r.MEANS and not is_hedge)
            return
        before.status, before.hedge, before.is_gone, before.scope = last.status, last.hedge, last.is_gone, last.scope
        is_listed, index = True, index - 1


def _alternatives(claims: list[Claim], index: int) -> None:
    """Of "atelectasis or pneumonia", neither is certain. Nor is the first of "edema, infection or hemorrhage"."""
    opening = index
    while opening and claims[opening].phrase.link in (r.COMMA, r.OR) and not claims[opening].phrase.has(CUES + r.VERB):
        opening -= 1
    if (
        opening < index
        and claims[opening].heads
        and any(term.entry is NO_CHANGE for term in claims[opening].phrase.terms)
    ):
        # "No change in the edema or the effusions" affirms both. Two things of one region may be alternatives still.
        regions = [head.entry.region for claim in claims[index - 1 : index + 1] for head in claim.heads[:1]]
        claims[index].phrase.is_unclear |= len(set(regions)) < len(regions)
        return
    hedge = claims[index - 1].hedge or claims[index].hedge or "possible"
    first = index - 1
    while first and claims[first].phrase.link in (r.COMMA, SAME) and claims[first - 1].status == "present":
        before = claims[first - 1]
        is_shadow = not before.heads or "shadow" in before.heads[0].entry.flags or not _is_thoracic(before)
        if claims[first].phrase.link == r.COMMA and (
            is_shadow or claims[first].cue or _is_described(claims[first].phrase)
        ):
            break
        first -= 1
    while index + 1 < len(claims) and claims[index + 1].phrase.link == SAME:  # its other places
        index += 1
    for claim in claims[first : index + 1]:
        claim.is_reading |= claims[first].phrase.link == r.COMMA
        claim.phrase.is_unclear |= claim.status == "absent" or any(t.entry is NO_CHANGE for t in claim.phrase.terms)
        if claim.status != "absent" and not any(term.entry is NO_CHANGE for term in claims[first].phrase.terms):
            # One of the two is probable, which makes each possible.
            claim.status, claim.hedge = "uncertain", "possible" if hedge == "probable" else hedge


def _in_the_past(claim: Claim) -> None:
    phrase = claim.phrase
    is_former = all(term.entry is not OF_ANOTHER_DAY for term in phrase.terms)
    if all("lasting" in head.entry.flags and (is_former or not head.entry.label) for head in claim.heads):
        claim.scope = "unstated" if claim.status == "absent" else claim.scope
    elif claim.status == "absent" and (claim.is_gone or claim.late_cue):
        claim.is_gone = True
    elif claim.status == "absent" or not (
        phrase.has(r.COURSE + r.NEW + r.NOW) or (is_former and r.SEEN in phrase.roles.partition(r.PAST)[2])
    ):
        claim.is_past = phrase.is_unclear = True
