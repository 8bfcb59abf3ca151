"""What the reader gives, and the writer takes."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Status = Literal["present", "uncertain", "absent"]
Scope = Literal["", "otherwise", "unstated"]


class Observation(NamedTuple):
    """One thing that a report says of its image.

    `concept` is its name in the lexicon, and `finding` its CheXpert name, or None for a hernia, a granuloma and the
    like. `status` is `present`, `uncertain` or `absent`, and `side` is `left`, `right`, `bilateral` or None.
    `span` holds the offsets of its word in the report.
    """

    concept: str
    finding: str | None
    status: Status
    side: str | None = None
    site: str | None = None
    size: str | None = None
    span: tuple[int, int] = (0, 0)
    looks: tuple[str, ...] = ()
    hedge: str | None = None  # the word for an uncertain one: possible, probable or borderline
    relation: str = "in"  # to the site: over, near, ending in
    is_plural: bool = False
    region: str | None = None
    # Of a denial or a hedge. "otherwise" holds only of what the report doesn't affirm. "unstated" holds for a label,
    # and can't be put as a statement, since it is narrowed in a way that we don't write.
    scope: Scope = ""
    is_normality: bool = False  # it denies by calling a part normal
    explains: str | None = None  # the finding of which it is a reading, as in "a nodule, likely a granuloma"
    is_subtle: bool = False  # trivial or hard to see, as an old healed fracture or minimal scarring is

    @property
    def is_narrowed(self) -> bool:
        return bool(self.side or self.site or self.size or self.looks)


class Observed(NamedTuple):
    """All that is known from one report, or from one image's labels."""

    observations: Sequence[Observation]  # of the clauses that were read, in order
    in_doubt: frozenset[str] = frozenset()  # concepts that an unread clause may bear on, or only another view shows
    is_complete: bool = True  # it describes the whole image, so what it doesn't mention is absent
    left_open: frozenset[str] = frozenset()  # concepts that aren't absent just because no observation names them
