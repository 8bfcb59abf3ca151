"""`check`: count a set, audit every case and open every image."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import CxrAlignError, count
from ..core.progress import bar
from ..files.paths import PathLike
from ..generation.audit import Problem, audit
from ..loading.catalog import Catalog, read_catalog
from ..loading.images import UNREADABLE, opened
from ..loading.options import parse_options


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


def check(
    data_dir: PathLike,
    image_dir: PathLike | None = None,
    *,
    missing_images: str = "error",
    resplit: str | None = None,
    release: str | None = None,
) -> Checked:
    """Check a set. The arguments are those of `load_dataset`; a missing image is a fault only under `"error"`."""
    options = parse_options(
        data_dir=data_dir, image_dir=image_dir, missing_images=missing_images, resplit=resplit, release=release
    )
    catalog = read_catalog(options.required_data_dir, options.image_dir, options.release)
    catalog.require_image_dir()
    cases = [case for case, _ in catalog.entries]
    problems = [problem for case in bar("Auditing", "cases", cases) for problem in audit(case)]
    advice, splits, images = [], {}, None
    try:
        splits = {name: len(entries) for name, entries in catalog.by_split(options.resplit).items()}
    except CxrAlignError as error:
        problems.append(Problem("", str(error)))
    if catalog.missing:
        advice.append(f"{count(len(catalog.missing), 'case')} without an image. {catalog.how_to_get_images()}")
    if options.image_dir or len(catalog.missing) < len(cases):
        is_fault = options.missing_images == "error"
        problems += [Problem(case.id, "the image is missing", is_fault) for case in catalog.missing]
        broken = _broken_images(catalog)
        problems += broken
        images = len(cases) - len(catalog.missing) - len(broken)
        if broken:
            advice.append("Delete each unreadable image and download it again.")
    return Checked(
        file=catalog.file,
        cases=len(cases),
        images=images,
        splits=splits,
        findings=dict(Counter(case.finding or "unknown" for case in cases).most_common()),
        faults=[problem for problem in problems if problem.is_fault],
        warnings=[problem for problem in problems if not problem.is_fault],
        advice=advice,
    )


def _broken_images(catalog: Catalog) -> list[Problem]:
    images = {case.id: image for case, image in catalog.entries if image}
    with ThreadPoolExecutor() as pool:
        verdicts = pool.map(_fault_of, images.values())
        opening = bar("Opening", "images", verdicts, total=len(images))
        return [Problem(case_id, fault) for fault, case_id in zip(opening, images, strict=True) if fault]


def _fault_of(image: str) -> str | None:
    try:
        opened(image, 1)
    except CxrAlignError as error:
        return str(error)
    except UNREADABLE:
        return f"the image is cut off or unreadable: {image}"
    return None
