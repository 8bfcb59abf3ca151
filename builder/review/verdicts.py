"""The file of verdicts that the page saves, and the digests that tie it to one set's texts."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec.structs import astuple, replace

from ..core.cases import Case
from ..core.errors import CxrAlignError, count, quoted, some
from ..files.reading import digest, read_text
from ..files.stored import converted, parse_json

FORMAT = "cxr-align-verdicts"
FORMAT_VERSION = 1
VerdictKind = Literal["accept", "mend", "reject"]
Reason = Literal["finding", "omission", "contradiction", "wording", "image", "source"]
# A fixed list, so that excluded.csv never holds report text.
REASONS: dict[Reason, str] = {
    "finding": "the report does not affirm the finding",
    "omission": "the omission is wrong",
    "contradiction": "a text contradicts itself",
    "wording": "the wording is broken",
    "image": "the image does not fit",
    "source": "untrue to the source",
}
_LARGEST_FILE = 50_000_000  # bytes
_SAVE_AGAIN = "Save the verdicts from the review page again."


class ThreeTexts(msgspec.Struct, frozen=True):
    report: str
    omitted: str
    negation: str

    @classmethod
    def of(cls, case: Case) -> "ThreeTexts":
        return cls(case.report, case.omitted, case.negation)

    def tidied(self) -> "ThreeTexts":
        return ThreeTexts(*(" ".join(text.split()) for text in astuple(self)))


class CaseVerdict(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    digest: str
    kind: VerdictKind | None = msgspec.field(name="verdict")  # None until reviewed
    reason: Reason | None = None  # of a rejection
    texts: ThreeTexts | None = None  # of a mend
    draft: ThreeTexts | None = None  # of an unfinished mend, which is never applied
    readers: tuple[VerdictKind, VerdictKind] | None = None  # where two readers judged the case
    readers_digest: str | None = None  # of their whole verdicts: a settlement holds only while those do


class VerdictsFile(msgspec.Struct, frozen=True, kw_only=True):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    set: str
    set_name: str | None = None  # for people: only the digest ties verdicts to a set
    seed: int
    population: dict[str, int]  # the cases that could be drawn, by finding
    only_llm: bool = False  # those were the cases in which a language model had a part
    cases: list[CaseVerdict]  # the whole sample, in the page's order

    @property
    def has_two_readers(self) -> bool:
        return any(verdict.readers for verdict in self.cases)

    @property
    def disputed(self) -> list[str]:
        """The ids of the cases on which two readers differ, and which nobody has settled."""
        return [verdict.id for verdict in self.cases if verdict.readers and not verdict.kind]


def stratum(case: Case) -> str:
    return case.finding or "unknown"


def case_digest(case: Case) -> str:
    """Of what a reviewer judges. The file's layout, and fields such as `split`, may change."""
    return digest(json.dumps([case.id, case.chosen, case.report, case.omitted, case.negation]).encode())


def set_digest(cases: Iterable[Case]) -> str:
    return digest("".join(sorted(map(case_digest, cases))).encode())


def read_verdicts(path: Path, cases: Mapping[str, Case]) -> VerdictsFile:
    """The verdicts in `path`, which must have been made for exactly these cases."""
    verdicts = _parse(path)
    if repeated := [case_id for case_id, times in Counter(each.id for each in verdicts.cases).items() if times > 1]:
        raise CxrAlignError(f"{path} has more than one verdict for {some(repeated)}. {_SAVE_AGAIN}")
    _require_made_for(path, verdicts, cases)
    if not any(verdict.kind or verdict.readers for verdict in verdicts.cases):
        raise CxrAlignError(f"{path} holds no verdict yet. Review some cases on the page, and save again.")
    return replace(verdicts, cases=[_normalised(path, verdict, cases[verdict.id]) for verdict in verdicts.cases])


def _parse(path: Path) -> VerdictsFile:
    if path.suffix.lower() in (".html", ".htm"):
        raise CxrAlignError(f"{path} is a page. Open it, press S, and name the file of verdicts that it saves.")
    if path.is_file() and path.stat().st_size > _LARGEST_FILE:
        raise CxrAlignError(f"{path} is over {_LARGEST_FILE // 10**6} MB, too large for verdicts. {_SAVE_AGAIN}")
    stored = parse_json(read_text(path), dict[str, Any], path, _SAVE_AGAIN)
    if stored.get("format") != FORMAT:
        raise CxrAlignError(f"{path} is not a file of verdicts. Name the one that the review page saves.")
    if stored.get("format_version") != FORMAT_VERSION:
        raise CxrAlignError(f"{path} is not in version {FORMAT_VERSION} of the verdicts' format. Upgrade cxr-align.")
    return converted(stored, VerdictsFile, path, _SAVE_AGAIN)


def _normalised(path: Path, verdict: CaseVerdict, case: Case) -> CaseVerdict:
    """Only a mend has texts, and one that changes nothing accepts."""
    if verdict.kind != "mend":
        return replace(verdict, texts=None)
    texts = verdict.texts and verdict.texts.tidied()
    if not (texts and texts.report and texts.negation):
        raise CxrAlignError(
            f"{path}, case {quoted(case.id)}: a mend needs `texts`, and only omitted may be empty. "
            "Mend it again on the review page."
        )
    is_idle = texts == ThreeTexts.of(case).tidied()
    return replace(verdict, kind="accept", texts=None) if is_idle else replace(verdict, texts=texts)


def _require_made_for(path: Path, verdicts: VerdictsFile, cases: Mapping[str, Case]) -> None:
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
        if not drawn[name] <= verdicts.population.get(name, 0) <= in_set[name]:
            raise CxrAlignError(f"{path}: `population` does not fit the set for {quoted(name)}. {_SAVE_AGAIN}")
