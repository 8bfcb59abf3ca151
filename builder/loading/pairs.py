"""The `pairs` config: two X-rays, one with a finding and one without, and the two texts that tell them apart."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

from ..core.findings import FINDINGS
from ..core.progress import bar
from ..core.seeded import Draws, fraction
from ..core.splits import patient_of
from ..files.packaged import packaged_toml
from ..files.reading import digest
from ..text.templates import filled
from .catalog import Entry
from .stances import Subject, stance_of

BETWEEN_TEMPLATES = " | "

_BITS = {finding: 1 << index for index, finding in enumerate(name for name in FINDINGS if name != "No Finding")}


class Pair(NamedTuple):
    id: str
    finding: str
    template: str  # the affirming one, BETWEEN_TEMPLATES, the denying one
    present: Entry
    absent: Entry
    text_present: str
    text_absent: str


class _Candidate(NamedTuple):
    entry: Entry
    patient: object
    view: str
    findings: int  # the bits of those that its report affirms


_Shelves = dict[tuple[str, int], list[_Candidate]]  # by view and other findings


def pairs_of(entries: Sequence[Entry]) -> list[Pair]:
    """The pairs of one split. They depend on its cases alone, not on their order or where the images lie."""
    present: dict[Subject, list[_Candidate]] = defaultdict(list)
    absent: dict[Subject, list[_Candidate]] = defaultdict(list)
    in_turn = sorted(entries, key=lambda entry: (fraction("pairs", entry.case.id), entry.case.id))
    for entry in bar("Pairing", "cases", in_turn):
        stance = stance_of(entry.case)
        view = (entry.case.view or "").upper()
        candidate = _Candidate(entry, patient_of(entry.case), view, sum(map(_BITS.__getitem__, stance.positive)))
        for subject in stance.affirmed:
            present[subject].append(candidate)
        for subject in stance.denied:
            absent[subject].append(candidate)

    pairs = []
    for finding, phrases in packaged_toml("loading/pairs.toml")["phrases"].items():
        used: set[object] = set()
        for phrase in phrases:
            subject = (finding, _bare(phrase))
            sides = _one_side_each(present[subject], absent[subject], used)
            pairs += [_pair(finding, phrase, *match) for match in _matches(*sides, _BITS[finding], used)]
    return sorted(pairs, key=lambda pair: pair.id)


def pairing_digest(pairs: Sequence[Pair]) -> str:
    """Of who is paired with whom, and on which texts."""
    rows = ((p.finding, p.present.case.id, p.absent.case.id, p.text_present, p.text_absent) for p in pairs)
    return digest(json.dumps(sorted(rows)).encode())


def _one_side_each(
    present: list[_Candidate], absent: list[_Candidate], used: set[object]
) -> tuple[list[_Candidate], list[_Candidate]]:
    """A patient who has the finding on one day and not on another goes to the side that is short of patients."""
    with_it, without = ({candidate.patient for candidate in side} - used for side in (present, absent))
    both = with_it & without
    with_it, without = with_it - both, without - both
    for patient in dict.fromkeys(candidate.patient for candidate in present if candidate.patient in both):
        (with_it if len(with_it) <= len(without) else without).add(patient)
    return [c for c in present if c.patient in with_it], [c for c in absent if c.patient in without]


def _matches(
    present: list[_Candidate], absent: list[_Candidate], own_bit: int, used: set[object]
) -> Iterator[tuple[Entry, Entry]]:
    """Closest first: the same view before another, then by how many other findings differ. Adds to `used`."""
    for by_view in (True, False):
        left, right = (_shelved(side, own_bit, by_view, used) for side in (present, absent))
        for distance in range(len(_BITS)):
            views = {view for view, _ in right}
            for view, findings in [key for key in left if key[0] in views]:
                for flipped in _flips(distance, own_bit):
                    key = (view, findings ^ flipped)
                    while key in right and _stocked(right, key, used) and _stocked(left, (view, findings), used):
                        one, other = left[view, findings].pop(), right[key].pop()
                        used.update((one.patient, other.patient))
                        yield one.entry, other.entry
                    if (view, findings) not in left:
                        break


def _shelved(candidates: list[_Candidate], own_bit: int, by_view: bool, used: set[object]) -> _Shelves:
    shelves: _Shelves = {}
    for candidate in candidates:
        if candidate.patient not in used:
            shelves.setdefault((candidate.view if by_view else "", candidate.findings & ~own_bit), []).append(candidate)
    return shelves


def _stocked(shelves: _Shelves, key: tuple[str, int], used: set[object]) -> bool:
    """Whether the shelf now ends in a patient who is free. An empty one is taken away."""
    shelf = shelves[key]
    while shelf and shelf[-1].patient in used:
        shelf.pop()
    if not shelf:
        del shelves[key]
    return bool(shelf)


@cache
def _flips(distance: int, own_bit: int) -> list[int]:
    """Every way in which so many of the other findings can differ."""
    return list(map(sum, combinations([bit for bit in _BITS.values() if bit != own_bit], distance)))


def _pair(finding: str, phrase: str, present: Entry, absent: Entry) -> Pair:
    texts = packaged_toml("loading/pairs.toml")["texts"]
    templates = Draws("pairs", finding, present.case.id).pick(texts["any"] + texts.get(finding, []))
    affirming, denying = (filled(template.replace("{a finding}", phrase), _bare(phrase)) for template in templates)
    pair_id = f"{finding.lower().replace(' ', '-')}:{present.case.id}"
    return Pair(pair_id, finding, BETWEEN_TEMPLATES.join(templates), present, absent, affirming, denying)


def _bare(phrase: str) -> str:
    return re.sub(r"^an? ", "", phrase)
