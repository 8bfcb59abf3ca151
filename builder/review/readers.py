"""Two readers' verdicts on one sample: how far they agree, and the one file that they make together."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from ..core.cases import Case
from ..core.errors import CxrAlignError, count, some, warn
from ..files.reading import digest
from ..files.review_record import Agreement, Interval
from .sample import Z95
from .verdicts import CaseVerdict, VerdictsFile, read_verdicts

_FEW = 10  # of the rarer answer; below that, the large-sample interval of kappa is too narrow


def read_both(first: Path, second: Path, cases: Mapping[str, Case]) -> tuple[VerdictsFile, VerdictsFile]:
    both = read_verdicts(first, cases), read_verdicts(second, cases)
    if first.samefile(second):
        raise CxrAlignError(f"{first} was named twice. Name each reader's own file.")
    for path, verdicts in zip((first, second), both, strict=True):
        if verdicts.has_two_readers:
            raise CxrAlignError(f"{path} already joins two readers. Name each reader's own file, or apply this one.")
    require_one_sample(first, both[0], second, both[1])
    judged = [{verdict.id for verdict in verdicts.cases if verdict.kind} for verdicts in both]
    if not judged[0] & judged[1]:
        raise CxrAlignError(
            f"No case has a verdict in both {first} and {second}, so there is no agreement to measure. "
            "To join two shares of a sample, load both files on the review page."
        )
    if once := sorted(judged[0] ^ judged[1]):
        warn(f"The agreement leaves out {count(len(once), 'case')} that only one reader judged: {some(once)}.")
    return both


def require_one_sample(path: Path, one: VerdictsFile, other_path: Path, other: VerdictsFile) -> None:
    """One may be a larger sample that starts as the other does."""
    starts_alike = all(mine.id == theirs.id for mine, theirs in zip(one.cases, other.cases, strict=False))
    if not starts_alike or (one.population, one.only_llm) != (other.population, other.only_llm):
        raise CxrAlignError(
            f"{path} and {other_path} are of different samples. Make every page with the same --seed, --only-llm, "
            "--release and --missing-images."
        )


def joined(first: VerdictsFile, second: VerdictsFile) -> VerdictsFile:
    """Each case with the verdict that stands: the one that both gave, or the only one. A disputed case has none."""
    pairs = zip_longest(first.cases, second.cases)
    return replace(first, cases=[_joined(one, other) if one and other else one or other for one, other in pairs])


def _joined(one: CaseVerdict, other: CaseVerdict) -> CaseVerdict:
    if not (one.kind and other.kind):
        return replace(one if one.kind else other, draft=None)
    both = sorted(msgspec.json.encode([each.kind, each.reason, each.texts]) for each in (one, other))
    disputed = CaseVerdict(
        one.id, one.digest, None, readers=(one.kind, other.kind), readers_digest=digest(b"".join(both))
    )
    if (one.kind, one.texts) != (other.kind, other.texts):
        return disputed
    return replace(disputed, kind=one.kind, reason=one.reason or other.reason, texts=one.texts)


def settled(together: VerdictsFile, last_word: VerdictsFile) -> VerdictsFile:
    """`together` with the verdicts of `last_word`, but for those that settled what a reader has changed since."""
    cases = []
    for now, last in zip_longest(together.cases, last_word.cases):
        if now and last and last.kind and not _is_outdated(last, now):
            cases.append(replace(last, readers=now.readers, readers_digest=now.readers_digest))
        else:
            cases.append(now or last)
    return replace(together, cases=cases)


def _is_outdated(settlement: CaseVerdict, now: CaseVerdict) -> bool:
    if settlement.readers_digest:
        return settlement.readers_digest != now.readers_digest
    return settlement.readers is not None and sorted(settlement.readers) != sorted(now.readers or ())


def answers(verdicts: Sequence[CaseVerdict]) -> list[list[int]]:
    """Counts of sound and faulty, with the first reader's as rows and the second's as columns."""
    cells = Counter(tuple(kind == "accept" for kind in verdict.readers) for verdict in verdicts if verdict.readers)
    return [[cells[first, second] for second in (True, False)] for first in (True, False)]


def agreement_of(table: list[list[int]]) -> Agreement:
    """Of what `answers` gives."""
    kappa, interval = cohens_kappa(table)
    is_few = min(map(sum, [*table, *zip(*table, strict=True)])) < _FEW
    if interval and is_few and (padded := cohens_kappa(np.add(table, 1))[1]):  # with one more case in each cell
        interval = min(interval[0], padded[0]), max(interval[1], padded[1])
    return Agreement(sum(map(sum, table)), table[0][0] + table[1][1], kappa, interval)


def cohens_kappa(table: ArrayLike) -> tuple[float | None, Interval | None]:
    """Kappa and its 95% interval, from counts with one reader's answers as rows and the other's as columns.

    Kappa is None where chance alone would give full agreement. The interval is None where the sample shows no
    variance, since one of no width would claim certainty.
    """
    counts = np.asarray(table, dtype=float)
    shares = counts / counts.sum()
    rows, columns = shares.sum(axis=1), shares.sum(axis=0)
    if (chance := rows @ columns) == 1:
        return None, None
    kappa = float(np.clip((shares.trace() - chance) / (1 - chance), -1, 1).round(12)) + 0.0
    # The delta method: how much a case in each cell moves kappa.
    influence = (np.eye(len(rows)) - (1 - kappa) * np.add.outer(columns, rows)) / (1 - chance)
    spread = float(np.sqrt((shares * (influence - (shares * influence).sum()) ** 2).sum() / counts.sum()))
    return kappa, (max(kappa - Z95 * spread, -1.0), min(kappa + Z95 * spread, 1.0)) if spread > 1e-9 else None
