"""Cases as one HTML file that needs nothing else."""

import base64
import hashlib
import io
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jinja2
import msgspec

from ..core.cases import Case
from ..core.errors import CxrAlignError
from ..core.progress import bar
from ..files.cases_json import FILE_NAME
from ..files.earlier_output import require_own_file
from ..files.paths import PathLike, as_path
from ..files.reading import digest
from ..files.writing import write_file
from ..loading.catalog import Entry
from ..loading.images import UNREADABLE, opened, why_unreadable
from ..sources import Reports
from .source_reports import source_reports
from .verdicts import FORMAT, REASONS, ThreeTexts, VerdictsFile

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = (
    *("differences.js", "statements.js", "store.js", "work.js", "migration.js", "verdicts.js"),
    *("showing.js", "film.js", "judging.js", "mending.js", "controls.js"),
)
_SIGNATURE = b'<meta name="generator" content="cxr-align review">'
_IMAGE_SIZE = 768  # pixels, the shorter side


def page_path(out: PathLike) -> Path:
    """It must be new, or an earlier page."""
    path = as_path("out", out)
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise CxrAlignError(f"{path} can't be the review page. Name a file that ends in .html.")
    require_own_file(path, "a review page", lambda opening: _SIGNATURE in opening)
    return path


def write_page(
    path: Path,
    file: Path,
    whole_set: Sequence[Case],
    blank: VerdictsFile,
    entries: Sequence[Entry],
    reports: Reports | None,
    readers: Sequence[tuple[str, VerdictsFile]] = (),
) -> None:
    """It shows `entries` of the set in `file`, and saves `blank` with the work done. `readers` are by file name."""
    name = file.parent.name if file.name.startswith(FILE_NAME) else file.stem
    sources = None if reports is None else source_reports(reports, file, [entry.case for entry in entries])
    with ThreadPoolExecutor() as pool:
        images = list(bar("Shrinking", "images", pool.map(_data_url, entries), total=len(entries)))
    by_reader = [{verdict.id: verdict for verdict in verdicts.cases} for _, verdicts in readers]
    cases = [
        {
            "id": case.id,
            "chosen": case.chosen,
            "details": [detail for detail in (case.view, case.split) if detail],
            "byModel": case.reader == "llm",
            "texts": ThreeTexts.of(case),
            "source": sources and sources.texts[case.id],
            "readers": [verdicts[case.id] for verdicts in by_reader],
            "image": image,
        }
        for (case, _), image in zip(entries, images, strict=True)
    ]
    data = {
        "key": _storage_key(blank, path.name),
        "keysBySize": _keys_by_size(blank, path.name),
        "fileName": f"{name}-{path.stem}-verdicts.json",
        "blank": msgspec.structs.replace(blank, set_name=name),
        "reasons": REASONS,
        "cases": cases,
    }
    reasons = {reason: text for reason, text in REASONS.items() if sources or reason != "source"}
    about = {"name": name, "page_name": path.stem, "whole_set": whole_set, "sources": sources, "readers": readers}
    write_file(path, _html(data=msgspec.to_builtins(data), blank=blank, reasons=reasons, **about))


def _storage_key(verdicts: VerdictsFile, page_name: str) -> str:
    """Under which a browser stores the work. The page's name counts, so that two people can read in one browser."""
    sample = [verdicts.set, verdicts.seed, verdicts.only_llm, verdicts.has_two_readers]
    return digest(json.dumps([*sample, page_name]).encode())


def _keys_by_size(verdicts: VerdictsFile, page_name: str) -> list[str]:
    """For migration.js: the starts of the keys under which version 0.1.0 stored each size of this sample."""
    head = {"format": FORMAT, "format_version": 1}
    head |= {"set": verdicts.set, "seed": verdicts.seed, "population": verdicts.population}
    ids = [] if verdicts.only_llm or verdicts.has_two_readers else [verdict.id for verdict in verdicts.cases]
    return [digest(json.dumps([head, ids[:size], page_name]).encode())[:23] for size in range(1, len(ids) + 1)]


def _data_url(entry: Entry) -> str | None:
    if entry.image is None:
        return None
    out = io.BytesIO()
    try:
        opened(entry.image, _IMAGE_SIZE, enlarge=False).save(out, "JPEG", quality=85)
    except UNREADABLE as error:
        raise CxrAlignError(why_unreadable(entry.case.id, entry.image, error)) from None
    return f"data:image/jpeg;base64,{base64.b64encode(out.getvalue()).decode()}"


def _html(**values: object) -> bytes:
    assets = {path.name: path.read_text(encoding="utf-8") for path in _ASSETS.glob("[a-z]*")}
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {}  # the order of the keys is that of the saved file
    environment.filters["allowed"] = _allowed
    script = "\n".join(assets[name] for name in _SCRIPTS)
    html = environment.from_string(assets["page.html"]).render(values, style=assets["page.css"], script=script)
    return html.encode(errors="replace")  # a file's name need not be valid text


def _allowed(source: str) -> str:
    """As a content security policy names a script or a style."""
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
