"""The file of verdicts that the page saves, and the digests that tie it to one set's texts."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..core.cases import Case
from ..core.errors import CxrAlignError, count, quoted, some
from ..files.cases_json import FILE_NAME
from ..files.reading import digest, read_text
from ..files.tables import cell_text
from .sample import stratum

FORMAT = "cxr-align-verdicts"
FORMAT_VERSION = 1
TEXTS = ("report", "omitted", "negation")
KINDS = ("accept", "mend", "reject")
# A fixed list, so that excluded.csv never holds report text. The keys are stored in verdicts.
REASONS = {
    "finding": "the report does not affirm the finding",
    "omission": "the omission is wrong",
    "contradiction": "a text contradicts itself",
    "wording": "the wording is broken",
    "image": "the image does not fit",
    "source": "untrue to the source",
}
_LARGEST_FILE = 50_000_000  # bytes
_SAVE_AGAIN = "Save the verdicts from the review page again."


@dataclass(frozen=True)
class Verdict:
    id: str
    digest: str
    kind: str | None = None  # one of KINDS; None until reviewed
    reason: str | None = None  # of a rejection: a key of REASONS
    texts: dict[str, str] = field(default_factory=dict)  # of a mend: all of TEXTS
    has_draft: bool = False
    readers: tuple[str, str] | None = None  # where two readers judged the case, the kind of each one's verdict

    def stored(self) -> dict[str, object]:
        extras = {name: value for name in ("reason", "texts", "readers") if (value := getattr(self, name))}
        return {"id": self.id, "digest": self.digest, "verdict": self.kind, **extras}


@dataclass(frozen=True)
class Verdicts:
    set: str
    set_name: str | None  # for people: only the digest ties verdicts to a set
    seed: int
    population: dict[str, int]  # the cases that could be drawn, by finding
    only_llm: bool  # those were the cases in which a language model had a part
    cases: list[Verdict]  # the whole sample, in the page's order

    @property
    def has_two_readers(self) -> bool:
        return any(verdict.readers for verdict in self.cases)

    def stored(self) -> dict[str, object]:
        cases = [verdict.stored() for verdict in self.cases]
        return {"format": FORMAT, "format_version": FORMAT_VERSION, **vars(self), "cases": cases}


def case_digest(case: Case) -> str:
    """Of what a reviewer judges. The file's layout, and fields such as `split`, may change."""
    return digest(json.dumps([case.id, case.chosen, case.report, case.omitted, case.negation]).encode())


def set_digest(cases: Iterable[Case]) -> str:
    return digest("".join(sorted(map(case_digest, cases))).encode())


def set_name(file: Path) -> str:
    """What the user calls the set in `file`."""
    return file.parent.name if file.name.startswith(FILE_NAME) else file.stem


def read_verdicts(path: Path, cases: Mapping[str, Case]) -> Verdicts:
    """The verdicts in `path`, which must have been made for exactly these cases. A mend with no change accepts."""
    top = _parse(path)
    match top:
        case {"set": str(made_for), "seed": int(seed), "population": dict(population), "cases": list(entries)}:
            sample = [_verdict(path, number, entry) for number, entry in enumerate(entries, 1)]
        case _:
            raise CxrAlignError(f"{path} lacks a sound `set`, `seed`, `population` or `cases`. {_SAVE_AGAIN}")
    if repeated := [case_id for case_id, times in Counter(verdict.id for verdict in sample).items() if times > 1]:
        raise CxrAlignError(f"{path} has more than one verdict for {some(repeated)}. {_SAVE_AGAIN}")
    name = top.get("set_name")
    verdicts = Verdicts(
        made_for, name if isinstance(name, str) else None, seed, population, top.get("only_llm") is True, sample
    )
    _require_made_for(path, verdicts, cases)
    if not any(verdict.kind or verdict.readers for verdict in sample):
        raise CxrAlignError(f"{path} holds no verdict yet. Review some cases on the page, and save again.")
    return replace(verdicts, cases=[_as_meant(verdict, cases[verdict.id]) for verdict in sample])


def are_same(texts: Mapping[str, str], others: Mapping[str, str]) -> bool:
    return all(texts[name].split() == others[name].split() for name in TEXTS)


def texts_of(case: Case) -> dict[str, str]:
    return {name: getattr(case, name) for name in TEXTS}


def _as_meant(verdict: Verdict, case: Case) -> Verdict:
    is_idle = verdict.kind == "mend" and are_same(verdict.texts, texts_of(case))
    return replace(verdict, kind="accept", texts={}) if is_idle else verdict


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
    if kind not in (*KINDS, None):
        raise CxrAlignError(f'{where}: the verdict is not "accept", "mend", "reject" or null. {_SAVE_AGAIN}')
    if (reason := rest.get("reason")) not in (*REASONS, None):
        raise CxrAlignError(f"{where}: the reason is none of {', '.join(REASONS)}. {_SAVE_AGAIN}")
    texts = _texts(where, rest.get("texts")) if kind == "mend" else {}
    return Verdict(
        case_id, made_for, kind, reason, texts, bool(rest.get("draft")), _readers(where, rest.get("readers"))
    )


def _readers(where: str, given: object) -> tuple[str, str] | None:
    match given:
        case None:
            return None
        case [str(first), str(second)] if first in KINDS and second in KINDS:
            return first, second
    raise CxrAlignError(f"{where}: `readers` is not two verdicts. {_SAVE_AGAIN}")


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
        name = f", {quoted(verdicts.set_name)}" if verdicts.set_name else ""
        raise CxrAlignError(
            f"{path} was made for another set, or for texts that have changed since: {which}. "
            f"Name the set that the page was made from{name}, or review this one afresh."
        )
    in_set = Counter(map(stratum, cases.values()))
    drawn = Counter(stratum(cases[verdict.id]) for verdict in sample)
    for name in {*drawn, *verdicts.population}:
        size = verdicts.population.get(name)
        if not isinstance(size, int) or not drawn[name] <= size <= in_set[name]:
            raise CxrAlignError(f"{path}: `population` does not fit the set for {quoted(name)}. {_SAVE_AGAIN}")
