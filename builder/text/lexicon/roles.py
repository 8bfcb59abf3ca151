"""The part that a phrase can play in a clause. Each is one character, so that a clause's shape is a short string."""

import re

FINDING, SITE, SIDE, ZONE, SIZE, LOOK, NORMAL = "FPSZGLO"
NO, EXCLUDE, HEDGE, MEANS, GONE, PARTLY, COURSE, NEW, OTHERWISE, ANY, NOW = "NXHMRKCWoyw"
VERB, SEEN, SHOWS, THERE, IT, ARTICLE, PREPOSITION, EMPHASIS, BESIDE, TIP = "Vshtiapebu"
AND, OR, COMMA, BUT, WITH, EXCEPT, AFTER, COLON, LINE = "&/,;+xf:n"
EXAM, VIEW, PRIOR, OTHER_EXAM, COMPARED, TIME, NUMBER, UNIT = "EvQTJU#c"
ADVICE, HISTORY, DOUBT, FILLER, REMOVED, UNKNOWN = "DYd=_!"
PAST = "q"  # what is left of "seen on the prior study"

LINKS = AND + OR + COMMA + BUT + WITH + EXCEPT + AFTER + COLON
LISTING = (AND, OR, COMMA)  # the links between the items of a list

# By the heading under which a lexicon lists them.
HEADINGS = {
    **{"finding": FINDING, "device": FINDING, "site": SITE, "side": SIDE, "zone": ZONE, "size": SIZE, "unit": UNIT},
    **{"look": LOOK, "normal": NORMAL, "filler": FILLER, "no": NO, "exclude": EXCLUDE, "hedge": HEDGE, "means": MEANS},
    **{"gone": GONE, "partly": PARTLY, "course": COURSE, "new": NEW, "otherwise": OTHERWISE, "any": ANY, "now": NOW},
    **{"verb": VERB, "seen": SEEN, "shows": SHOWS, "there": THERE, "it": IT, "article": ARTICLE, "tip": TIP},
    **{"preposition": PREPOSITION, "emphasis": EMPHASIS, "beside": BESIDE, "and": AND, "or": OR, "comma": COMMA},
    **{"but": BUT, "with": WITH, "except": EXCEPT, "after": AFTER, "exam": EXAM, "view": VIEW, "prior": PRIOR},
    **{"other exam": OTHER_EXAM, "compared": COMPARED, "time": TIME, "advice": ADVICE, "history": HISTORY},
    "doubt": DOUBT,
}

_NAMED = {name.lower(): role for name, role in globals().copy().items() if name.isupper() and isinstance(role, str)}


def shape(pattern: str) -> re.Pattern[str]:
    """A pattern over roles, which are named in it: `no [verb article]* exclude`."""
    return re.compile(re.sub(r"[a-z_]{2,}", lambda name: re.escape(_NAMED[name[0]]), pattern).replace(" ", ""))
