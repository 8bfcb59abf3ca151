"""`read_source`: MIMIC's reports, on made-up stand-ins, and Open-I's XML."""

import gzip
import io
import random
import tarfile
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from cxr_align import CxrAlignError, CxrAlignWarning, generate
from cxr_align.builder.core import limits
from cxr_align.builder.core.reports import Report
from cxr_align.builder.sources import Columns, archives, read_source
from helpers import CASE, VERSION_ROOT, dicom_id, load, mirror, patient, study, write_image, write_set

TEXT = "      FINAL REPORT\n INDICATION:  ___ with cough, on {} µg\n \n IMPRESSION:  Mild\n cardiomegaly.\n"
# By study: the views of its images, and its split.
STUDIES = [
    (["AP", "LATERAL", "PA", "PA"], "train"),
    (["", "AP"], "train"),
    (["LATERAL", "AP LLD"], "validate"),
    ([""], "validate"),
    (["LL", ""], "test"),
    (["PA"], "test"),
]
REPORTS = {f"files/p{patient(n)[:2]}/p{patient(n)}/s{study(n)}.txt": TEXT.format(n).encode() for n in range(6)}
FIRST = next(iter(REPORTS))
LITTER = {"files/index.html": b"<html>", f"__MACOSX/files/._s{study(0)}.txt": b"\0\5", "LICENSE.txt": b"Terms"}
METADATA, SPLIT = "mimic-cxr-2.0.0-metadata.csv.gz", "mimic-cxr-2.0.0-split.csv.gz"
ZIP = "mimic-cxr-reports.zip"
MIRROR = "mirror/physionet.org/files/mimic-cxr/2.1.0"
EXPECTED = [
    Report(name, TEXT.format(n), None, patient(n), study(n), view, split, unusable)
    for n, (name, view, split, unusable) in enumerate(
        [
            (dicom_id(2), "PA", "train", None),
            (dicom_id(11), "AP", "train", None),
            (study(2), None, "validation", "no frontal image"),
            (study(3), None, "validation", "view unknown"),
            (study(4), None, "test", "view unknown"),
            (dicom_id(50), "PA", "test", None),
        ]
    )
]


def read(path, columns=None, **options):
    return read_source(Path(path).resolve(), columns or Columns(), **options)


def write(folder, files):
    for name, data in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(data)


def zipped(files, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, data in files.items():
            member = zipfile.ZipInfo(name)
            member.extra = b"\xfe\xca\x02\x00ab"
            archive.writestr(member, data, method)
    return out.getvalue()


def tarred(files, kind=tarfile.REGTYPE):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.type = len(data), kind
            archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


def tables(edit=lambda text: text, order=1):
    rows = [
        (f"{dicom_id(10 * n + index)},{patient(n)},{study(n)}", view, split)
        for n, (views, split) in enumerate(STUDIES)
        for index, view in enumerate(views)
    ][::order]
    texts = {
        METADATA: "dicom_id,subject_id,study_id,ViewPosition\n" + "".join(f"{ids},{view}\n" for ids, view, _ in rows),
        SPLIT: "dicom_id,subject_id,study_id,split\n" + "".join(f"{ids},{split}\n" for ids, _, split in rows),
    }
    return {name: gzip.compress(edit(text).encode(), mtime=0) for name, text in texts.items()}


def renamed(change):
    return {change(name): data for name, data in REPORTS.items()}


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({ZIP: zipped(REPORTS | LITTER)}, ZIP),
        ({ZIP: zipped(REPORTS), FIRST: b"Half a download"}, "."),
        ({"r.ZIP": zipped(dict(reversed(REPORTS.items())), zipfile.ZIP_STORED)}, "r.ZIP"),
        ({"r.zip": zipped(renamed(lambda name: name.replace("/", "\\")))}, "r.zip"),
        ({"r.zip": zipped(renamed(lambda name: f"../{name}"))}, "r.zip"),
        ({"r.tar.gz": gzip.compress(tarred(LITTER | REPORTS))}, "r.tar.gz"),
        ({"r.tar": tarred(renamed(lambda name: f"./{'long/' * 30}{name}"))}, "r.tar"),
        (REPORTS | LITTER | {FIRST.replace(".txt", " (2).txt"): REPORTS[FIRST], "notes.xml": b"<a/>"}, "."),
        (REPORTS, "files"),
        (renamed(lambda name: name.replace("files", "texts")), "texts"),
        (renamed(lambda name: f"mimic-cxr-reports/{name}"), "mimic-cxr-reports/files"),
        (renamed(lambda name: Path(name).name), "."),
        ({name: data.decode().replace("\n", "\r\n").encode("cp1252") for name, data in REPORTS.items()}, "."),
        ({name: data.decode().replace("\n", "\r").encode("utf-16") for name, data in REPORTS.items()}, "."),
    ],
    ids=range(14),
)
def test_mimic_gives_the_same_reports_however_it_is_packed(files, named):
    write("my data", files | tables())
    source = read(Path("my data", named))
    assert (source.name, source.reports) == ("mimic", EXPECTED)
    assert "PhysioNet" in source.terms
    assert [path.name for path in Path.cwd().iterdir()] == ["my data"]


