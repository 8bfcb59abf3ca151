"""`urls`: what a set still needs from PhysioNet, as a list for `wget -i`.

PhysioNet serves credentialed files to wget and refuses most other clients, so we download nothing
and never see a password.
"""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from ..core.errors import CxrAlignError, count, some, warn
from ..files import mimic_layout as mimic
from ..files.paths import PathLike
from ..files.reports_file import reports_beside
from .catalog import Entry, ReportEntry, located_reports, read_catalog
from .images import is_image, is_partial_jpeg
from .options import parse_options


@dataclass(frozen=True)
class Downloads:
    urls: list[str]
    folder: Path  # where to save them
    are_tables: bool  # then the images come next, once these say where each one is


def urls(data_dir: PathLike, image_dir: PathLike | None = None, *, release: str | None = None) -> Downloads:
    """MIMIC's two tables while either is missing, then the images that are missing or half downloaded.

    The images are those of the cases and, in a set made with `--keep-all`, of its other reports.
    """
    options = parse_options(data_dir=data_dir, image_dir=image_dir, release=release)
    catalog = read_catalog(options.required_data_dir, options.image_dir, options.release)
    everything: list[Entry | ReportEntry] = list(catalog.entries)
    if reports_beside(catalog.file).exists():
        ids = {case.id for case, _ in catalog.entries}
        everything += [entry for entry in located_reports(catalog).entries if entry.case.id not in ids]
    entries = [entry for entry in everything if entry.case.is_mimic]
    if not entries:
        raise CxrAlignError(
            f"{catalog.file} holds no MIMIC cases, and only MIMIC's images have URLs that we know. "
            "Get the images from the set's source; `cxr-align check` lists those that are missing."
        )
    if tables := [mimic.BASE_URL + name for kind, name in mimic.TABLES.items() if kind not in catalog.tables]:
        return Downloads(tables, catalog.image_dir, are_tables=True)
    needed = {case.id: mimic.study_folder(case) for case, image in entries if not image or is_partial_jpeg(image)}
    if impostors := [image for case, image in entries if image and case.id not in needed and not is_image(image)]:
        # `wget -c` would append to such a file.
        raise CxrAlignError(
            f"{impostors[0]} is not an image, and may be a saved login page ({count(len(impostors), 'such file')} "
            "in all; `cxr-align check` lists them). Delete each, then run this again."
        )
    found = [f"{mimic.BASE_URL}files/{folder}/{quote(name, safe='')}.jpg" for name, folder in needed.items() if folder]
    unlisted = [case_id for case_id, folder in needed.items() if not folder]
    unlisted += [case.id for case, image in everything if not (image or case.is_mimic)]
    if unlisted:
        message = (
            f"There is no URL for {count(len(unlisted), 'missing image')} that MIMIC's tables don't list: "
            f"{some(unlisted)}. Check that the ids are dicom_ids and that the tables are whole."
        )
        if not found:
            raise CxrAlignError(message)
        warn(message)
    return Downloads(found, catalog.image_dir, are_tables=False)
