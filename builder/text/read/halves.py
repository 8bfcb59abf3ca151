"""An unread clause that is two sentences in one, of which one can be read."""

from functools import lru_cache

from ..lexicon import Lexicon
from .grammar import CACHED, parsed
from .idioms import with_idioms
from .patterns import pattern
from .sections import Stretch
from .terms import spelled, terms_of

_MOST_JOINTS = 6  # that are tried, so that time stays linear
_JOINT = pattern("comma? [comma but and with] comma?")
# What may stand on either side of a joint, so that neither half can change what the other says.
_APART = [
    # A new sentence starts at "there is", or after a semicolon.
    (
        pattern("[^cue doubt earlier other_view history advice]+ | answer [^link]+"),
        pattern("(semicolon | link+ there) .*"),
    ),
    # A whole statement is followed by words about another thing, which neither explain it nor take it back.
    (
        pattern("[^cue means doubt]* (verb | site degree? [state normal]) [^cue means doubt]*"),
        pattern("link+ [^cue doubt it means link]* [finding site] [^doubt gone it]*"),
    ),
    (
        pattern("[^cue means doubt]+"),
        pattern("link+ [article described place]* [finding site] [^cue doubt it verb unknown earlier]*"),
    ),
    # A device or a part is followed by a statement.
    (
        pattern("[^cue doubt noun shadow adjectival earlier other_view history advice unknown]+"),
        pattern("[comma with] .*"),
    ),
]


@lru_cache(CACHED)
def halves_of(clause: str, lexicon: Lexicon) -> tuple[Stretch, Stretch] | None:
    terms = with_idioms(terms_of(clause, lexicon).terms)
    shape = spelled(terms)
    for joint in list(_JOINT.finditer(shape, 1, len(shape) - 1))[: -_MOST_JOINTS - 1 : -1]:
        at, start, end = joint.start(), terms[joint.start()].start, terms[joint.end() - 1].end
        if any(first.fullmatch(shape, 0, at) and second.fullmatch(shape, at) for first, second in _APART):
            halves = (0, len(clause[:start].rstrip())), (len(clause) - len(clause[end:].lstrip()), len(clause))
            parses = [parsed(clause[slice(*half)], lexicon) for half in halves]
            if (
                any(each.is_understood and each.observations for each in parses)
                and "scope" not in parsed(clause, lexicon).causes
            ):
                return halves
    return None