@pytest.mark.parametrize("level", [MIRROR + "/files", MIRROR, *Path(MIRROR).parents[:-1]])
@pytest.mark.parametrize("files", [REPORTS, REPORTS | {ZIP: zipped(REPORTS)}], ids=["tree", "zip"])
def test_any_level_of_a_mirror_finds_the_tables_in_the_jpg_mirror(level, files):
    write(MIRROR, files | LITTER)
    write(Path("mirror", VERSION_ROOT), tables())
    assert read(level).reports == EXPECTED


def test_one_patient_or_one_report_can_be_named():
    write(MIRROR, REPORTS | tables())
    assert read(Path(MIRROR, FIRST).parent).reports == EXPECTED[:2]
    assert read(Path(MIRROR, FIRST)).reports == EXPECTED[:1]


@pytest.mark.parametrize(
    "saved",
    [
        tables(order=-1),
        tables(lambda text: "\ufeffMIMIC\n\n" + text.lower().replace(",", ";").replace("\n", "\r\n;;;\r\n")),
        tables(lambda text: text.replace(f"{study(0)},", f"{study(0)}.0,").replace(",\n", ",NA\n")),
    ],
    ids=range(3),
)
def test_named_tables_come_first_and_may_be_saved_in_any_way(saved):
    write(".", {ZIP: zipped(REPORTS), METADATA: b"x", SPLIT: b"x", "m.csv": saved[METADATA], "s.csv": saved[SPLIT]})
    source = read(ZIP, metadata=Path("m.csv"), split_table=Path("s.csv"))
    assert source.reports == EXPECTED
    assert list(source.inputs) == [ZIP, "m.csv", "s.csv"]


def test_a_folder_has_one_digest_which_follows_its_reports_alone():
    write("a", REPORTS | tables())
    write("b", REPORTS | LITTER | tables())
    inputs = read("a").inputs
    assert list(inputs) == ["reports/", METADATA, SPLIT]
    assert read("b/files").inputs == inputs
    write("b", {FIRST: REPORTS[FIRST].replace(b"Mild", b"Mold")})
    assert read("b").inputs["reports/"] != inputs["reports/"]


def test_a_study_that_the_tables_lack_or_give_to_another_patient_is_unusable():
    moved = renamed(lambda name: name.replace(f"p{patient(5)}/s{study(5)}", f"p9/s{study(5)}"))
    write(".", {ZIP: zipped(moved | {"s99999999.txt": b""})} | tables())
    with pytest.warns(CxrAlignWarning, match="no row for 1 report"):
        assert [(report.id, report.unusable) for report in read(ZIP).reports[5:]] == [
            (study(5), "another patient in the metadata table"),
            ("99999999", "study not in the metadata table"),
        ]
    with pytest.warns(CxrAlignWarning):
        assert read(ZIP, split="test").reports[-1].unusable == "split unknown"


def test_one_split_is_kept_and_the_rest_accounted_for():
    write(".", {ZIP: zipped(REPORTS)} | tables())
    other = ["not in the validation split"] * 2
    reasons = [report.unusable for report in read(ZIP, split="validate").reports]
    assert reasons == [*other, "no frontal image", "view unknown", *other]
    Path("r.csv").write_text("id,report,image,split\n1,a,1.png,val\n2,b,,val\n3,c,3.png,train\n4,d,4.png,\n")
    reasons = [report.unusable for report in read("r.csv", split="validation").reports]
    assert reasons == [None, "no image", other[0], "split unknown"]


