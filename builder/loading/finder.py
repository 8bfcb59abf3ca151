"""Finding each case's image, whatever its extension, while listing as few folders as possible."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from ..cases import Case
from .folders import Listings, Survey
from .mimic import TREE_FOLDER, study_folder

# In order of preference. Kaggle's Open-I files have two: x.dcm.png.
_EXTENSIONS = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".jp2", ".pgm", ".dcm")
_ENDING = re.compile(rf"(\.dcm)?({'|'.join(map(re.escape, _EXTENSIONS))})$", re.IGNORECASE)


def is_dicom(path: Path) -> bool:
    return path.suffix.lower() == ".dcm"


class ImageFinder:
    def __init__(self, survey: Survey, listings: Listings, cases: Sequence[Case]) -> None:
        self._survey = survey
        self._listings = listings
        self._by_stem: dict[Path, dict[str, list[str]]] = {}
        self._claimed = {case.image or case.id for case in cases}

    def find(self, case: Case) -> Path | None:
        """The case's image; a DICOM file only where there is no other."""
        wanted = PurePosixPath(case.image or case.id)
        stem = _ENDING.sub("", wanted.name)
        dicom = None
        for folder in self._folders(case, wanted, stem):
            for name in sorted(self._stems(folder).get(stem, ()), key=lambda name: name != wanted.name):
                path = folder / name
                # Where x.png and x.jpg belong to two cases, neither stands in for the other.
                if name != wanted.name and str(wanted.with_name(name)) in self._claimed:
                    continue
                # A download that failed at once leaves an empty file.
                if path.is_file() and path.stat().st_size:
                    if not is_dicom(path):
                        return path
                    dicom = dicom or path
        return dicom

    def _folders(self, case: Case, wanted: PurePosixPath, stem: str) -> Iterator[Path]:
        if wanted.is_absolute() or ".." in wanted.parts:  # an id, since `image` is checked on reading
            return
        yield from (folder / wanted.parent for folder in self._survey.folders)
        if len(wanted.parts) > 1:
            if not case.is_mimic:  # elsewhere, files of one name in two folders are two images
                return
            yield from self._survey.folders
        if study := study_folder(case):
            levels = study.split("/")
            for tree in self._survey.trees:
                below = (depth for depth in range(3) if levels[depth] in self._listings[tree])
                yield from (tree.joinpath(*levels[depth:]) for depth in below)
        else:
            yield from self._walked.get(stem, ())

    def _stems(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._by_stem:
            stems: dict[str, list[str]] = {}
            endings = [(match, name) for name in self._listings[folder] if (match := _ENDING.search(name))]
            for match, name in sorted(endings, key=lambda pair: _EXTENSIONS.index(pair[0][2].lower())):
                stems.setdefault(name[: match.start()], []).append(name)
            self._by_stem[folder] = stems
        return self._by_stem[folder]

    @cached_property
    def _walked(self) -> dict[str, list[Path]]:
        """The folders that hold each image of the tree: the slow way, for cases that no table places."""
        holders: dict[str, list[Path]] = {}
        level = self._survey.trees
        for _ in range(3):  # group, patient, study
            level = [
                folder / name for folder in level for name in self._listings[folder] if TREE_FOLDER.fullmatch(name)
            ]
            for folder in level:
                for stem in self._stems(folder):
                    holders.setdefault(stem, []).append(folder)
        return holders
