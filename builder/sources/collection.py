"""Reports that come one to a file: where they lie, whose they are, and reading them from a folder or an archive."""

import hashlib
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..core.errors import CxrAlignError
from ..core.limits import LARGEST_REPORT_FILE
from ..files.folder_scan import TO_REPORTS, Listings, scan_folder
from ..files.reading import file_digests, reading
from .archives import Budget, archive_files, is_archive
from .kind import AsFiles, File, Kind


def whole_file_in(folder: Path, kinds: Sequence[Kind]) -> Path | None:
    """The published archive or table. It is quicker than the files beside it, which may be half a download."""
    listings = Listings()
    folders = scan_folder(folder, listings, _on_the_way(kinds)).folders
    for pattern in (pattern for kind in kinds for pattern in kind.published_as):
        matches = _any_of([pattern]).fullmatch
        for path in (below / name for below in folders for name in listings[below] if matches(name)):
            if path.is_file():
                return path
    return None


class Collection:
    """The report files at `path`, which is a folder, an archive or one such file."""

    def __init__(self, path: Path, kinds: Sequence[Kind]) -> None:
        self._path, self._kinds = path, kinds
        self._forms = [(kind, kind.files) for kind in kinds if kind.files]
        self._names = _any_of(form.names for _, form in self._forms)
        self._subfolders = _any_of(form.subfolders for _, form in self._forms)

    def __bool__(self) -> bool:
        return self._path.is_dir() or is_archive(self._path) or self._is_report(self._path.name)

    def read(self) -> tuple[Kind, AsFiles, Iterator[File], dict[str, str]]:
        """Whose the files are, the files, and the digests for the provenance."""
        is_folder = self._path.is_dir()
        is_packed = is_archive(self._path) and not is_folder
        shelves = [(kind, form, _any_of([form.names]), deque[File]()) for kind, form in self._forms]
        digest = hashlib.sha256()
        for name, data in archive_files(self._path, self._is_report) if is_packed else self._loose_files():
            file_name = name.rpartition("/")[2]
            if is_folder:
                digest.update(f"{file_name} {len(data)}\n".encode(errors="replace") + data)
            for _, _, names, files in shelves:
                if names.fullmatch(file_name):
                    files.append((name, data))
        named = [(kind, form, files) for kind, form, _, files in shelves if files]
        marked = [(kind, form, files) for kind, form, files in named if any(form.marker in data for _, data in files)]
        if not named:
            raise self._no_reports()
        if len(marked) > 1:
            titles = " and ".join(kind.title for kind, _, _ in marked)
            raise CxrAlignError(f"{self._path} holds both {titles}. Name the folder of one.")
        kind, form, files = (marked or named)[0]
        inputs = {"reports/": f"sha256:{digest.hexdigest()}"} if is_folder else file_digests(self._path)
        return kind, form, (files.popleft() for _ in range(len(files))), inputs  # each is freed as it is read

    def _is_report(self, path: str) -> bool:
        """Never a hidden file, such as macOS's ._1.xml."""
        name = path.rpartition("/")[2]
        return not name.startswith(".") and self._names.fullmatch(name) is not None

    def _loose_files(self) -> Iterator[File]:
        budget, listings = Budget(self._path), Listings()
        paths: Iterable[Path] = [self._path]
        if self._path.is_dir():
            tops = scan_folder(self._path, listings, _on_the_way(self._kinds)).folders
            paths = (file for top in tops for file in self._below(top, listings))
        for file in paths:
            with reading(file), file.open("rb") as content:
                data = content.read(LARGEST_REPORT_FILE + 1)
            name = f"{file.parent.name}/{file.name}"
            budget.spend(name, len(data))
            yield name, data

    def _below(self, folder: Path, listings: Listings, depth: int = 2) -> Iterator[Path]:
        for name in listings[folder]:
            if self._is_report(name):
                yield folder / name
            elif depth and self._subfolders.fullmatch(name):
                yield from self._below(folder / name, Listings(), depth - 1)

    def _no_reports(self) -> CxrAlignError:
        titles = " or ".join(kind.title for kind, _ in self._forms)
        hints = "".join(f"{form.hint} " for _, form in self._forms if form.hint)
        return CxrAlignError(
            f"{self._path} holds no reports of {titles}. {hints}"
            "For a table of your own, name the CSV, TSV, JSON Lines, Parquet or Excel file itself."
        )


def _on_the_way(kinds: Sequence[Kind]) -> re.Pattern[str]:
    return _any_of([TO_REPORTS.pattern, *(kind.files.folders for kind in kinds if kind.files)])


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)