def test_missing_tables():
    write(".", {ZIP: zipped(REPORTS)})
    with pytest.raises(CxrAlignError, match=f"--metadata.*wget.*{METADATA}"):
        read(ZIP)
    write(".", {METADATA: tables()[METADATA]})
    with pytest.warns(CxrAlignWarning, match="no split.*--split-table"):
        assert read(ZIP).reports == [replace(report, split=None) for report in EXPECTED]
    with pytest.raises(CxrAlignError, match=f"--split needs it.*{SPLIT}"):
        read(ZIP, split="test")


def test_labelling_needs_no_images_and_no_tables():
    kaggle = b"uid,findings,impression\n7.0,Edema.,Mass.\n"
    write(".", {ZIP: zipped(REPORTS), "7.xml": xml(7, images=()), "k.csv": kaggle})
    write(".", {"r.csv": b"id,report,image\n1,a,\n2,b,/2.png\n"})
    assert read(ZIP, need_images=False).reports == [
        Report(study(n), TEXT.format(n), patient_id=patient(n), study_id=study(n)) for n in range(6)
    ]
    for name in ("7.xml", "k.csv"):
        assert read(name, need_images=False).reports == [Report("7", "Edema.\n\nMass.", study_id="7")]
    assert read("r.csv", need_images=False).reports == [Report("1", "a"), Report("2", "b")]


def test_a_mimic_set_loads_with_its_images_and_splits():
    write(".", {ZIP: zipped(REPORTS)} | tables())
    for n in (2, 11, 50):
        write_image(f"images/{dicom_id(n)}.jpg", grey=n)
    assert generate(ZIP, "set").excluded == {"view unknown": 2, "no frontal image": 1}
    greys = {name: [row["image"].getpixel((0, 0)) for row in rows] for name, rows in load(image_dir="images").items()}
    assert greys == {"train": [2, 11], "test": [50]}


def test_a_jpg_mirror_is_told_where_reports_are():
    with pytest.raises(CxrAlignError, match=r"MIMIC-CXR-JPG has none.*mimic-cxr-reports\.zip"):
        read(mirror())


def xml(uid, findings="Edema.", images=("IM-1-2001", "IM-1-1001"), prolog=""):
    sections = {"INDICATION": "Pneumonia", "IMPRESSION": "Mass.", "FINDINGS": findings}
    return (
        f'<?xml version="1.0" encoding="utf-8"?>{prolog}<eCitation><uId id="CXR{uid}"/><Abstract>'
        + "".join(f'<AbstractText Label="{label}">{text}</AbstractText>' for label, text in sections.items())
        + "</Abstract><MeSH><major>Fracture</major></MeSH>"
        + "".join(f'<parentImage id="CXR{uid}_{image}"/>' for image in images)
        + "</eCitation>"
    ).encode()


XML = {
    "ecgen-radiology/10.xml": xml(10),
    "ecgen-radiology/11.xml": xml(11, "", images=()),
    "ecgen-radiology/9.xml": xml(9, "A &lt;5 µm nodule.").decode().encode("cp1252"),
    "ecgen-radiology/._9.xml": b"\0\5",
}
PROJECTIONS = b"uid,filename,projection\n9,9_IM-1-1001.dcm.png,Lateral\n9.0,9_IM-1-2001.dcm.png,Frontal\n"


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"r.tgz": gzip.compress(tarred(XML))}, "r.tgz"),
        ({"NLMCXR_reports.tgz": gzip.compress(tarred(XML))}, "."),
        ({"r.zip": zipped(XML)}, "r.zip"),
        (XML, "."),
        (XML, "ecgen-radiology"),
    ],
    ids=range(5),
)
def test_open_i_xml_takes_its_views_from_the_projections_file(files, named):
    write("openi", files | {"indiana_projections.csv": PROJECTIONS})
    source = read(Path("openi", named))
    assert (source.name, len(source.inputs)) == ("openi", 2)
    assert source.reports == [
        Report("9", "A <5 µm nodule.\n\nMass.", "9_IM-1-2001.dcm.png", study_id="9", view="Frontal"),
        Report("10", "Edema.\n\nMass.", study_id="10", unusable="no frontal image"),
        Report("11", "\n\nMass.", study_id="11", unusable="no image"),
    ]


