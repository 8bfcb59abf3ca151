"""A set's terms of use: who may be given it, and what it cites. terms.toml lists the sources that we know."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from ..core.cases import DICOM_ID, Exam
from ..core.errors import CxrAlignError
from .packaged import packaged_toml
from .reading import read_text
from .sets import PROVENANCE_FILE

UNKNOWN = "unknown"

_MIMIC_STUDY = re.compile(r"(?<![^/_-])s5\d{7}(?![^/_.-])")
_MIMIC_NUMBERS = re.compile(r"p?1\d{7} s?5\d{7}")
# By keyword, so that the terms of a set still count after their wording has changed.
_RESTRICTING = re.compile(r"-ND\b|\brestrict|forbid|confidential|not (be )?(share|redistribute)", re.IGNORECASE)


@dataclass(frozen=True)
class Terms:
    text: str
    license: str = "other"  # the Hub's id
    license_name: str = "see-terms-of-use"  # what the Hub calls a licence that it doesn't list
    license_link: str | None = None
    is_credentialed: bool = False
    is_restricted: bool = True  # they forbid passing the data on; false too where they are unknown
    citation: str = ""  # BibTeX
    names: str | None = None  # a pattern that finds the source in a set's source names and stated terms
    images: str | None = None  # one that finds it in any id or image path
    public_ids: str | None = None  # one that all its ids match, if anyone can get the source

    @property
    def is_public(self) -> bool:
        """Anyone can get the source, ids included."""
        return self.public_ids is not None

    @property
    def is_open(self) -> bool:
        """We know that anyone may pass it on."""
        return self.is_public and not self.is_restricted


@cache
def known_terms() -> dict[str, Terms]:
    """By the source's name. A source's module states `known_terms()[name].text` in the sets that it makes."""
    return {name: Terms(**fields) for name, fields in packaged_toml("files/terms.toml").items()}


def terms_of(file: Path, exams: Sequence[Exam]) -> Terms:
    """The strictest reading of the provenance beside the set's JSON, and of the sources and ids of `exams`."""
    source, stated = _stated(file.with_name(PROVENANCE_FILE))
    sources = list(dict.fromkeys(exam.source for exam in exams))
    names = f"{' '.join(sources)} {source} {stated}".lower()
    if any(map(_looks_like_mimic, exams)) or "mimic" in names:
        names += " mimic physionet"
    found = [terms for terms in known_terms().values() if _is_from(terms, names, exams)]
    citation = "".join(terms.citation for terms in found)
    own = Terms(stated, UNKNOWN if stated == UNKNOWN else "other", is_restricted=bool(_RESTRICTING.search(stated)))
    if not found:
        return own
    terms = found[0]
    if terms.is_credentialed and re.search(str(known_terms()["physionet"].names), stated.lower()):
        terms = replace(terms, text=stated)
    # `generate --source` can give a public source's name to any table, whose ids may be private.
    is_genuine = len(sources) == 1 and (stated == terms.text if source else terms.is_restricted)
    if not (is_genuine and all(re.fullmatch(terms.public_ids or "", exam.id) for exam in exams)):
        terms = replace(terms, public_ids=None) if terms.is_restricted else own
    return replace(terms, citation=citation)


def _is_from(terms: Terms, names: str, exams: Sequence[Exam]) -> bool:
    if terms.names and re.search(terms.names, names):
        return True
    return bool(terms.images and re.search(terms.images, "/".join(f"{e.id}/{e.image or ''}" for e in exams)))


def _looks_like_mimic(exam: Exam) -> bool:
    names, numbers = f"{exam.id}/{exam.image or ''}", f"{exam.patient_id} {exam.study_id or exam.id}"
    return bool(DICOM_ID.search(names) or _MIMIC_STUDY.search(names) or _MIMIC_NUMBERS.fullmatch(numbers))


def _stated(path: Path) -> tuple[str, str]:
    """The source and its terms."""
    if not path.exists():  # as with the published file
        return "", UNKNOWN
    text = read_text(path)
    try:
        provenance = json.loads(text)
        return str(provenance.get("source")), str(provenance.get("terms") or UNKNOWN)
    except (ValueError, RecursionError, AttributeError):
        raise CxrAlignError(f"{path} is damaged, so the data's terms of use can't be read. Restore it.") from None
