"""The part that a phrase can play in a clause. Most are named as the heading under which a lexicon lists them."""

FINDING, SITE, SIDE, ZONE, SIZE, LOOK = "finding", "site", "side", "zone", "size", "look"
FILLER, NUMBER, REMOVED, UNKNOWN = "filler", "number", "removed", "unknown"

HEADINGS = (
    *(FINDING, "device", SITE, SIDE, ZONE, SIZE, "unit", LOOK, "normal", FILLER),
    *("no", "exclude", "hedge", "means", "gone", "partly", "course", "new", "otherwise", "any", "now"),
    *("verb", "seen", "shows", "there", "it", "article", "tip", "preposition", "emphasis", "beside"),
    *("and", "or", "comma", "but", "with", "except", "after"),
    *("exam", "view", "prior", "other exam", "compared", "time", "advice", "history", "doubt"),
)
