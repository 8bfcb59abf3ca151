"""A set's terms of use: who may be given it, and what it cites. terms.toml lists the sources that we know."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from ..core.cases import DICOM_ID, Exam
from .packaged import PACKAGE, packaged_toml
from .provenance import Provenance

UNKNOWN = "unknown"
BENCHMARK_CITATION = (PACKAGE / "files/benchmark.bib").read_text(encoding="utf-8")

_MIMIC_STUDY = re.compile(r"(?<![^/_-])s5\d{7}(?![^/_.-])")
_MIMIC_IDS = re.compile(r"^p?1\d{7} s?5\d{7}$", re.MULTILINE)  # of a patient and a study
# By keyword, so that the terms of a set still count after their wording has changed.
_RESTRICTING = re.compile(
    r"-ND\b|\brestrict|forbid|prohibit|confidential|proprietary|\binternal\b|rights reserved|use agreement"
    r"|\b(no|not|never|cannot|\w+n't) (for |to )?(be )?(shar|(re-?)?distribut|publish|upload)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Terms:
    text: str
    license: str = "other"  # the Hub's id
    license_name: str = "see-terms-of-use"  # what the Hub calls a licence that it doesn't list
    license_link: str | None = None
    is_credentialed: bool = False
    is_restricted: bool = True  # they forbid passing the data on; false too where they are unknown
    citation: str = ""  # BibTeX
    names: str = ""  # a pattern that finds the source in a set's source names and stated terms
    images: str = ""  # one that finds it in any id or image path
    public_ids: str | None = None  # one that all its ids match, if anyone can get the source

    def is_named_in(self, text: str) -> bool:
        return bool(self.names and re.search(self.names, text, re.IGNORECASE))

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


def strictest_terms(provenance: Provenance | None, exams: Sequence[Exam]) -> Terms:
    """By all that the provenance states, and all that the sources and ids of `exams` suggest."""
    source, stated = (provenance.source, provenance.terms or UNKNOWN) if provenance else ("", UNKNOWN)
    sources = list(dict.fromkeys(exam.source for exam in exams))
    names, paths = f"{' '.join(sources)} {source} {stated}", "/".join(f"{e.id}/{e.image or ''}" for e in exams)
    numbers = "\n".join(f"{exam.patient_id} {exam.study_id or exam.id}" for exam in exams)
    if "mimic" in names.lower() or DICOM_ID.search(paths) or _MIMIC_STUDY.search(paths) or _MIMIC_IDS.search(numbers):
        names += " mimic physionet"
    found = [t for t in known_terms().values() if t.is_named_in(names) or (t.images and re.search(t.images, paths))]
    own = Terms(stated, UNKNOWN if stated == UNKNOWN else "other", is_restricted=bool(_RESTRICTING.search(stated)))
    terms = found[0] if found else own
    if terms.is_credentialed and known_terms()["physionet"].is_named_in(stated):
        terms = replace(terms, text=stated)
    # `generate --source` can give a public source's name to any table, whose ids may be private.
    is_stated = terms.is_named_in(stated) if provenance else terms.is_restricted and terms.is_named_in(names)
    is_whole = len(sources) == 1 and all(re.fullmatch(terms.public_ids or "", exam.id) for exam in exams)
    if not (is_stated and is_whole and terms.is_restricted >= own.is_restricted):
        terms = replace(terms, public_ids=None) if terms.is_restricted else own
    return replace(terms, citation="".join(each.citation for each in found))
