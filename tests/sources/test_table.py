"""A hospital's export means what it looks like, and we read back what we wrote."""

import csv
import json
import random
import sys
from pathlib import Path

import openpyxl
import pandas
import pytest

from cxr_align import CxrAlignError, CxrAlignWarning, generate, label
from cxr_align.builder.cli import main
from cxr_align.builder.core.reports import Report
from cxr_align.builder.files.tables import csv_bytes, read_table
from cxr_align.builder.sources import Columns, read_source
from helpers import python


def reports(text):
    Path("r.csv").write_text(text, "utf-8")
    return read_source("r.csv", Columns()).reports


def patients(*cells):
    rows = "".join(f"{number};Edema.;{cell}\n" for number, cell in enumerate(cells))
    return [report.patient_id for report in reports(f"id;report;patient_id\n{rows}")]


def sheet_of(*rows):
    sheet = openpyxl.Workbook().active
    for row in rows:
        sheet.append(row)
    return sheet


def from_sheet(sheet):
    sheet.parent.save("r.xlsx")
    return read_source("r.xlsx", Columns()).reports


@pytest.mark.parametrize("gap", ["NULL", "NA", "#N/A", "n/a", r"\N", "nan", "None", "#REF!", "#DIV/0!", "#NV", "-"])
def test_a_gap_is_no_patient_and_no_file(gap):
    with pytest.warns(CxrAlignWarning) as caught:
        (report,) = reports(f"id,report,image,patient_id,study_id,view,split\n1,Edema.{f',{gap}' * 5}\n")
    assert {report.image, report.patient_id, report.study_id, report.view, report.split} == {None}
    assert report.unusable == "no image"
    assert any("'patient_id' is missing in 1 row" in str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (['="007"', '"=""008"""', "'-9"], ["007", "008", "-9"]),
        (["12.0", "", "12"], ["12", None, "12"]),
        (["12.0", "12.1"], ["12.0", "12.1"]),
        (["1.23456789012E+11", "12E45", "NAN1", "#12"], ["123456789012", "12E45", "NAN1", "#12"]),
    ],
)
def test_an_id_is_what_it_stands_for(cells, expected):
    assert patients(*cells) == expected


@pytest.mark.parametrize("cell", ["1.23457E+11", "1,23457E+11", "1.2345678901234568e+16", "1E+12"])
def test_a_rounded_id_is_refused(cell):
    with pytest.raises(CxrAlignError, match=r"line 2: 'patient_id' is .* rounded the ids"):
        patients(cell)
    assert label("r.csv", "labels.csv").rows == 1  # which has no use for patients


def test_a_number_too_long_for_excel_or_a_float_is_refused():
    with pytest.raises(CxrAlignError, match="rounded the ids"):
        from_sheet(sheet_of(["id", "report"], [1234567890123456, "Edema."]))
    with pytest.raises(CxrAlignError, match="rounded the ids"):
        read_source([{"id": 1, "report": "", "patient_id": 12345678901234567.0}], Columns())
    assert read_source([{"id": 12345678901234567, "report": ""}], Columns()).reports[0].id == "12345678901234567"


@pytest.mark.parametrize("cells", [["007", "7"], ["AB1", "ab1"], ["e\u0301", "é"]])
def test_spellings_of_one_patient_are_one(cells):
    with pytest.warns(CxrAlignWarning, match="count as one patient"):
        assert patients(*cells) == patients(*cells[::-1]) == [cells[0]] * 2


def test_ids_that_a_spreadsheet_may_have_rounded_get_a_warning():
    with pytest.warns(CxrAlignWarning, match="15th digit"):
        assert patients("123456789012345000") == ["123456789012345000"]


@pytest.mark.parametrize(
    "header",
    [
        "id,report,filename,subject_id,ViewPosition,study_id",
        "ID,Report Text,Image Path,PatientID,view position,StudyInstanceUID",
        "uid,TEXT,file_name,MRN,Projection,Study",
    ],
)
def test_the_fields_names_are_recognised_and_printed(header, capsys):
    rows = reports(f"{header}\n1,Edema.,2.png,p,PA,s\n2,Edema.,1.png,p,LATERAL,s\n")
    assert rows == [
        Report("1", "Edema.", "2.png", "p", "s", "PA"),
        Report("2", "Edema.", "1.png", "p", "s", "LATERAL", unusable="no frontal image"),
    ]
    assert main(["generate", "r.csv", "--out", "set"]) == 0
    printed = capsys.readouterr()
    for role, column in zip(["id", "text", "image", "patient", "view", "study"], header.split(","), strict=True):
        assert f"{role}  {column}\n" in printed.out
    assert "verdict can use\n       0  test" in printed.out and "warning: The verdict can use 0" in printed.err