def test_open_i_xml_alone_asks_for_the_views():
    write("openi", XML | {"settings.xml": b"<settings/>"})
    with pytest.warns(CxrAlignWarning, match="skipped 1 XML file"):
        assert len(read("openi", need_images=False).reports) == 3
        with pytest.raises(CxrAlignError, match=r"indiana_projections\.csv is not beside .* Kaggle"):
            read("openi")


def test_columns_are_kept_from_mimics_metadata_and_open_is_table():
    write(".", {ZIP: zipped(REPORTS), "k.csv": b"uid,findings,impression,site\n9,Edema.,,ward\n"} | tables())
    write(".", {"indiana_projections.csv": PROJECTIONS})
    assert [each.columns for each in read(ZIP, keep=["viewposition"]).reports[:2]] == [
        {"viewposition": "PA"},
        {"viewposition": "AP"},
    ]
    assert read("k.csv", keep=["site"]).reports[0].columns == {"site": "ward"}
    with pytest.raises(CxrAlignError, match=r"no column 'sex'.*--keep-columns"):
        read(ZIP, keep=["sex"])


NLM = ["CXR1_1_IM-0001-3001.png", "CXR11_IM-0001-3001.png"]
KAGGLE = ["1_IM-0001-3001.dcm.png", "11_IM-0001-3001.dcm.png"]


@pytest.mark.parametrize(
    ("named", "folder", "saved"), [(NLM, "images/images_normalized", KAGGLE), (KAGGLE, "NLMCXR_png", NLM)]
)
def test_open_i_images_load_under_either_name(named, folder, saved):
    write_set("set", {str(n): CASE | {"image": name} for n, name in enumerate(named)}, "openi")
    for n, name in enumerate(saved):
        write_image(Path("openi", folder, name), grey=n)
    assert [row["image"].getpixel((0, 0)) for row in load(image_dir="openi")["test"]] == [0, 1]


