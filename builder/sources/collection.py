"""Reports that come one to a file: where they lie, whose they are, and reading them from a folder or an archive."""

import hashlib
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..core.errors import CxrAlignError
from ..core.limits import LARGEST_REPORT_FILE, require_size
from ..files.folder_scan import TO_REPORTS, Listings, scan_folder
from ..files.reading import file_digests, reading
from .archives import archive_files, is_archive
from .kind import AsFiles, File, Kind


class Collection:
    """The report files at a folder, an archive or one such file. It is false for any other file.

    A published archive or table stands for its folder: it is quicker than the files, which may be half a download.
    """

    def __init__(self, path: Path, kinds: Sequence[Kind]) -> None:
        self._forms = [(kind, kind.files) for kind in kinds if kind.files]
        self._names = _any_of(form.names for _, form in self._forms)
        self._subfolders = _any_of(form.subfolders for _, form in self._forms)
        self._listings = Listings()
        on_the_way = _any_of([TO_REPORTS.pattern, *(form.folders for _, form in self._forms)])
        self._folders = scan_folder(path, self._listings, on_the_way).folders if path.is_dir() else []
        published = (file for kind in kinds for names in kind.published_as for file in self._matching(names))
        self.path = next(filter(Path.is_file, published), path)

    def __bool__(self) -> bool:
        return self.path.is_dir() or is_archive(self.path) or self._is_report(self.path.name)

    def read(self) -> tuple[Kind, AsFiles, Iterator[File], dict[str, str]]:
        """Whose the files are, the files, and the digests for the provenance."""
        shelves = [(kind, form, _any_of([form.names]), deque[File]()) for kind, form in self._forms]
        digest, size = hashlib.sha256(), 0
        for name, data in self._files():
            if len(data) > LARGEST_REPORT_FILE:
                raise CxrAlignError(
                    f"{self.path}: {name!r} is larger than {LARGEST_REPORT_FILE:,} bytes, our limit for one report. "
                    "Remove it."
                )
            require_size(size := size + len(data), self.path)
            file_name = name.rpartition("/")[2]
            digest.update(f"{file_name} {len(data)}\n".encode(errors="replace") + data)
            for _, _, names, files in shelves:
                if names.fullmatch(file_name):
                    files.append((name, data))
        kind, form, files = self._only([(kind, form, files) for kind, form, _, files in shelves if files])
        inputs = {"reports/": f"sha256:{digest.hexdigest()}"} if self.path.is_dir() else file_digests(self.path)
        return kind, form, (files.popleft() for _ in range(len(files))), inputs  # each is freed as it is read

    def _only(self, named: list[tuple[Kind, AsFiles, deque[File]]]) -> tuple[Kind, AsFiles, deque[File]]:
        if not named:
            titles = " or ".join(kind.title for kind, _ in self._forms)
            hints = "".join(f"{form.hint} " for _, form in self._forms if form.hint)
            raise CxrAlignError(
                f"{self.path} holds no reports of {titles}. {hints}"
                "For a table of your own, name the CSV, TSV, JSON Lines, Parquet or Excel file itself."
            )
        marked = [(kind, form, files) for kind, form, files in named if any(form.marker in data for _, data in files)]
        if len(marked) > 1:
            titles = " and ".join(kind.title for kind, _, _ in marked)
            raise CxrAlignError(f"{self.path} holds both {titles}. Name the folder of one.")
        return (marked or named)[0]

    def _matching(self, names: str) -> Iterator[Path]:
        matches = _any_of([names]).fullmatch
        return (folder / name for folder in self._folders for name in filter(matches, self._listings[folder]))

    def _is_report(self, path: str) -> bool:
        """Never a hidden file, such as macOS's ._1.xml."""
        name = path.rpartition("/")[2]
        return not name.startswith(".") and self._names.fullmatch(name) is not None

    def _files(self) -> Iterator[File]:
        if self.path.is_dir():
            return map(_loose_file, (file for folder in self._folders for file in self._below(folder, self._listings)))
        return archive_files(self.path, self._is_report) if is_archive(self.path) else map(_loose_file, [self.path])

    def _below(self, folder: Path, listings: Listings, depth: int = 2) -> Iterator[Path]:
        for name in listings[folder]:
            if self._is_report(name):
                yield folder / name
            elif depth and self._subfolders.fullmatch(name):
                yield from self._below(folder / name, Listings(), depth - 1)


def _loose_file(file: Path) -> File:
    with reading(file), file.open("rb") as content:
        return f"{file.parent.name}/{file.name}", content.read(LARGEST_REPORT_FILE + 1)


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)
