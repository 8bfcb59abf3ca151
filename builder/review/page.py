"""`review`: a sample of a set as one HTML file that needs nothing else."""

import base64
import hashlib
import io
import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from string import Template

from ..core.errors import CxrAlignError, whole_number
from ..core.progress import bar
from ..files.cases_json import cases_file, read_cases
from ..files.paths import PathLike, as_path
from ..files.reading import digest
from ..files.writing import write_files
from ..loading.catalog import Entry, load_splits
from ..loading.images import UNREADABLE, opened, why_unreadable
from ..loading.options import parse_options
from .sample import draw, stratum
from .verdicts import REASONS, TEXTS, blank_verdicts, case_digest

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("differences.js", "store.js", "verdicts.js", "page.js")
_SIGNATURE = b'<meta name="generator" content="cxr-align review">'
_IMAGE_SIZE = 768  # pixels, the shorter side
_MOST_CASES = 2_000  # a browser holds all their images at once


@dataclass(frozen=True)
class Review:
    """The page that `review` wrote."""

    page: Path
    drawn_from: int
    ids: list[str]  # in the page's order
    findings: dict[str, int]  # sampled cases by finding
    without_image: int


def review(
    data_dir: PathLike,
    image_dir: PathLike | None = None,
    *,
    out: PathLike = "review.html",
    size: int = 500,
    seed: int = 0,
    missing_images: str = "error",
    resplit: str | None = None,
    release: str | None = None,
) -> Review:
    """Write the page `out`, on which to review `size` cases. The other arguments are those of `load_dataset`."""
    size, seed = whole_number("size", size, least=1), whole_number("seed", seed)
    page = as_path("out", out)
    _require_replaceable(page)
    options = parse_options(
        data_dir=data_dir, image_dir=image_dir, missing_images=missing_images, resplit=resplit, release=release
    )
    file = cases_file(options.required_data_dir)
    entries = {entry.case.id: entry for split in load_splits(file, options).values() for entry in split}
    if min(size, len(entries)) > _MOST_CASES:
        raise CxrAlignError(f"A page holds at most {_MOST_CASES:,} cases, not {size:,}. Give a smaller size.")
    cases = [entry.case for entry in entries.values()]
    ids = draw(cases, size, seed)
    sample = [entries[case_id] for case_id in ids]
    blank = blank_verdicts(read_cases(file), cases, seed)
    with ThreadPoolExecutor() as pool:
        shrinking = pool.map(_shown, sample)
        shown = list(bar("Shrinking", "images", shrinking, total=len(sample)))
    # The page's name counts, so that two people can judge one sample in one browser.
    key = digest(json.dumps([blank, ids, page.name]).encode())
    data = {"key": key, "name": page.stem, "blank": blank, "reasons": REASONS, "cases": shown}
    write_files(page.parent, {page.name: _html(data)})
    findings = dict(Counter(stratum(case) for case, _ in sample).most_common())
    return Review(page, len(cases), ids, findings, without_image=sum(image is None for _, image in sample))


def _require_replaceable(page: Path) -> None:
    if page.suffix.lower() not in (".html", ".htm") or page.is_dir():
        raise CxrAlignError(f"{page} can't be the review page. Name a file that ends in .html.")
    if page.exists():
        with page.open("rb") as file:
            if _SIGNATURE not in file.read(1024):
                raise CxrAlignError(f"{page} exists and is not a review page. Name another file.")


def _shown(entry: Entry) -> dict[str, object]:
    case = entry.case
    return {
        "id": case.id,
        "digest": case_digest(case),
        "chosen": case.chosen,
        "details": [detail for detail in (case.source, case.view, case.split) if detail],
        "texts": {name: getattr(case, name) for name in TEXTS},
        "image": entry.image and _data_url(entry.image, case.id),
    }


def _data_url(path: str, case_id: str) -> str:
    out = io.BytesIO()
    try:
        opened(path, _IMAGE_SIZE, enlarge=False).save(out, "JPEG", quality=85)
    except UNREADABLE as error:
        raise CxrAlignError(why_unreadable(case_id, path, error)) from None
    return f"data:image/jpeg;base64,{base64.b64encode(out.getvalue()).decode()}"


def _html(data: object) -> bytes:
    style, script = _asset("page.css"), "\n".join(map(_asset, _SCRIPTS))
    policy = (
        f"default-src 'none'; img-src data:; style-src {_allowed(style)}; script-src {_allowed(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    inert = json.dumps(data).replace("<", "\\u003c")  # so that no text can end its <script>
    return Template(_asset("page.html")).substitute(policy=policy, style=style, data=inert, script=script).encode()


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
