"""Where a set came from, and so who may see it."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.cases import DICOM_ID, Case
from ..core.errors import CxrAlignError
from ..files.reading import read_text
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
    options: dict[str, str | int]  # those that made the set
    is_credentialed: bool
    is_restricted: bool  # the terms forbid passing the data on; false too where they are unknown
    is_public: bool  # anyone can get the source, ids included


def origin_of(file: Path, cases: Sequence[Case]) -> Origin:
    """The strictest reading of what the provenance, the top keys and the ids say."""
    provenance = _provenance(file.with_name(PROVENANCE_FILE))
    sources = list(dict.fromkeys(case.source for case in cases))
    source, terms = ", ".join(sources), str(provenance.get("terms") or UNKNOWN)
    names = f"{source} {provenance.get('source')}".lower()
    recorded = provenance.get("options", {})
    options = {name: value for name in _OPTIONS if re.fullmatch(r"-?\w+", str(value := recorded.get(name, "")))}
    options |= {"reviews": len(reviews)} if (reviews := provenance.get("reviews")) else {}

    if "mimic" in names or _CREDENTIALED.search(terms) or any(map(_looks_like_mimic, cases)):
        terms = terms if _CREDENTIALED.search(terms) else mimic.TERMS
        return Origin(source, terms, "other", options, is_credentialed=True, is_restricted=True, is_public=False)
    if re.search(r"\bopen-?i\b", f"{names} {terms.lower()}") or any(_OPENI_IMAGE.search(c.image or "") for c in cases):
        # `generate --source openi` can give that name to any table, whose ids may be private.
        is_public = len(sources) == 1 and ("open-i" in terms.lower() if provenance else source.lower() == "openi")
        return Origin(source, openi.TERMS, "cc-by-nc-nd-4.0", options, False, is_restricted=True, is_public=is_public)
    is_demo = sources == ["demo"] and terms.startswith("Apache-2.0")
    is_restricted = _RESTRICTED.search(terms) is not None
    license = "apache-2.0" if is_demo else UNKNOWN if terms == UNKNOWN else "other"
    return Origin(source, terms, license, options, False, is_restricted=is_restricted, is_public=is_demo)


def has_random_id(case: Case) -> bool:
    """Whether its id is too long and random to be found by trying them all."""
    return DICOM_ID.fullmatch(case.id) is not None


def _looks_like_mimic(case: Case) -> bool:
    names = f"{case.id}/{case.image or ''}"
    numbers = f"{case.patient_id} {case.study_id or case.id}"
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
