"""Open-I (Indiana University), as Kaggle's CSV or NLM's XML. Only Kaggle's projections file says what is frontal."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, fromstring

from ..core.cases import relative_image
from ..core.errors import CxrAlignError, count, some, warn
from ..core.reports import Ids, Report, warn_of_unlisted
from ..files.folder_scan import TO_REPORTS
from ..files.reading import decoded
from ..files.tables import Table, read_table
from ..files.tables.cells import is_gap, names_nothing, whole_id
from .kind import AsFiles, AsTable, File, Found, Kind, Request
from .views import NO_FRONTAL_IMAGE, VIEW_UNKNOWN, why_not_frontal

PROJECTIONS_FILE = "indiana_projections.csv"
COLUMNS = ("uid", "findings", "impression")
ROOT_TAG = "eCitation"

_REMEDY = "It comes with Open-I's reports on Kaggle and says which images are frontal."
_FOLDERS = re.compile("NLMCXR_reports|ecgen-radiology", re.IGNORECASE)
_UID = re.compile(r"(?:CXR)?(\d{1,18})")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,. ']\d{3})+")


def _from_table(table: Table, request: Request) -> Found:
    """Kaggle's CSV."""
    table.require(request.keep, remedy="Check --keep-columns.")
    ids, reports = Ids(table.path, "uid"), []
    for place, (cell, findings, impression, *cells) in table.rows(*COLUMNS, *request.keep):
        uid, kept = ids.checked(_uid(cell, table, place), place), dict(zip(request.keep, cells, strict=True))
        reports.append(Report(uid, _text([findings, impression]), study_id=uid, columns=kept or None))
    if not request.need_images:
        return Found(reports)
    if isinstance(table.path, str):
        raise CxrAlignError(
            f"{table.path} has Open-I's columns, and no images. Name the file, with {PROJECTIONS_FILE} beside it; "
            "or give the columns id, report and image."
        )
    if not (projections := table.path.with_name(PROJECTIONS_FILE)).exists():
        raise CxrAlignError(f"{projections} is missing. {_REMEDY} Put it beside the reports.")
    return _with_frontal_images(reports, projections)


def _uid(cell: str, table: Table, place: str) -> str:
    """It is a whole number, however pandas or a spreadsheet has shown it: 1003.0, 1,003 or 1.003E+03."""
    number = whole_id(normalize("NFKC", cell), table.path, place, "uid").removesuffix(".0")
    return re.sub(r"\D", "", number) if _GROUPED.fullmatch(number) else number


def _from_xml(path: Path, files: Iterator[File], request: Request) -> Found:
    if request.keep:
        raise CxrAlignError(f"{path} is XML, which has no columns. Leave out --keep-columns.")
    by_id: dict[str, Report] = {}
    others = []
    for name, data in files:
        where = f"{path}: {name!r}"
        root = _parsed(decoded(data, where), where)
        if root.tag != ROOT_TAG:
            others.append(name)
        elif by_id.setdefault((report := _report(root, where)).id, report) != report:
            raise CxrAlignError(f"{path} holds two different reports with uid {report.id}; one is {name!r}.")
    if not by_id:
        raise CxrAlignError(f"{path} holds XML, but no <{ROOT_TAG}> as Open-I's does. Make a table of it.")
    if others:
        warn(f"{path}: skipped {count(len(others), 'XML file')} with no Open-I report: {some(others)}.")
    reports = [by_id[uid] for uid in sorted(by_id, key=int)]
    if not request.need_images:
        return Found([replace(report, image=None, unusable=None) for report in reports])
    return _with_frontal_images(reports, _projections_near(path))


def _parsed(text: str, where: str) -> Element:
    try:
        return fromstring(text.lstrip(), forbid_dtd=True)
    except DefusedXmlException:
        raise CxrAlignError(
            f"{where} has a DOCTYPE, whose entities are unsafe to read. Open-I's have none. Remove it."
        ) from None
    except ParseError as error:
        raise CxrAlignError(f"{where} is cut off or is not valid XML ({error}). Download or copy it again.") from None


def _report(root: Element, where: str) -> Report:
    if not (uid := next((_UID.fullmatch(tag.get("id", "")) for tag in root.iterfind("uId")), None)):
        raise CxrAlignError(f'{where} has no id such as <uId id="CXR1"/>. Download it again.')
    parts = [(part.get("Label", "").lower(), "".join(part.itertext()).strip()) for part in root.iter("AbstractText")]
    text = _text("\n".join(body for label, body in parts if label == section) for section in COLUMNS[1:])
    first = min((name for tag in root.iterfind("parentImage") if (name := tag.get("id"))), default=None)
    image = first and relative_image(f"{first}.png", where)
    return Report(uid[1], text, image, study_id=uid[1], unusable=None if image else "no image")


def _text(sections: Iterable[str]) -> str:
    """Its de-identifier wrote XXXX for each word that it removed. The reader knows underscores as such."""
    return "\n\n".join("" if is_gap(section) else section for section in sections).replace("XXXX", "____")


def _projections_near(xml: Path) -> Path:
    """In the folder or beside the input, and above the folders that unpacking makes."""
    for folder in (xml, *xml.parents):
        if (folder / PROJECTIONS_FILE).is_file():
            return folder / PROJECTIONS_FILE
        if folder != xml and not (TO_REPORTS.fullmatch(folder.name) or _FOLDERS.fullmatch(folder.name)):
            break
    raise CxrAlignError(f"{PROJECTIONS_FILE} is not beside {xml}, and the XML gives no view. {_REMEDY} Put it there.")


def _with_frontal_images(reports: list[Report], projections: Path) -> Found:
    """Each report's first frontal image by name, so that the order of the rows changes nothing."""
    columns = ("uid", "filename", "projection")
    table = read_table(projections, columns, remedy=_REMEDY)
    frontal: dict[str, str] = {}
    reasons: dict[str, str] = {}  # for each listed report, should it have no frontal image
    for place, (cell, name, view) in table.rows(*columns):
        reasons.setdefault(uid := _uid(cell, table, place), NO_FRONTAL_IMAGE)
        if (reason := why_not_frontal(view)) == VIEW_UNKNOWN:
            reasons[uid] = reason
        elif not (reason or names_nothing(name)) and (image := relative_image(name, f"{projections}, {place}")):
            frontal[uid] = min(image, frontal.get(uid, image))
    # Kaggle's two tables list the same reports. The XML, which names its own images, has more.
    warn_of_unlisted(projections, "uid", [e.id for e in reports if not (e.id in reasons or e.image or e.unusable)])
    reports = [
        replace(report, image=frontal[report.id], view="Frontal", unusable=None)
        if report.id in frontal
        else replace(report, image=None, unusable=report.unusable or reasons.get(report.id, NO_FRONTAL_IMAGE))
        for report in reports
    ]
    return Found(reports, [projections])


KIND = Kind(
    "openi",
    "Open-I",
    ("openi",),
    table=AsTable(COLUMNS, _from_table),
    files=AsFiles(r".*\.xml", _from_xml, marker=ROOT_TAG.encode(), folders=_FOLDERS.pattern),
    published_as=[r"indiana_reports\.csv", r"NLMCXR_reports\.(tgz|tar(\.gz)?)"],
)
