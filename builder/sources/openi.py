"""Open-I (Indiana University), as Kaggle's CSV or NLM's XML. Only Kaggle's projections file says what is frontal."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ..core.cases import relative_image
from ..core.errors import CxrAlignError, count, some, warn
from ..core.reports import Ids, Report, Source
from ..files.reading import decoded, file_digests
from ..files.survey import TO_REPORTS
from ..files.tables import Table, read_table
from .collection import Collection

PROJECTIONS_FILE = "indiana_projections.csv"
COLUMNS = ("uid", "findings", "impression")
ROOT_TAG = "eCitation"
TERMS = "CC BY-NC-ND 4.0 (Indiana University Chest X-ray Collection, Open-i), which restricts sharing edited reports"

_REMEDY = "It comes with Open-I's reports on Kaggle and says which images are frontal."
_UID = re.compile(r"(?:CXR)?(\d{1,18})")


def from_own_table(table: Table, need_images: bool) -> Source:
    """Kaggle's CSV."""
    ids = Ids(table.path, "uid")
    reports = [
        Report(uid := ids.checked(cell.removesuffix(".0"), place), "\n\n".join(sections), study_id=uid)
        for place, (cell, *sections) in table.rows(*COLUMNS)
    ]
    source = Source("openi", TERMS, table.path, file_digests(table.path), reports)
    if not need_images:
        return source
    if not (projections := table.path.with_name(PROJECTIONS_FILE)).exists():
        raise CxrAlignError(f"{projections} is missing. {_REMEDY} Put it beside the reports.")
    return _with_frontal_images(source, projections)


def from_xml(found: Collection, need_images: bool) -> Source:
    by_id: dict[str, Report] = {}
    others = []
    for name, data in found.xml:
        where = f"{found.path}: {name!r}"
        root = _parsed(decoded(data, where), where)
        if root.tag != ROOT_TAG:
            others.append(name)
        elif by_id.setdefault((report := _report(root, where)).id, report) != report:
            raise CxrAlignError(f"{found.path} holds two different reports with uid {report.id}; one is {name!r}.")
    if not by_id:
        raise CxrAlignError(f"{found.path} holds XML, but no <{ROOT_TAG}> as Open-I's does. Make a table of it.")
    if others:
        warn(f"{found.path}: skipped {count(len(others), 'XML file')} with no Open-I report: {some(others)}.")
    reports = [by_id[uid] for uid in sorted(by_id, key=int)]
    source = Source("openi", TERMS, found.path, found.inputs, reports)
    if not need_images:
        return replace(source, reports=[replace(report, image=None, unusable=None) for report in reports])
    if projections := _projections_near(found.path):
        return _with_frontal_images(source, projections)
    warn(
        f"{PROJECTIONS_FILE} is not beside {found.path}, and the XML gives no view. Each report gets its first image "
        f"by name, of which about 15% are lateral, and `view` is null. Put that file there. {_REMEDY}"
    )
    return source


def _parsed(text: str, where: str) -> Element:
    def refuse_doctype(*_: object) -> NoReturn:
        raise CxrAlignError(f"{where} has a DOCTYPE, whose entities are unsafe to read. Open-I's have none. Remove it.")

    tree, parser = TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = refuse_doctype
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = tree.start, tree.end, tree.data
    try:
        parser.Parse(text.lstrip(), True)
    except expat.ExpatError as error:
        raise CxrAlignError(f"{where} is cut off or is not valid XML ({error}). Download or copy it again.") from None
    return tree.close()


def _report(root: Element, where: str) -> Report:
    if not (uid := next((_UID.fullmatch(tag.get("id", "")) for tag in root.iterfind("uId")), None)):
        raise CxrAlignError(f'{where} has no id such as <uId id="CXR1"/>. Download it again.')
    parts = [(part.get("Label", "").lower(), "".join(part.itertext()).strip()) for part in root.iter("AbstractText")]
    text = "\n\n".join("\n".join(body for label, body in parts if label == section) for section in COLUMNS[1:])
    first = min((name for tag in root.iterfind("parentImage") if (name := tag.get("id"))), default=None)
    image = first and relative_image(f"{first}.png", where)
    return Report(uid[1], text, image, study_id=uid[1], unusable=None if image else "no image")


def _projections_near(reports: Path) -> Path | None:
    """In the folder or beside the input, and above the folders that unpacking makes."""
    for folder in (reports, *reports.parents):
        if (folder / PROJECTIONS_FILE).is_file():
            return folder / PROJECTIONS_FILE
        if folder != reports and not TO_REPORTS.fullmatch(folder.name):
            break
    return None


def _with_frontal_images(source: Source, projections: Path) -> Source:
    """Each report's first frontal image by name, so that the order of the rows changes nothing."""
    columns = ("uid", "filename", "projection")
    frontal: dict[str, str] = {}
    for place, (uid, name, projection) in read_table(projections, columns, remedy=_REMEDY).rows(*columns):
        if projection.lower() == "frontal" and (image := relative_image(name, f"{projections}, {place}")):
            uid = uid.removesuffix(".0")  # as pandas may save it
            frontal[uid] = min(image, frontal.get(uid, image))
    reports = [
        replace(report, image=frontal[report.id], view="Frontal", unusable=None)
        if report.id in frontal
        else replace(report, image=None, unusable=report.unusable or "no frontal image")
        for report in source.reports
    ]
    return replace(source, inputs={**source.inputs, **file_digests(projections)}, reports=reports)
