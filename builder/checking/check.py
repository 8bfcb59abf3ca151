"""`check`: count a set, audit every case and open every image."""

from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..core.cases import LabelledReport
from ..core.errors import CxrAlignError, count, quoted
from ..core.progress import bar
from ..files.paths import PathLike
from ..files.provenance import read_provenance
from ..generation.audit import Problem, audit
from ..loading.catalog import Catalog
from ..loading.grey_levels import is_flat
from ..loading.images import UNREADABLE, known_cause, opened
from ..loading.local_set import LocalSet
from ..loading.options import parse_options
from ..text.contrasts import too_few_advice
from ..text.lexicon import Lexicon, lexicon_named

_SIDE = 64  # pixels: enough to judge contrast, and a JPEG decodes quickest at a small size


@dataclass(frozen=True)
class Checked:
    """What `check` found. Each problem has the case's `id` and a `message`, and never any report text."""

    file: Path
    cases: int
    images: int | None  # readable ones; None when no image folder was named and none lie beside the file
    splits: dict[str, int]
    findings: dict[str, int]
    faults: list[Problem]
    warnings: list[Problem]
    advice: list[str]
    reports: int | None = None  # in reports.jsonl, if the set has one
    unread: list[Problem] = field(default_factory=list)  # cases in words that the audit can't read; not faults
    verdict_images: dict[str, int] = field(default_factory=dict)  # those that the verdict can use, by split


def check(
    data_dir: PathLike,
    image_dir: PathLike | None = None,
    *,
    missing_images: str = "error",
    resplit: str | None = None,
    release: str | None = None,
    lexicon: PathLike | None = None,
) -> Checked:
    """Check a set. The arguments are those of `load_dataset`; a missing image is a fault only under `"error"`.

    `lexicon` is a file of further phrases, as for `generate`. A case that can't be read in full is listed in `unread`.
    """
    known = lexicon_named(lexicon)
    options = parse_options(
        data_dir=data_dir, image_dir=image_dir, missing_images=missing_images, resplit=resplit, release=release
    )
    local = LocalSet(options.required_data_dir, options)
    catalog = local.catalog
    catalog.require_image_dir()
    cases = [case for case, _ in catalog.entries]
    problems = [problem for case in bar("Auditing", "cases", cases) for problem in audit(case, known)]
    advice = _on_reading(problems, catalog.file, known)
    splits: dict[str, int] = {}
    usable: dict[str, int] = {}
    others: Catalog[LabelledReport] | None = None
    try:
        splits = {name: len(entries) for name, entries in catalog.by_split(options.resplit).items()}
        others = local.reports_catalog if local.has_reports else None
        usable = local.usable_by_verdict()
    except CxrAlignError as error:
        problems.append(Problem("", str(error)))

    # A report that gave a case has that case's image.
    paths = {case.id: image for case, image in catalog.entries}
    paths |= {report.id: image for report, image in (others.entries if others else ()) if report.id not in paths}
    images = None
    if catalog.missing:
        advice.append(f"{count(len(catalog.missing), 'case')} without an image. {catalog.how_to_get_images()}")
    elif others and others.missing:
        advice.append(f"{count(len(others.missing), 'report')} without an image. {others.how_to_get_images()}")
    if options.image_dir or any(paths.values()):
        is_fault = options.missing_images == "error"
        problems += [Problem(name, "the image is missing", is_fault) for name, path in paths.items() if not path]
        flaws = _image_problems({name: path for name, path in paths.items() if path})
        problems += flaws
        images = sum(map(bool, paths.values())) - sum(flaw.is_fault for flaw in flaws)
        if blank := sum(not flaw.is_fault for flaw in flaws):
            advice.append(f"{count(blank, 'image')} with almost no contrast. Look at them before you train or score.")
    advice += [too_few] if usable and (too_few := too_few_advice(usable)) else []
    return Checked(
        file=catalog.file,
        cases=len(cases),
        images=images,
        splits=splits,
        findings=dict(Counter(case.finding or "unknown" for case in cases).most_common()),
        faults=[problem for problem in problems if problem.is_fault],
        warnings=[problem for problem in problems if not (problem.is_fault or problem.is_unread)],
        advice=advice,
        reports=len(others.entries) if others else None,
        unread=[problem for problem in problems if problem.is_unread],
        verdict_images=usable,
    )


def _on_reading(problems: Sequence[Problem], file: Path, lexicon: Lexicon) -> list[str]:
    """Advice, where the audit's problems may come of words that the lexicon lacks."""
    with suppress(CxrAlignError):  # a set loads without its provenance, so it is checked without it too
        made = read_provenance(file.parent) if problems else None
        own = made and made.describes(file) and made.options.get("lexicon")
        if made and own and not set(made.inputs.values()) & set(lexicon.inputs.values()):
            return [f"The set was made with the lexicon {quoted(str(own))}. Give that file as --lexicon."]
    if any(problem.is_unread for problem in problems):
        return ["A case that can't be read may well be right. Read it with `review`, or add its words with --lexicon."]
    return []


def _image_problems(images: Mapping[str, str]) -> list[Problem]:
    with ThreadPoolExecutor() as pool:
        opening = pool.map(_problem_with, images, images.values())
        return list(filter(None, bar("Opening", "images", opening, total=len(images))))


def _problem_with(name: str, image: str) -> Problem | None:
    try:
        small = opened(image, _SIDE, enlarge=False)
    except UNREADABLE as error:
        damaged = f"the image is cut off or unreadable: {image}. Delete it and download it again."
        return Problem(name, known_cause(image, error) or damaged)
    if is_flat(np.asarray(small.convert("L"))):
        return Problem(name, "the image has almost no contrast: it is blank, or was converted wrongly", is_fault=False)
    return None
