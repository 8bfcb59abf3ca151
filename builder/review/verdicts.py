"""The file of verdicts that the page saves, and the digests that tie it to one set's texts."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..core.cases import Case
from ..core.errors import CxrAlignError, count, quoted, some
from ..files.reading import digest, read_text
from ..files.tables import cell_text
from .sample import stratum

FORMAT = "cxr-align-verdicts"
FORMAT_VERSION = 1
TEXTS = ("report", "omitted", "negation")
# A fixed list, so that excluded.csv never holds report text. The keys are stored in verdicts.
REASONS = {
    "finding": "the report does not affirm the finding",
    "omission": "the omission is wrong",
    "contradiction": "a text contradicts itself",
    "wording": "the wording is broken",
    "image": "the image does not fit",
}
_LARGEST_FILE = 50_000_000  # bytes
_SAVE_AGAIN = "Save the verdicts from the review page again."


@dataclass(frozen=True)
class Verdict:
    id: str
    digest: str
    kind: str | None  # accept, mend or reject; None until reviewed
    reason: str | None  # of a rejection: a key of REASONS
    texts: dict[str, str]  # of a mend: all of TEXTS
    has_draft: bool


@dataclass(frozen=True)
class Verdicts:
    set: str
    seed: int
    population: dict[str, int]  # the cases that could be drawn, by finding
    cases: list[Verdict]  # the whole sample, in the page's order


def case_digest(case: Case) -> str:
    """Of what a reviewer judges. The file's layout, and fields such as `split`, may change."""
    return digest(json.dumps([case.id, case.chosen, case.report, case.omitted, case.negation]).encode())


def set_digest(cases: Iterable[Case]) -> str:
    return digest("".join(sorted(map(case_digest, cases))).encode())


def blank_verdicts(cases: Iterable[Case], drawn_from: Iterable[Case], seed: int) -> dict[str, object]:
    """All of the file but `cases`, which the page adds."""
    population = dict(sorted(Counter(map(stratum, drawn_from)).items()))
    origin = {"set": set_digest(cases), "seed": seed, "population": population}
    return {"format": FORMAT, "format_version": FORMAT_VERSION, **origin}


def read_verdicts(path: Path, cases: Sequence[Case]) -> Verdicts:
    """The verdicts in `path`, which must have been made for exactly these cases."""
    top = _parse(path)
    match top:
        case {"set": str(made_for), "seed": int(seed), "population": dict(population), "cases": list(entries)}:
            sample = [_verdict(path, number, entry) for number, entry in enumerate(entries, 1)]
        case _:
            raise CxrAlignError(f"{path} lacks a sound `set`, `seed`, `population` or `cases`. {_SAVE_AGAIN}")
    if repeated := [case_id for case_id, times in Counter(verdict.id for verdict in sample).items() if times > 1]:
        raise CxrAlignError(f"{path} has more than one verdict for {some(repeated)}. {_SAVE_AGAIN}")
    verdicts = Verdicts(made_for, seed, population, sample)
    _require_made_for(path, verdicts, {case.id: case for case in cases})
    return verdicts


def _parse(path: Path) -> dict[str, object]:
    if path.suffix.lower() in (".html", ".htm"):
        raise CxrAlignError(f"{path} is a page. Open it, press S, and name the file of verdicts that it saves.")
    if path.is_file() and path.stat().st_size > _LARGEST_FILE:
        raise CxrAlignError(f"{path} is over {_LARGEST_FILE // 10**6} MB, too large for verdicts. {_SAVE_AGAIN}")
    text = read_text(path)
    try:
        top = json.loads(text)
    except json.JSONDecodeError as error:
        raise CxrAlignError(f"{path} is cut off or not valid JSON at line {error.lineno}. {_SAVE_AGAIN}") from None
    except (RecursionError, ValueError):
        top = None
    if not isinstance(top, dict) or top.get("format") != FORMAT:
        raise CxrAlignError(f"{path} is not a file of verdicts. Name the one that the review page saves.")
    if top.get("format_version") != FORMAT_VERSION:
        raise CxrAlignError(f"{path} is not in version {FORMAT_VERSION} of the verdicts' format. Upgrade cxr-align.")
    return top


def _verdict(path: Path, number: int, entry: object) -> Verdict:
    match entry:
        case {"id": str(case_id), "digest": str(made_for), "verdict": kind, **rest}:
            where = f"{path}, case {quoted(case_id)}"
        case _:
            raise CxrAlignError(f"{path}: entry {number} of `cases` lacks `id`, `digest` or `verdict`. {_SAVE_AGAIN}")
    if kind not in ("accept", "mend", "reject", None):
        raise CxrAlignError(f'{where}: the verdict is not "accept", "mend", "reject" or null. {_SAVE_AGAIN}')
    if (reason := rest.get("reason")) not in (*REASONS, None):
        raise CxrAlignError(f"{where}: the reason is none of {', '.join(REASONS)}. {_SAVE_AGAIN}")
    texts = _texts(where, rest.get("texts")) if kind == "mend" else {}
    return Verdict(case_id, made_for, kind, reason, texts, has_draft=bool(rest.get("draft")))


def _texts(where: str, given: object) -> dict[str, str]:
    if isinstance(given, dict) and all(isinstance(given.get(name), str) for name in TEXTS):
        with suppress(UnicodeError):
            if cell_text(given["report"]) and cell_text(given["negation"]):
                return {name: cell_text(given[name]) for name in TEXTS}
    raise CxrAlignError(
        f"{where}: a mend needs `texts` with {', '.join(TEXTS)} as plain text, and only omitted may be empty. "
        "Mend it again on the review page."
    )


def _require_made_for(path: Path, verdicts: Verdicts, cases: Mapping[str, Case]) -> None:
    sample = verdicts.cases
    differing = [v.id for v in sample if v.id not in cases or v.digest != case_digest(cases[v.id])]
    if differing or verdicts.set != set_digest(cases.values()):
        which = (
            f"{len(differing):,} of its {count(len(sample), 'case')} changed or went ({some(differing)})"
            if differing
            else "cases outside the sample changed, came or went"
        )
        raise CxrAlignError(
            f"{path} was made for another set, or for texts that have changed since: {which}. "
            "Name the set that the page was made from, or review this one afresh."
        )
    in_set = Counter(map(stratum, cases.values()))
    drawn = Counter(stratum(cases[verdict.id]) for verdict in sample)
    for name in {*drawn, *verdicts.population}:
        size = verdicts.population.get(name)
        if not isinstance(size, int) or not drawn[name] <= size <= in_set[name]:
            raise CxrAlignError(f"{path}: `population` does not fit the set for {quoted(name)}. {_SAVE_AGAIN}")
