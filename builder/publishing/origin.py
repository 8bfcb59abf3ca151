"""Where a set came from and how it was made, and so who may see it and what it cites."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..core import citation
from ..core.cases import DICOM_ID, Case, Exam
from ..core.errors import CxrAlignError
from ..files.reading import file_digests, read_text
from ..files.review_record import ReviewRecord, review_records
from ..files.sets import PROVENANCE_FILE
from ..sources import mimic, openi

UNKNOWN = "unknown"

_MIMIC_STUDY = re.compile(r"(?<![^/_-])s5\d{7}(?![^/_.-])")
_OPENI_IMAGE = re.compile(r"(?<![^/])(CXR)?\d+_(\d+_)?IM-\d{4}-\d{4}")
# By keyword, so that the terms of a set still count after their wording has changed.
_CREDENTIALED = re.compile(r"physionet|credentialed", re.IGNORECASE)
_RESTRICTED = re.compile(r"-ND\b|\brestrict|forbid|confidential|not (be )?(share|redistribute)", re.IGNORECASE)
# The only options that are repeated: provenance.json also names files and cases.
_OPTIONS = ("seed", "labeler", "templates", "split")


@dataclass(frozen=True)
class Origin:
    source: str
    terms: str
    license: str  # the Hub's id for the terms
    is_credentialed: bool
    is_restricted: bool  # the terms forbid passing the data on; false too where they are unknown
    is_public: bool  # anyone can get the source, ids included
    citation: str  # BibTeX for the sources that we know
    options: dict[str, str | int]  # those that made the set
    generated_with: str | None  # the version of cxr-align
    is_edited: bool  # since we last wrote it
    has_failed_mends: bool  # a review kept mends that failed the audit
    llm_model: str | None
    reviews: list[ReviewRecord | None]  # None for one whose figures can't be read


class _Terms(NamedTuple):
    terms: str
    license: str
    is_credentialed: bool = False
    is_restricted: bool = True
    is_public: bool = False


def origin_of(file: Path, exams: Sequence[Exam]) -> Origin:
    """The strictest reading of what the provenance, the top keys and the ids say."""
    provenance = _provenance(file.with_name(PROVENANCE_FILE))
    sources, stated = list(dict.fromkeys(exam.source for exam in exams)), str(provenance.get("terms") or UNKNOWN)
    names = f"{' '.join(sources)} {provenance.get('source')} {stated}".lower()
    is_mimic = "mimic" in names or any(map(_looks_like_mimic, exams))
    is_openi = bool(re.search(r"\bopen-?i\b", names)) or any(_OPENI_IMAGE.search(exam.image or "") for exam in exams)
    if is_mimic or _CREDENTIALED.search(stated):
        terms = _Terms(stated if _CREDENTIALED.search(stated) else mimic.TERMS, "other", is_credentialed=True)
    elif is_openi:
        # `generate --source openi` can give that name to any table, whose ids may be private.
        is_public = len(sources) == 1 and ("open-i" in stated.lower() if provenance else sources[0].lower() == "openi")
        terms = _Terms(openi.TERMS, "cc-by-nc-nd-4.0", is_public=is_public)
    else:
        is_demo = sources == ["demo"] and stated.startswith("Apache-2.0")
        license = "apache-2.0" if is_demo else UNKNOWN if stated == UNKNOWN else "other"
        terms = _Terms(stated, license, is_restricted=bool(_RESTRICTED.search(stated)), is_public=is_demo)
    cited = {citation.MIMIC: is_mimic, citation.PHYSIONET: is_mimic or "physionet" in names, citation.OPENI: is_openi}
    bibtex = "".join(work for work, is_used in cited.items() if is_used)
    return Origin(", ".join(sources), *terms, citation=bibtex, **_making(provenance, file))


def has_random_id(case: Case) -> bool:
    """Whether its id is too long and random to be found by trying them all."""
    return DICOM_ID.fullmatch(case.id) is not None


def _making(provenance: Mapping[str, Any], file: Path) -> dict[str, Any]:
    recorded, reviews, outputs = provenance.get("options", {}), provenance.get("reviews", []), provenance.get("outputs")
    options = {name: value for name in _OPTIONS if re.fullmatch(r"-?\w+", str(value := recorded.get(name, "")))}
    version = str(provenance.get("generated_with", provenance.get("package_version")))
    options |= {"lexicon": "file"} if recorded.get("lexicon") else {}
    # Not as `resplit`, which stands for the splits of the export or release itself.
    if re.fullmatch(r"[\d./ ]+", str(recorded.get("resplit"))):
        options["generated_splits"] = recorded["resplit"]
    return {
        "options": options | ({"reviews": len(reviews)} if reviews else {}),
        "generated_with": version if re.fullmatch(r"\d+\.\d[\w.+]*", version) else None,
        "is_edited": isinstance(outputs, dict) and file_digests(file)[file.name] not in outputs.values(),
        "has_failed_mends": any(map(_kept_failed_mends, reviews)),
        "llm_model": _model_name(str(recorded["llm_model"])) if recorded.get("llm_model") else None,
        "reviews": [_review(entry, file) for entry in reviews],
    }


def _kept_failed_mends(review: object) -> bool:
    return isinstance(review, dict) and review.get("failed_mends") == "keep" and bool(review.get("failed_audit"))


def _model_name(name: str) -> str:
    """A local server may call its model by a path, whose folders are not for others to see."""
    return name if re.fullmatch(r"\w[\w.-]*/[\w.:-]+", name) else re.split(r"[/\\]", name.rstrip("/\\"))[-1]


def _review(entry: object, file: Path) -> ReviewRecord | None:
    try:
        return review_records({"reviews": [entry]}, file)[0]
    except CxrAlignError:
        return None


def _looks_like_mimic(exam: Exam) -> bool:
    names = f"{exam.id}/{exam.image or ''}"
    numbers = f"{exam.patient_id} {exam.study_id or exam.id}"
    return bool(DICOM_ID.search(names) or _MIMIC_STUDY.search(names) or re.fullmatch(r"p?1\d{7} s?5\d{7}", numbers))


def _provenance(path: Path) -> dict[str, Any]:
    if not path.exists():  # as with the published file
        return {}
    text = read_text(path)
    try:
        provenance = json.loads(text)
        if isinstance(provenance.get("options", {}), dict) and isinstance(provenance.get("reviews", []), list):
            return dict(provenance)
    except (ValueError, RecursionError, AttributeError):
        pass
    raise CxrAlignError(f"{path} is damaged, so the data's terms of use can't be read. Restore it.")
