"""Open-I (Indiana University) in Kaggle's layout: the reports, with the projections file beside them."""

from pathlib import Path

from ..cases import relative_image
from ..errors import CxrAlignError
from ..files import file_digests
from ..tables import Table, read_table
from .report import Ids, Report, Source

REPORTS_FILE = "indiana_reports.csv"
PROJECTIONS_FILE = "indiana_projections.csv"
COLUMNS = ("uid", "findings", "impression")
TERMS = "CC BY-NC-ND 4.0 (Indiana University Chest X-ray Collection, Open-i), which restricts sharing edited reports"


def from_kaggle(table: Table) -> Source:
    projections = table.path.with_name(PROJECTIONS_FILE)
    frontal = _frontal_images(projections)
    ids = Ids(table.path, "uid")
    reports = [
        Report(
            id=ids.checked(uid, place),
            text="\n\n".join(sections),
            image=frontal.get(uid),
            study_id=uid,
            view="Frontal",
            unusable=None if uid in frontal else "no frontal image",
        )
        for place, (uid, *sections) in table.rows(*COLUMNS)
    ]
    return Source("openi", TERMS, table.path, file_digests(table.path, projections), reports)


def _frontal_images(path: Path) -> dict[str, str]:
    """Each report's first frontal image by name, so that the order of the rows changes nothing."""
    remedy = "It comes with Open-I's reports on Kaggle and says which images are frontal."
    if not path.exists():
        raise CxrAlignError(f"{path} is missing. {remedy} Put it beside the reports.")
    columns = ("uid", "filename", "projection")
    frontal: dict[str, str] = {}
    for place, (uid, name, projection) in read_table(path, columns, remedy=remedy).rows(*columns):
        if projection.lower() == "frontal" and (image := relative_image(name, f"{path}, {place}")):
            frontal[uid] = min(image, frontal.get(uid, image))
    return frontal
