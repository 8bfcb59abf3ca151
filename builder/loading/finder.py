"""Finding each case's image, whatever its extension, while listing as few folders as possible."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from ..cases import IMAGE_EXTENSIONS, Case, without_extension
from .folders import Listings, Survey
from .mimic import TREE_FOLDER, study_folder

# NLM's CXR7_IM-2263-1001 and CXR1_1_IM-0001-3001 are Kaggle's 7_IM-2263-1001 and 1_IM-0001-3001.
_NLM_PREFIX = re.compile(r"(?<![^/])CXR(\d+_)?(?=\d+_IM-[\d-]+$)")
_NO_EXTENSION = re.compile(r"(^|\.\d)[^.]*$")


def _stem(image: str) -> str:
    """What all copies of an image have in common."""
    return _NLM_PREFIX.sub("", without_extension(image))


class ImageFinder:
    def __init__(self, survey: Survey, listings: Listings, cases: Sequence[Case]) -> None:
        self._survey = survey
        self._listings = listings
        self._by_stem: dict[Path, dict[str, list[str]]] = {}
        names = {case.image or case.id for case in cases}
        self._names_by_stem = Counter(_stem(name) for name in names)

    def find(self, case: Case) -> Path | None:
        """The case's image."""
        wanted = PurePosixPath(case.image or case.id)
        stem = _stem(wanted.name)
        for folder in self._folders(case, wanted, stem):
            for name in sorted(self._stems(folder).get(stem, ()), key=lambda name: name != wanted.name):
                path = folder / name
                # Where x.png and x.jpg belong to two cases, only the exact name says whose a file is.
                if name != wanted.name and self._names_by_stem[str(wanted.parent / stem)] > 1:
                    continue
                # A download that failed at once leaves an empty file.
                if path.is_file() and path.stat().st_size:
                    return path
        return None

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
            images = [name for name in self._listings[folder] if name.lower().endswith(IMAGE_EXTENSIONS)]
            images.sort(key=lambda name: IMAGE_EXTENSIONS.index(name[name.rindex(".") :].lower()))
            # DICOM files often have no extension.
            for name in images + [name for name in self._listings[folder] if _NO_EXTENSION.search(name)]:
                stems.setdefault(_stem(name), []).append(name)
            self._by_stem[folder] = stems
        return self._by_stem[folder]

    @cached_property
    def _walked(self) -> dict[str, list[Path]]:
        """The folders that hold each image of the tree: the slow way, for cases that no table places."""
        holders: dict[str, list[Path]] = {}
        wanted = {stem.rpartition("/")[2] for stem in self._names_by_stem}
        for tree in self._survey.trees:
            for folder, subfolders, names in os.walk(tree, followlinks=True):
                subfolders[:] = sorted(filter(TREE_FOLDER.fullmatch, subfolders))
                for stem in wanted.intersection(_stem(name) for name in names):
                    holders.setdefault(stem, []).append(Path(folder))
        return holders
