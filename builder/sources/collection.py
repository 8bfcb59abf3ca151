"""Reports that come one to a file, MIMIC's or Open-I's: where they lie, and reading them from a folder or archive."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import CxrAlignError
from ..core.limits import LARGEST_REPORT_FILE
from ..files.reading import decoded, file_digests, reading
from ..files.survey import TO_REPORTS, Listings, survey
from .archives import Budget, File, archive_files, is_archive

# No hidden file matches, such as macOS's ._1.xml. A copy, "s1 (2).txt", does, and must equal its original.
_REPORT_FILE = re.compile(r"s(\d+)(?:\W.*)?\.txt|[^.].*\.xml", re.IGNORECASE)
_PATIENT_FOLDER = re.compile(r"p(\d+)")
# In order of preference.
_WHOLE_FILES = (
    r"mimic-cxr-reports\.(zip|tar\.gz|tgz|tar)",
    r"indiana_reports\.csv",
    r"NLMCXR_reports\.(tgz|tar(\.gz)?)",
)


@dataclass(frozen=True)
class Collection:
    path: Path
    inputs: dict[str, str]
    studies: dict[str, tuple[str | None, str]]  # MIMIC's: the patient that the folder names and the text, by study
    xml: list[File]


def is_collection(path: Path) -> bool:
    return path.is_dir() or is_archive(path) or _is_report(path.name)


def whole_file_in(folder: Path) -> Path | None:
    """The published archive or table. It is quicker than the files beside it, which may be half a download."""
    listings = Listings()
    folders = survey(folder, listings, TO_REPORTS).folders
    for pattern in _WHOLE_FILES:
        matches = re.compile(pattern, re.IGNORECASE).fullmatch
        for path in (below / name for below in folders for name in listings[below] if matches(name)):
            if path.is_file():
                return path
    return None


def read_collection(path: Path) -> Collection:
    is_folder = path.is_dir()
    files = archive_files(path, _is_report) if is_archive(path) and not is_folder else _loose_files(path)
    studies: dict[str, tuple[str | None, str]] = {}
    xml: list[File] = []
    digest, shown = hashlib.sha256(), str(path)
    for name, data in files:
        folder, _, file_name = name.rpartition("/")
        if is_folder:
            digest.update(f"{file_name} {len(data)}\n".encode(errors="replace") + data)
        if not (match := _REPORT_FILE.fullmatch(file_name)) or not (study := match[1]):
            xml.append((name, data))
            continue
        text = decoded(data, f"{shown}: {name!r}").replace("\r\n", "\n").replace("\r", "\n")
        patient = _PATIENT_FOLDER.fullmatch(folder.rpartition("/")[2])
        if studies.setdefault(study, (patient[1] if patient else None, text))[1] != text:
            raise CxrAlignError(f"{path} holds two different reports of study {study}; one is {name!r}. Keep one.")
    inputs = {"reports/": f"sha256:{digest.hexdigest()}"} if is_folder else file_digests(path)
    return Collection(path, inputs, studies, xml)


def _is_report(name: str) -> bool:
    return _REPORT_FILE.fullmatch(name.rpartition("/")[2]) is not None


def _loose_files(path: Path) -> Iterator[File]:
    """A folder's report files, or the one file `path`, each named with the folder that holds it."""
    budget, listings = Budget(path), Listings()
    if path.is_dir():
        paths = (file for top in survey(path, listings, TO_REPORTS).folders for file in _below(top, listings))
    else:
        paths = (file for file in [path])
    for file in paths:
        with reading(file), file.open("rb") as content:
            data = content.read(LARGEST_REPORT_FILE + 1)
        name = f"{file.parent.name}/{file.name}"
        budget.spend(name, len(data))
        yield name, data


def _below(folder: Path, listings: Listings, depth: int = 2) -> Iterator[Path]:
    """Through p10/p10000032, and never into a study's folder of images."""
    for name in listings[folder]:
        if _is_report(name):
            yield folder / name
        elif depth and _PATIENT_FOLDER.fullmatch(name):
            yield from _below(folder / name, Listings(), depth - 1)