def test_two_candidates_get_a_message_and_an_option_settles_it():
    with pytest.raises(CxrAlignError, match=r"'ViewPosition', 'projection' could give the view.*--view-column"):
        reports("id,report,projection,ViewPosition\n1,Edema.,L,PA\n")
    assert read_source("r.csv", Columns(view="projection")).reports[0].unusable == "no frontal image"
    with pytest.warns(CxrAlignWarning, match="'patient_id' is used; --patient-column"):
        assert reports("id,report,subject_id,patient_id\n1,Edema.,a,b\n")[0].patient_id == "b"


def test_an_image_gives_the_id_where_nothing_else_does():
    assert [(each.id, each.image) for each in reports("path,report\na/1.png,Edema.\n")] == [("a/1", "a/1.png")]


def test_kept_columns_reach_the_cases_and_the_reports():
    rows = [{"id": 1, "report": "Edema.", "Age": 57, "sex": None, "name": "A"}]
    generate(rows, "set", keep_columns=["age", "sex"], keep_all=True)
    case = json.loads(Path("set/cxr-align.json").read_text())["custom"]["1"]
    assert case["columns"] == json.loads(Path("set/reports.jsonl").read_text())["columns"] == {"age": "57", "sex": ""}
    with pytest.raises(CxrAlignError, match=r"no column 'site'.*Check --keep-columns"):
        generate(rows, "set", keep_columns="site")


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", None])
def test_too_many_rows_are_refused_before_any_is_read(monkeypatch, ending):
    monkeypatch.setattr("cxr_align.builder.files.tables.header.MOST_ROWS", 3)

    def saved(rows):
        frame = pandas.DataFrame({"id": ["", "1", "2", "3"][-rows:], "report": "Edema.\n\nMass."})
        frame.to_csv("r.csv"), frame.to_json("r.jsonl", orient="records", lines=True), frame.to_parquet("r.parquet")
        return f"r.{ending}" if ending else frame

    assert len(read_source(saved(3), Columns()).reports) == 3
    with pytest.raises(CxrAlignError, match="more than 3 rows, our limit"):  # and not of the first row's empty id
        read_source(saved(4), Columns())


@pytest.mark.parametrize("name", ["r.csv", "r.csv.gz", "r.jsonl", "r.json"])
def test_rows_are_counted_on_disk_so_that_long_ones_fill_no_memory(monkeypatch, name):
    monkeypatch.setattr("cxr_align.builder.files.tables.header._PIECE", 50)
    monkeypatch.setattr("cxr_align.builder.files.tables.header.MOST_ROWS", 40)
    frame = pandas.DataFrame({"id": range(41), "report": 'A 1" mass {a}.\r\n\nEdema.\n'})

    def saved(rows):
        if "csv" in name:
            rows.to_csv(name, lineterminator="\r\n,,\r\n")
        else:
            rows.to_json(name, orient="records", **{"lines": True} if name == "r.jsonl" else {"indent": 1})
        return name

    assert len(read_source(saved(frame[:40]), Columns()).reports) == 40
    monkeypatch.setattr("cxr_align.builder.files.reading.read_bytes", None)
    with pytest.raises(CxrAlignError, match="more than 40 rows, our limit"):
        read_source(saved(frame), Columns())


def test_a_merged_cell_belongs_to_each_of_its_rows():
    rows = [["id", "report", "patient_id"], [], [1, "a", "p1"], [2, "b"], [], [3, "c"], [4, "d", "p2"]]
    sheet = sheet_of(*rows)
    for cells in ("C1:C2", "C3:C5", "C7:C9"):
        sheet.merge_cells(cells)
    assert [report.patient_id for report in from_sheet(sheet)] == ["p1", "p1", None, "p2"]


