"""What may be told of where a set came from and how it was made. Its provenance also names files and cases."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..core.cases import Exam
from ..files.provenance import Provenance
from ..files.review_record import ReviewRecord, review_record
from ..files.terms import Terms, strictest_terms
from ..loading.local_set import LocalSet


@dataclass(frozen=True)
class Origin:
    source: str
    terms: Terms
    stated: Provenance | None  # only its source, its terms and what the texts came from
    texts_from: str
    options: dict[str, object]  # those that made the set, and those that it is packed with
    generated_with: str | None  # the version of cxr-align
    is_edited: bool  # since we last wrote it
    llm_model: str | None
    reviews: list[ReviewRecord | None]  # None for one whose figures can't be read


def origin_of(local: LocalSet, exams: Sequence[Exam]) -> Origin:
    found = local.provenance
    made = found or Provenance()
    version, model = str(made.generated_with or made.package_version), made.options.get("llm_model")
    return Origin(
        source=", ".join(dict.fromkeys(exam.source for exam in exams)),
        terms=strictest_terms(found, exams),
        stated=found and Provenance(source=found.source, terms=found.terms, texts_from=found.texts_from),
        texts_from=made.texts_from,
        options=_options(made, local),
        generated_with=version if re.fullmatch(r"\d+\.\d[\w.+]*", version) else None,
        is_edited=bool(made.outputs) and not made.is_unedited(local.file),
        llm_model=_model_name(str(model)) if model else None,
        reviews=[review_record(entry) for entry in made.reviews],
    )


def _options(made: Provenance, local: LocalSet) -> dict[str, object]:
    """Only words and numbers, since any other value may be a path."""
    options, release = local.options, local.catalog.release
    shares = release.shares if release else options.resplit
    names = ("seed", "templates", "split") if made.texts_from == "labels" else ("seed", "labeler", "templates", "split")
    words = {name: value for name in names if re.fullmatch(r"-?\w+", str(value := made.options.get(name, "")))}
    others = {
        "lexicon": made.options.get("lexicon") and "file",
        "generated_splits": re.fullmatch(r"[\d./ ]+", splits := str(made.options.get("resplit"))) and splits,
        "reviews": len(made.reviews),
        "resplit": shares and "/".join(f"{100 * share:g}" for share in shares),
        "image_size": "x".join(map(str, size)) if isinstance(size := options.image_size, tuple) else size,
        "release": release and release.label,
        "missing_images": options.missing_images == "skip" and "skip",
    }
    return {**words, **{name: value for name, value in others.items() if value}}


def _model_name(name: str) -> str:
    """A local server may call its model by a path, whose folders are not for others to see."""
    return name if re.fullmatch(r"\w[\w.-]*/[\w.:-]+", name) else re.split(r"[/\\]", name.rstrip("/\\"))[-1]
