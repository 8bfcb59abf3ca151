"""Where, under a folder that the user names, images, reports and MIMIC's tables lie."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from ..core.errors import CxrAlignError
from .mimic_layout import TABLE_NAME, TABLES, TREE_FOLDER

# Only these are entered: naming a home folder must not search all of it, nor images_masks stand in for images.
_MIRROR = r"physionet\.org|files|mimic.*|\d+\.\d+\.\d+"
_TO_IMAGES = re.compile(rf"{_MIRROR}|images(_normalized|_0\d\d)?|NLMCXR_png|CheXpert-v1\.0(-small)?", re.IGNORECASE)
TO_REPORTS = re.compile(rf"{_MIRROR}|reports", re.IGNORECASE)
_DEEPEST = 6


class FolderScan(NamedTuple):
    folders: list[Path]  # may hold images themselves; nearest first
    trees: list[Path]  # hold MIMIC's patient or study folders
    tables: dict[str, Path]  # by kind: split, metadata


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


def scan_folder(root: Path, listings: Listings, on_the_way: re.Pattern[str] = _TO_IMAGES) -> FolderScan:
    """Follow a wget mirror down from any of its levels, stopping at the patient folders."""
    folders, level = [], [root]
    for _ in range(_DEEPEST + 1):
        folders += [folder for folder in level if listings[folder]]
        level = [folder / name for folder in level for name in listings[folder] if on_the_way.fullmatch(name)]
    # From inside the tree, or from a folder of images, the tables are further up.
    above = []
    while root.name in ("files", "images") or TREE_FOLDER.fullmatch(root.name):
        if os.access(root := root.parent, os.R_OK):
            above.append(root)
    tables: dict[str, Path] = {}
    for folder in (*folders, *above):
        for match in filter(None, map(TABLE_NAME.fullmatch, listings[folder])):
            tables.setdefault(match[1].lower(), folder / match[0])
    trees = [folder for folder in folders if any(map(TREE_FOLDER.fullmatch, listings[folder]))]
    return FolderScan(folders, trees, tables)


def tables_near(reports: Path) -> dict[str, Path]:
    """MIMIC's tables, by kind: the nearest that lie with the reports, above them or in a mirror beside theirs."""
    listings = _Neighbours()
    tables = scan_folder(reports, listings, TO_REPORTS).tables
    for folder in reports.parents:
        if len(tables) == len(TABLES):
            break
        tables = scan_folder(folder, listings, TO_REPORTS).tables | tables
        if not (TO_REPORTS.fullmatch(folder.name) or TREE_FOLDER.fullmatch(folder.name)):
            break
    return tables
