"""Where, under a folder that the user names, images, reports and MIMIC's tables lie."""

import os
import re
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import CxrAlignError
from .mimic_layout import TABLE_NAME, TABLES, TREE_FOLDER

# Only these are entered: naming a home folder must not search all of it, nor images_masks stand in for images.
_MIRROR = r"physionet\.org|files|mimic.*|\d+\.\d+\.\d+"
_TO_IMAGES = re.compile(rf"{_MIRROR}|images(_normalized|_0\d\d)?|NLMCXR_png|CheXpert-v1\.0(-small)?", re.IGNORECASE)
TO_REPORTS = re.compile(rf"{_MIRROR}|reports", re.IGNORECASE)
_DEEPEST = 6


@dataclass
class Survey:
    folders: list[Path] = field(default_factory=list)  # may hold images themselves; nearest first
    trees: list[Path] = field(default_factory=list)  # hold MIMIC's patient or study folders
    tables: dict[str, Path] = field(default_factory=dict)  # by kind: split, metadata


class Listings(dict[Path, list[str]]):
    """The sorted names in each folder, read from disk once. A folder that isn't there is empty."""

    def __missing__(self, folder: Path) -> list[str]:
        try:
            with os.scandir(folder) as entries:
                names = sorted(entry.name for entry in entries)
        except PermissionError:
            raise CxrAlignError(f"{folder} can't be read: permission denied. Ask for read access to it.") from None
        except OSError:
            names = []
        self[folder] = names
        return names


class _Neighbours(Listings):
    """Folders that the user didn't name may be closed to them."""

    def __missing__(self, folder: Path) -> list[str]:
        return super().__missing__(folder) if os.access(folder, os.R_OK) else []


def survey(root: Path, listings: Listings, on_the_way: re.Pattern[str] = _TO_IMAGES) -> Survey:
    """Follow a wget mirror down from any of its levels, stopping at the patient folders."""
    found = Survey()
    queue = deque([(root, 0)])
    while queue:
        folder, depth = queue.popleft()
        if not (names := listings[folder]):
            continue
        found.folders.append(folder)
        if any(map(TREE_FOLDER.fullmatch, names)):
            found.trees.append(folder)
        _note_tables(folder, names, found)
        if depth < _DEEPEST:
            queue.extend((folder / name, depth + 1) for name in names if on_the_way.fullmatch(name))
    # From inside the tree, or from a folder of images, the tables are further up.
    while root.name in ("files", "images") or TREE_FOLDER.fullmatch(root.name):
        root = root.parent
        _note_tables(root, listings[root] if os.access(root, os.R_OK) else [], found)
    return found


def tables_near(reports: Path) -> dict[str, Path]:
    """MIMIC's tables, by kind: the nearest that lie with the reports, above them or in a mirror beside theirs."""
    listings = _Neighbours()
    tables = survey(reports, listings, TO_REPORTS).tables
    for folder in reports.parents:
        if len(tables) == len(TABLES):
            break
        tables = survey(folder, listings, TO_REPORTS).tables | tables
        if not (TO_REPORTS.fullmatch(folder.name) or TREE_FOLDER.fullmatch(folder.name)):
            break
    return tables


def _note_tables(folder: Path, names: list[str], found: Survey) -> None:
    for name in names:
        if match := TABLE_NAME.fullmatch(name):
            found.tables.setdefault(match[1].lower(), folder / name)
