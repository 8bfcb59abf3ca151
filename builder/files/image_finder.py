"""Finding each case's image, whatever its extension, while listing as few folders as possible.

Paths are strings here, since making a `Path` costs more than looking at the file.
"""

import os
import re
import stat
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from unicodedata import normalize

from ..core.cases import DICOM_EXTENSIONS, IMAGE_EXTENSIONS, Exam, without_extension
from ..core.errors import some, warn
from .folder_scan import Listings, scan_folder
from .mimic_layout import TREE_FOLDER, study_folder

# NLM's CXR7_IM-2263-1001 and CXR1_1_IM-0001-3001 are Kaggle's 7_IM-2263-1001 and 1_IM-0001-3001.
_NLM_PREFIX = re.compile(r"(?<![^/])CXR(\d+_)?(?=\d+_IM-[\d-]+$)")
# CheXpert's table begins each path with the download's own folder, which copies rename or leave out.
_CHEXPERT_ROOT = re.compile(r"^CheXpert-v1\.0(-small)?/")
_VINDR_ID = re.compile(r"[0-9a-f]{32}")
_NO_EXTENSION = re.compile(r"(^|\.\d)[^.]*$")  # as DICOM files often have
_PREFERENCE = {extension[1:]: rank for rank, extension in enumerate(IMAGE_EXTENSIONS)}


def find_images(folder: Path, exams: Sequence[Exam]) -> list[str | None]:
    """The path of each one's image under `folder`, or None."""
    return ImageFinder(folder, exams).find_all(exams)


def _stem(image: str) -> str:
    """What all copies of an image have in common. A copy from a Mac has its accents as separate characters."""
    stem = normalize("NFC", without_extension(image))
    return _NLM_PREFIX.sub("", stem) if "CXR" in stem else stem


def has_dicom_name(image: str) -> bool:
    return image.lower().endswith(DICOM_EXTENSIONS)


def _file_at(path: str) -> tuple[str, tuple[int, ...]] | None:
    """The path with its version. A download that failed at once leaves an empty file, which counts as none."""
    try:
        facts = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return None
    is_file = facts.st_size and stat.S_ISREG(facts.st_mode)
    return (path, (facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)) if is_file else None


class ImageFinder:
    def __init__(self, folder: Path, cases: Sequence[Exam]) -> None:
        self._listings = listings = Listings()
        found = scan_folder(folder, listings)
        self.tables = found.tables  # MIMIC's, by kind
        self._folders = list(map(str, found.folders))
        self._nearest = set(listings[found.folders[0]]) if found.folders else set()
        self._trees = {str(tree): set(listings[tree]) for tree in found.trees}
        self._by_stem: dict[str, dict[str, list[str]]] = {}
        self._names_by_stem = Counter(map(_stem, {case.image or case.id for case in cases}))
        self.versions: dict[str, tuple[int, ...]] = {}  # the size and times of each file found

    def find_all(self, cases: Sequence[Exam]) -> list[str | None]:
        images = list(map(self._find, cases))
        mimic = {case.id: image for case, image in zip(cases, images, strict=True) if image and case.is_mimic}
        if (dicoms := [name for name, image in mimic.items() if has_dicom_name(image)]) and len(dicoms) < len(mimic):
            warn(
                f"Of MIMIC's {len(mimic):,} images, {len(dicoms):,} are there only as DICOM ({some(dicoms)}). "
                "The JPEGs were equalised, so the two kinds look different to a model. "
                "Name the folder of one kind (image_dir, or --images)."
            )
        return images

    def _find(self, case: Exam) -> str | None:
        wanted = case.image or case.id
        if wanted.startswith("/") or ".." in wanted.replace("\\", "/").split("/"):
            return None  # an id; `image` is checked on reading
        files = filter(None, map(_file_at, self._candidates(case, wanted)))
        if not (found := next(files, None)):
            return None
        if has_dicom_name(found[0]) and case.is_mimic and not has_dicom_name(wanted):  # the JPEGs were published
            found = next((other for other in files if not has_dicom_name(other[0])), found)
        path, version = found
        self.versions[path] = version
        return path

    def _candidates(self, case: Exam, wanted: str) -> Iterator[str]:
        below, _, name = wanted.rpartition("/")
        stem = _stem(name)
        # Where x.png and x.jpg belong to two cases, only the exact name says whose a file is.
        is_alone = self._names_by_stem[normalize("NFC", f"{below}/{stem}") if below else stem] == 1
        # The usual name in the usual place saves listing and indexing a folder.
        usual = name if case.image or stem != name or not is_alone else f"{name}.jpg"
        if not below and usual in self._nearest:
            yield f"{self._folders[0]}/{usual}"
        for folder, is_study in self._places(case, below, stem):
            if is_study:
                yield f"{folder}/{usual}"
            names = self._stems(folder).get(stem, ())
            if name in names:
                yield f"{folder}/{name}"
            if is_alone:
                for other in names:
                    yield f"{folder}/{other}"

    def _places(self, case: Exam, below: str, stem: str) -> Iterator[tuple[str, bool]]:
        """Each folder that may hold the image, and whether it is the study's own in MIMIC's tree."""
        if below:
            spellings = (below, normalize("NFC", below), normalize("NFD", below), _CHEXPERT_ROOT.sub("", below))
            for spelling in dict.fromkeys(spellings):
                yield from ((f"{folder}/{spelling}", False) for folder in self._folders)
            if not case.is_mimic:  # elsewhere, files of one name in two folders are two images
                return
        for folder in self._folders:
            if stem in self._stems(folder):
                yield folder, False
        if _VINDR_ID.fullmatch(stem):  # other ids may recur in train/ and test/
            yield from ((f"{folder}/{split}", False) for folder in self._folders for split in ("train", "test"))
        if study := study_folder(case):
            levels = study.split("/")
            for tree, names in self._trees.items():
                for depth in range(3):
                    if levels[depth] in names:
                        yield "/".join((tree, *levels[depth:])), True
        else:
            for folder in self._walked.get(stem, ()):
                yield folder, False

    def _stems(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._by_stem:
            stems = self._by_stem[folder] = {}
            for name in self._listings[Path(folder)]:
                if (stem := _stem(name)) != name or _NO_EXTENSION.search(name):
                    stems.setdefault(stem, []).append(name)
            for names in stems.values():
                if len(names) > 1:
                    names.sort(key=lambda name: _PREFERENCE.get(name.rpartition(".")[2].lower(), len(_PREFERENCE)))
        return self._by_stem[folder]

    @cached_property
    def _walked(self) -> dict[str, list[str]]:
        """The folders that hold each image of the tree: the slow way, for cases that no table places."""
        holders: dict[str, list[str]] = {}
        wanted = {stem.rpartition("/")[2] for stem in self._names_by_stem}
        for tree in self._trees:
            for folder, subfolders, names in os.walk(tree, followlinks=True):
                subfolders[:] = sorted(filter(TREE_FOLDER.fullmatch, subfolders))
                for stem in wanted.intersection(_stem(name) for name in names):
                    holders.setdefault(stem, []).append(folder)
        return holders
