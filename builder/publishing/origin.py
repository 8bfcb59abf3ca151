"""What may be told of where a set came from and how it was made. Its provenance also names files and cases."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.cases import Exam
from ..files.provenance import Provenance, read_provenance
from ..files.review_record import ReviewRecord, review_record
from ..files.terms import Terms, strictest_terms

_OPTIONS = ("seed", "labeler", "templates", "split")


@dataclass(frozen=True)
class Origin:
    source: str
    terms: Terms
    stated: Provenance | None  # only its source, its terms and what the texts came from
    texts_from: str
    options: dict[str, str | int]  # those that made the set
    generated_with: str | None  # the version of cxr-align
    is_edited: bool  # since we last wrote it
    llm_model: str | None
    reviews: list[ReviewRecord | None]  # None for one whose figures can't be read


def origin_of(file: Path, exams: Sequence[Exam]) -> Origin:
    found = read_provenance(file.parent)
    made, source = found or Provenance(), ", ".join(dict.fromkeys(exam.source for exam in exams))
    options = {name: value for name in _OPTIONS if re.fullmatch(r"-?\w+", str(value := made.options.get(name, "")))}
    if made.texts_from == "labels":
        options.pop("labeler", None)  # none was used
    options |= {"lexicon": "file"} if made.options.get("lexicon") else {}
    # Not as `resplit`, which stands for the splits of the export or release itself.
    if re.fullmatch(r"[\d./ ]+", str(made.options.get("resplit"))):
        options["generated_splits"] = made.options["resplit"]
    version, model = str(made.generated_with or made.package_version), made.options.get("llm_model")
    return Origin(
        source=source,
        terms=strictest_terms(found, exams),
        stated=found and Provenance(source=found.source, terms=found.terms, texts_from=found.texts_from),
        texts_from=made.texts_from,
        options=options | ({"reviews": len(made.reviews)} if made.reviews else {}),
        generated_with=version if re.fullmatch(r"\d+\.\d[\w.+]*", version) else None,
        is_edited=bool(made.outputs) and not made.is_unedited(file),
        llm_model=_model_name(str(model)) if model else None,
        reviews=[review_record(entry) for entry in made.reviews],
    )


def _model_name(name: str) -> str:
    """A local server may call its model by a path, whose folders are not for others to see."""
    return name if re.fullmatch(r"\w[\w.-]*/[\w.:-]+", name) else re.split(r"[/\\]", name.rstrip("/\\"))[-1]