BOMB = "<!DOCTYPE a [<!ENTITY e0 'x'>" + "".join(f"<!ENTITY e{n + 1} '{f'&e{n};' * 10}'>" for n in range(9)) + "]>"
LOGIN = b"<!DOCTYPE html><html>Log in</html>"
LARGE = {"s9.txt": b" " * (limits.LARGEST_REPORT_FILE + 1)}
TABLE = {"r.csv": b"id,report\n1,Cardiomegaly.\n"}


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"r.zip": zipped(REPORTS)[:-30]}, {}, r"r\.zip is cut off"),
        ({"r.zip": zipped(REPORTS, zipfile.ZIP_STORED).replace(b"Mild", b"Mold")}, {}, "damaged"),
        ({"r.zip": b""}, {}, "cut off"),
        ({"r.zip": LOGIN}, {}, "login page"),
        ({"r.zip": zipped({FIRST: LOGIN})}, {}, f"s{study(0)}.txt' is an HTML page"),
        ({"r.zip": zipped({FIRST: b"\0\1"})}, {}, "is not text"),
        ({"r.zip": zipped(REPORTS, zipfile.ZIP_BZIP2)}, {}, "Unpack it"),
        ({"r.zip": zipped(LITTER)}, {}, "holds no reports"),
        ({"r.zip": zipped(REPORTS | XML)}, {}, "holds both"),
        ({"r.zip": zipped(REPORTS | {f"s{study(0)}.txt": b"Edema."})}, {}, f"different reports of study {study(0)}"),
        ({"r.zip": zipped(XML | {"x.xml": xml(9)})}, {}, "different reports with uid 9"),
        ({"r.zip": zipped(LARGE)}, {}, "larger than 1,000,000 bytes"),
        ({"r.tar": tarred(LARGE)}, {}, "larger than 1,000,000 bytes"),
        (LARGE, {}, "larger than 1,000,000 bytes"),
        ({"r.tgz": gzip.compress(tarred(REPORTS))[:-4]}, {}, r"r\.tgz is cut off"),
        ({"r.tar": tarred(REPORTS)[:2048]}, {}, "cut off"),
        ({"r.tar": tarred({FIRST: b""}, tarfile.SYMTYPE)}, {}, "is a link"),
        ({"1.xml": xml(1, "&e9;", prolog=BOMB)}, {}, "DOCTYPE"),
        ({"1.xml": xml(1, "Cardiomegaly.")[:-20]}, {}, r"1\.xml' is cut off"),
        ({"1.xml": xml("")}, {}, "has no id"),
        ({"1.xml": xml(1, images=["/../../x"])}, {}, "leads outside"),
        ({"1.xml": b"<report>Cardiomegaly.</report>"}, {}, "no <eCitation>"),
        ({"1.xml": xml(1)}, {"split": "test"}, "no official splits.*Leave out --split"),
        (
            {"k.csv": b"uid,findings,impression\n1,a,b\n", "indiana_projections.csv": b"uid,filename,projection\n"},
            {"split": "test"},
            "no `split` column.*Leave out --split",
        ),
        (TABLE, {"split": "test"}, "no `split` column"),
        (TABLE, {"split": "tset"}, "Use train, validation or test"),
        (TABLE, {"split": 1}, "Unknown split"),
        (TABLE, {"metadata": Path(METADATA)}, "Leave out --metadata"),
        ({ZIP: zipped(REPORTS)}, {"columns": Columns(text="note")}, "Leave out --text-column"),
        ({ZIP: zipped(REPORTS)}, {"metadata": Path(SPLIT)}, "no column 'ViewPosition'"),
        ({ZIP: zipped(REPORTS)}, {"split_table": Path("absent.csv")}, "does not exist"),
        ({ZIP: zipped(REPORTS)} | tables(lambda text: text.replace(study(5), "9.5E+07")), {}, "whole numbers"),
        ({ZIP: zipped(REPORTS)} | tables(lambda text: text.replace(dicom_id(50), "")), {}, "dicom_id is empty"),
        ({ZIP: zipped(REPORTS)} | tables(lambda text: text.replace(dicom_id(50), dicom_id(2))), {}, "two studies"),
        ({ZIP: zipped(REPORTS)} | tables(lambda text: text.replace("train", "test", 1)), {}, "second split"),
    ],
    ids=range(35),
)
def test_bad_input_is_named_without_report_text(files, options, message):
    write(".", tables() | files)
    with pytest.raises(CxrAlignError, match=message) as error:
        read(next(iter(files)), **options)
    assert "ardiomegaly" not in str(error.value)


@pytest.mark.parametrize("name", ["r.zip", "r.tgz", "padded.tgz", "folder"])
def test_the_unpacked_size_is_limited(monkeypatch, name):
    monkeypatch.setattr(limits, "LARGEST_FILE", 50_000)
    many = {f"s9{n}.txt": b" " * 10_000 for n in range(6)}
    padded = tarred({"image.png": bytes(60_000)} | REPORTS)
    write(".", {"r.zip": zipped(many), "r.tgz": gzip.compress(tarred(many)), "padded.tgz": gzip.compress(padded)})
    write("folder", many)
    with pytest.raises(CxrAlignError, match="more than 50,000 bytes"):
        read(name)


@pytest.mark.parametrize(
    ("name", "whole"), [("r.zip", zipped(REPORTS)), ("r.tgz", gzip.compress(tarred(REPORTS), mtime=0))], ids=range(2)
)
def test_a_damaged_archive_is_refused_or_read_right(name, whole):
    def texts():
        return dict(archives.archive_files(Path(name), lambda member: member.endswith(".txt")))

    draw, refused = random.Random(0), 0
    for at in range(len(whole)):
        flipped = whole[:at] + bytes([whole[at] ^ draw.randrange(1, 256)]) + whole[at + 1 :]
        for damaged in (whole[:at], flipped):
            write(".", {name: damaged})
            try:
                assert texts() == REPORTS
            except CxrAlignError:
                refused += 1
    assert refused > len(whole)


def test_open_i_xml_gives_the_reports_of_the_csv(shared):
    from_csv = read(shared / "data/openi/indiana_reports.csv").reports
    from_xml = read(shared / "data/openi/NLMCXR_reports.tgz").reports
    assert [report for report in from_xml if report.unusable != "no image"] == from_csv
    assert (len(from_xml), len(from_csv)) == (2972, 2896)
