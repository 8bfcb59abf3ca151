"""One clause, read. It is understood only when each of its words has a part in it."""

from functools import lru_cache
from typing import NamedTuple

from ..lexicon import Lexicon
from ..lexicon import roles as r
from ..lexicon.roles import shape
from ..observations import Observation, Status
from .asides import parted
from .ellipsis import with_shared_words
from .idioms import ANOTHER_EXAM, joined
from .misgivings import questioned, without_misgiving
from .observing import observed
from .phrases import Phrase, phrases_of
from .scope import claims_of
from .terms import Term, roles_of, terms_of
from .unread import best_guess, casts_doubt, findings_named, hides_a_finding, keeps_to_itself, label_of

CACHED = 1 << 15  # clauses; reports repeat theirs
_NO_PART = frozenset(r.UNKNOWN + r.DOUBT + r.NUMBER + r.UNIT + r.ADVICE + r.HISTORY)
_NEEDS_MORE = (r.AND, r.OR, r.WITH, r.MEANS, r.EXCEPT)
_SUBJECT = shape("[finding site]")
_NAMES_ITS_SUBJECT = shape("[^finding site it]* (?:exam [^it gone]* $ | [finding site])")
_TAKES_BACK = shape("[no gone hedge doubt unknown removed] | it .* normal | ^ [^emphasis]* side")
_LIST_HEADING = shape("[^finding site]* [no hedge advice] [^finding site]* colon line")
_LEFT_OPEN = shape("[no hedge means] [^finding site normal course]* $")


class Parse(NamedTuple):
    observations: tuple[Observation, ...]  # the best reading, also of a clause that is not understood
    is_understood: bool
    bears: bool  # not understood, and it may be about one of the findings that a case can deny
    refers_back: bool  # not understood, and it may take back the clause before it
    governs: Status | None  # it is a lead-in, such as "Negative for:", and says this of the items that follow
    is_heading: bool
    is_bare: bool  # it has no subject of its own
    presupposes: frozenset[str]  # findings that its advice takes for granted
    is_of_a_limb: bool
    words: int
    unknown: tuple[str, ...]
    # Of a clause that is not understood:
    names: frozenset[str] = frozenset()  # the findings that it bears on, if they are all that it may be about
    casts_doubt: bool = False
    keeps_to_itself: bool = False


@lru_cache(CACHED)
def parsed(clause: str, lexicon: Lexicon) -> Parse:
    all_terms, words, unknown = terms_of(clause, lexicon)
    if clause.endswith("?") and all_terms:  # it doubts all that it asks about
        all_terms = [all_terms[-1], *all_terms[:-1]]
    whole = joined(all_terms)
    terms, presupposed, is_clear = parted(whole)
    terms, is_questioned = without_misgiving(terms, lexicon)
    roles = roles_of(terms)
    has_strays = not _NO_PART.isdisjoint(roles)
    known = [term for term in terms if term.role not in _NO_PART] if has_strays else terms
    phrases = phrases_of(known, is_prose=clause.endswith(".") and not _has_capital_lines(clause))
    if len(phrases) > 1:
        phrases = with_shared_words(phrases, lexicon)
    observations = observed(claims_of(phrases, lexicon), lexicon)
    if is_questioned:
        observations = questioned(observations)
    is_bare = not (_NAMES_ITS_SUBJECT.match(roles) or (terms and terms[0].entry is ANOTHER_EXAM))
    says_no_more = bool(_TAKES_BACK.search(roles.partition(r.MEANS)[0] if r.FINDING in roles else roles))
    says_no_more |= r.FINDING not in roles and any(term.entry.one("alone") == "calcification" for term in terms)
    refers_back = is_bare and says_no_more and not (not has_strays and _is_reading(roles))
    is_unclear = any(phrase.is_unclear or _ends_in_a_removed_word(phrase) for phrase in phrases)
    is_cut_off = roles.endswith(_NEEDS_MORE) and len(clause) - terms[-1].end < 2
    is_understood = is_clear and not (has_strays or is_unclear or is_cut_off or refers_back)
    if not is_understood:
        observations = best_guess(observations, terms, words, len(unknown))
    is_heading = clause.endswith(":") or (r.COLON in roles and not _SUBJECT.search(roles))
    taken = frozenset(label for term in presupposed if (label := label_of(term.entry, lexicon)))
    parse = Parse(
        tuple(observations),
        is_understood,
        False,
        refers_back,
        _heads_a_list(roles_of(whole))
        or _governs(roles, is_heading, is_foreign=has_strays or len(terms) < len(whole), is_open=clause[-1:].isalpha()),
        is_heading,
        is_bare,
        taken - {"Support Devices"},
        any(term.entry.region == "limb" for term in terms),
        words,
        unknown,
    )
    return parse if is_understood else _unread(parse, terms if is_clear else all_terms, lexicon)


def _unread(parse: Parse, terms: list[Term], lexicon: Lexicon) -> Parse:
    names, hides = findings_named(terms, list(parse.observations), lexicon), hides_a_finding(terms)
    return parse._replace(
        bears=bool(names) or hides,
        names=frozenset() if hides else names,
        casts_doubt=casts_doubt(terms),
        keeps_to_itself=keeps_to_itself(terms),
    )


def _has_capital_lines(clause: str) -> bool:
    return (
        "\n" in clause and not clause.isupper() and any(line.strip()[:1].isupper() for line in clause.split("\n")[1:])
    )


def _is_reading(roles: str) -> bool:
    """As in "this may be pneumonia", which adds to the clause before it."""
    return (
        r.FINDING in roles
        and r.NO not in roles.partition(r.FINDING)[0]
        and r.GONE not in roles
        and r.NORMAL not in roles
    )


def _ends_in_a_removed_word(phrase: Phrase) -> bool:
    return phrase.roles.endswith(r.REMOVED) and r.FINDING in phrase.roles


def _governs(roles: str, is_heading: bool, is_foreign: bool, is_open: bool) -> Status | None:
    """A heading that we can't read may say anything of its items, so it leaves them uncertain."""
    if left_open := _LEFT_OPEN.search(roles):
        is_cut_off = roles.endswith(r.MEANS) or not roles.strip(r.NO + r.HEDGE + r.THERE + r.VERB + r.EXAM)
        is_cut_off = is_cut_off or (is_open and roles.endswith((r.LOOK, r.SIZE, r.ARTICLE, r.SIDE, r.PREPOSITION)))
        if is_cut_off or (is_heading and r.FINDING not in roles[: left_open.start()]):
            return "absent" if r.NO in roles else "uncertain"
    is_stub = r.FINDING not in roles and r.NO in roles and r.UNKNOWN in roles  # cut off by an abbreviation's dot
    return "uncertain" if (is_heading and is_foreign) or is_stub else None


def _heads_a_list(roles: str) -> Status | None:
    """Its first item is in the clause, and the others may each be a sentence."""
    found = _LIST_HEADING.match(roles)
    return ("absent" if r.NO in found[0] else "uncertain") if found else None
