"""`review`: draw a sample of a set, and write the page on which to judge it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..core.cases import Case
from ..core.errors import CxrAlignError, whole_number
from ..core.seeded import shuffled
from ..files.cases_json import read_cases
from ..files.paths import PathLike
from ..loading.local_set import LocalSet
from ..loading.options import parse_options
from ..sources import Reports
from ..text.contrasts import too_few_advice
from .rendering import page_path, write_page
from .verdicts import CaseVerdict, VerdictsFile, case_digest, set_digest, stratum

_MOST_CASES = 2_000  # a browser holds all their images at once


@dataclass(frozen=True)
class Review:
    """The page that `review` wrote."""

    page: Path
    drawn_from: int
    ids: list[str]  # in the page's order
    findings: dict[str, int]  # sampled cases by finding
    without_image: int
    advice: str | None = None  # if the set is too small for a verdict, and so may not be worth the review


def review(
    data_dir: PathLike,
    image_dir: PathLike | None = None,
    *,
    out: PathLike = "review.html",
    size: int = 500,
    seed: int = 0,
    reports: Reports | None = None,
    only_llm: bool = False,
    missing_images: str = "error",
    resplit: str | None = None,
    release: str | None = None,
) -> Review:
    """Write the page `out`, on which to review `size` cases.

    With `reports`, which must be what `generate` was given, each case has its source report beside it.
    `only_llm` draws only from the cases in which a language model had a part.
    The other arguments are those of `load_dataset`.
    """
    size, seed = whole_number("size", size, least=1), whole_number("seed", seed)
    page = page_path(out)
    options = parse_options(
        data_dir=data_dir, image_dir=image_dir, missing_images=missing_images, resplit=resplit, release=release
    )
    local = LocalSet(options.required_data_dir, options)
    file, loaded = local.file, (entry for split in local.cases.values() for entry in split)
    entries = {entry.case.id: entry for entry in loaded if not only_llm or entry.case.reader == "llm"}
    if not entries:
        raise CxrAlignError(f"A language model had a part in none of the cases of {file}. Leave out --only-llm.")
    if min(size, len(entries)) > _MOST_CASES:
        raise CxrAlignError(f"A page holds at most {_MOST_CASES:,} cases, not {size:,}. Give a smaller size.")
    ids = draw((entry.case for entry in entries.values()), size, seed)
    sample = [entries[case_id] for case_id in ids]
    whole_set = read_cases(file)
    blank = VerdictsFile(
        set=set_digest(whole_set),
        seed=seed,
        population=dict(sorted(Counter(stratum(entry.case) for entry in entries.values()).items())),
        only_llm=bool(only_llm),
        cases=[CaseVerdict(entry.case.id, case_digest(entry.case), None) for entry in sample],
    )
    advice = too_few_advice(local.usable_by_verdict())
    write_page(page, file, whole_set, blank, sample, reports)
    findings = dict(Counter(stratum(entry.case) for entry in sample).most_common())
    return Review(page, len(entries), ids, findings, sum(entry.image is None for entry in sample), advice)


def draw(cases: Iterable[Case], size: int, seed: int) -> list[str]:
    """The ids to review, in order: one of each finding, then the findings in proportion.

    Every start of the order is itself such a sample, so a reviewer may stop early, and a larger size only adds cases.
    """
    strata: dict[str, list[str]] = {}
    for case in cases:
        strata.setdefault(stratum(case), []).append(case.id)
    turns = [
        (rank > 0, (rank + 0.5) / len(ids), name, case_id)
        for name, ids in strata.items()
        for rank, case_id in enumerate(shuffled(ids, seed, "review"))
    ]
    return [case_id for *_, case_id in sorted(turns)[:size]]
