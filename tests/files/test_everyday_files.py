"""Every reader gives the same result for a file as people really save it."""

import csv
import io
import json
from pathlib import Path

import openpyxl
import pytest

from cxr_align import CxrAlignError, generate, label
from helpers import CASE, ROOT, dicom_id, load, published, python, write_set

REPORTS = [
    ["id", "report", "patient_id"],
    ["007", "HISTORY: Café au lait spot.\nFINDINGS: A 5 mm nodule in the right upper lobe.", "012-µé"],
    ["008", "None", "013"],
    ["009", "Mild cardiomegaly; small left pleural effusion.", "NA"],
]
LABELS = [["id", "Lung Lesion", "Cardiomegaly"], ["007", "1", ""], ["008", "", ""], ["009", "0", "1"]]
TEMPLATES = [["template", "findings"], ["No {finding} is seen.", ""], ["There is no {finding}.", "Cardiomegaly"]]
SPLITS = [["dicom_id", "study_id", "subject_id", "split"], [dicom_id(0), "95000000", "90000000", "validate"]]

pytestmark = pytest.mark.filterwarnings("ignore::cxr_align.CxrAlignWarning")


def separated(rows, name, encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    Path(f"{name}.csv").write_bytes(text.getvalue().encode(encoding))
    return f"{name}.csv"


def workbook(name, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(f"{name}.xlsx")
    return f"{name}.xlsx"


def untidy(rows):
    return [["Export of 1 May"], [], [f" {name.upper().replace('_', ' ')} " for name in rows[0]], [], *rows[1:], []]


def records(rows, name):
    Path(f"{name}.json").write_text(json.dumps([dict(zip(rows[0], row, strict=True)) for row in rows[1:]], indent=1))
    return f"{name}.json"


WAYS = {
    "byte-order mark": lambda rows, name: separated(rows, name, "utf-8-sig"),
    "Windows": lambda rows, name: separated(rows, name, "cp1252", delimiter=";"),
    "UTF-16 with tabs": lambda rows, name: separated(rows, name, "utf-16", delimiter="\t"),
    "untidy": lambda rows, name: separated(untidy(rows), name),
    "Excel": lambda rows, name: workbook(name, notes=[["Ask before sharing"]], data=rows),
    "untidy Excel": lambda rows, name: workbook(name, data=untidy(rows)),
    "JSON list": records,
}


def generated(reports=None, **options):
    generate(reports or separated(REPORTS, "reports"), "out", **options)
    return json.loads(Path("out/cxr-align.json").read_text())["custom"], Path("out/excluded.csv").read_text()


def split_of(table):
    published("set", 1)
    Path(table).rename(f"set/mimic-cxr-2.0.0-split{Path(table).suffix}")
    splits = {name: rows["patient_id"][:] for name, rows in load(missing_images="keep").items()}
    next(Path("set").glob("mimic-*")).unlink()
    return splits


READERS = {
    "reports": (REPORTS, generated),
    "labels": (LABELS, lambda file: generated(labeler=file)),
    "templates": (TEMPLATES, lambda file: generated(templates=file)),
    "MIMIC's table": (SPLITS, split_of),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("reader", READERS)
def test_a_table_gives_the_same_however_it_was_saved(reader, way):
    rows, read = READERS[reader]
    assert read(WAYS[way](rows, "my file")) == read(separated(rows, "clean", lineterminator="\n"))


def test_the_clean_files_give_the_right_values():
    cases, excluded = generated()
    assert [(name, case.get("patient_id")) for name, case in cases.items()] == [("007", "012-µé"), ("009", None)]
    assert cases["007"]["chosen"] == "Lung Lesion"
    assert excluded == "id,reason\n008,no positive finding\n"
    assert split_of(separated(SPLITS, "clean")) == {"validation": ["90000000"]}


def test_an_excel_number_is_the_id_that_it_shows():
    book = openpyxl.Workbook()
    for row in (["id", "report"], [7, "Cardiomegaly._x000D_\nSmall left effusion."], [8.0, "Cardiomegaly."]):
        book.active.append(row)
    book.active["A2"].number_format = "000"
    book.save("r.xlsx")
    cases, _ = generated("r.xlsx")
    assert list(cases) == ["007", "8"]
    assert cases["007"]["report"] == "Cardiomegaly. Small left pleural effusion."


def test_a_table_on_two_sheets_is_ambiguous():
    with pytest.raises(CxrAlignError, match="several sheets: 'May', 'June'"):
        generated(workbook("r", May=REPORTS, June=REPORTS))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_json_in_any_encoding_and_under_the_home_folder(encoding, monkeypatch):
    case = CASE | {"report": "A 5 µm café nodule."}
    file = write_set("my set", {}) / "cxr-align.json"
    file.write_text(json.dumps({"mine": {"007": case}}, ensure_ascii=False, indent=1), encoding, newline="\r\n")
    monkeypatch.setenv("HOME", str(Path.cwd()))
    row = load(data_dir="~/my set", missing_images="keep")["test"][0]
    assert (row["id"], row["text"]) == ("007", case["report"])


@pytest.mark.parametrize(
    "typed",
    [
        "<p><b>HISTORY:</b> Pneumonia <5 days.</p><p><b>FINDINGS:</b> Mild cardiomegaly<br/>Nodule.&nbsp;</p>",
        '<div class="a">HISTORY: Pneumonia &lt;5 days.</div><h2>FINDINGS</h2><ul><li>Mild cardiomegaly<li>Nodule</ul>',
        "**HISTORY:** Pneumonia.\n\n**FINDINGS:** **Mild cardiomegaly.** Nodule.",
        "\x1b[32mMild cardiomegaly.\x1b[0m Nodule.\0\0",
    ],
)
def test_formatting_in_a_report_is_not_text(typed):
    marked, plain = (
        records([["id", "report"], ["1", text]], name)
        for name, text in (("marked", typed), ("plain", "Mild cardiomegaly. Nodule."))
    )
    assert generated(marked) == generated(plain)
    label(marked, "labels.csv", mentions="mentions.csv")
    spans = csv.DictReader(Path("mentions.csv").read_text().splitlines())
    assert [typed[int(span["start"]) : int(span["end"])] for span in spans] == ["cardiomegaly", "Nodule"]


def test_an_id_that_the_terminal_cannot_show_is_escaped():
    write_set("set", {"é": CASE | {"omitted": CASE["report"]}}, "mine")
    result = python("-m", "cxr_align", "check", "set", path=ROOT, PYTHONIOENCODING="ascii")
    assert result.returncode == 1 and r"'\xe9'" in result.stdout


def test_a_sheet_with_a_title_and_other_names_gets_its_columns_listed():
    book = openpyxl.Workbook()
    for row in (["Radiology export"], [], ["Number", "Prose"], ["007", "Mild cardiomegaly."]):
        book.active.append(row)
    book.save("reports.xlsx")
    with pytest.raises(CxrAlignError, match=r"Its columns are: Number, Prose\."):
        generate("reports.xlsx", "set")