def test_hidden_rows_are_refused_unless_they_are_empty():
    sheet = sheet_of(["id", "report", "image"], [1, "a", "#VALUE!"], [2, "b", "2.png"], [3, "c", "3.png"])
    sheet.parent.create_sheet("notes", 0).row_dimensions[2].hidden = True
    sheet.row_dimensions[9].hidden = True
    with pytest.warns(CxrAlignWarning, match="missing in 1 row"):
        assert [report.image for report in from_sheet(sheet)] == [None, "2.png", "3.png"]
    sheet.row_dimensions[3].hidden = True
    with pytest.raises(CxrAlignError, match=r"hidden by a filter .* row 3"):
        from_sheet(sheet)


def test_a_lateral_view_is_no_case():
    lateral = ["LATERAL", "lat", "LL", "Left Lateral", "L", "AP LLD", "RAO", "\uff2c\uff21\uff34"]
    others = ["PA", "AP supine", "Frontal", "PA and lateral", "portable", ""]
    found = reports("id,report,view\n" + "".join(f"{n},Edema.,{view}\n" for n, view in enumerate(lateral + others)))
    assert [report.unusable for report in found] == ["no frontal image"] * len(lateral) + [None] * len(others)
    assert label("r.csv", "labels.csv").rows == len(found)


def test_any_id_is_one_cell_that_starts_no_formula_and_reads_back():
    draw = random.Random(0)
    ids = ["a\r=1+1", *("".join(draw.choices('a=+-@",;\t\r\n é', k=5)).strip() or "a" for _ in range(500))]
    Path("t.csv").write_bytes(csv_bytes([("id", "reason"), *((name, "why") for name in ids)]))
    assert [cells[0] for _, cells in read_table(Path("t.csv"), ["id"], remedy="").rows("id")] == ids
    for separator in ",;\t":
        with Path("t.csv").open(newline="", encoding="utf-8") as file:
            cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
        assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


def test_our_labels_serve_for_awkward_ids():
    rows = [{"id": name, "report": "Cardiomegaly."} for name in ("a\r=1+1", "a\n=1+1", "=1", "-2", "NULL", "007")]
    label(rows, "labels.csv")
    assert generate(rows, "set", labeler="labels.csv").kept == len(rows)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("r.json", '[\n{"id": 1, "report": "a"},\n{"id": 2 "report": "b"}\n]', "line 3, column 10"),
        ("r.csv", "id,report\n1,a\n2,b\0\n", "line 3 holds a NUL"),
        ("r.xlsx", "", "is empty"),
    ],
)
def test_a_refusal_names_the_cause_and_its_line(name, text, cause):
    Path(name).write_text(text)
    with pytest.raises(CxrAlignError, match=cause):
        read_source(name, Columns())


def open_i(uids, projections):
    Path("indiana_projections.csv").write_text(f"uid;filename;projection\n{projections}", "utf-8")
    return reports("uid;findings;impression\n" + "".join(f"{uid};Edema.;\n" for uid in uids))


@pytest.mark.parametrize("uid", ["1003.0", "1,003", "1.003", "1\xa0003", "1.003E+03", "\uff11003"])
def test_open_is_tables_meet_however_a_spreadsheet_shows_a_uid(uid):
    for ours, theirs in ((uid, 1003), (1003, uid)):
        assert [(each.id, each.image) for each in open_i([ours], f"{theirs};a.png;frontal.")] == [("1003", "a.png")]


def test_a_projection_that_is_unknown_or_absent_is_not_taken_for_lateral():
    with pytest.warns(CxrAlignWarning, match=r"no row for 1 report \(uid '4'\)"):
        found = open_i(range(1, 5), "1;a.png;PA\n2;b.png;Lateral\n3;c.png;\n")
    assert [report.unusable for report in found[:3]] == [None, "no frontal image", "view unknown"]


CAPPED = """
import resource, sys
from cxr_align.builder.cli import main
held = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
for spare in (20, 60, 100):
    resource.setrlimit(resource.RLIMIT_AS, (held + spare * 2**20, resource.RLIM_INFINITY))
    print(main(["generate", "r.csv", "--out", "out"]))
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_table_too_large_for_the_memory_gets_one_message():
    Path("r.csv").write_text("id,report\n" + "".join(f"{n},{'x' * 1000}\n" for n in range(50_000)))
    result = python("-c", CAPPED)
    assert result.stdout.split() == ["2"] * 3 and result.stderr.count("not enough memory") == 3, result.stderr
