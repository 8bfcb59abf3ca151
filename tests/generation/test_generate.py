"""`generate`: users' tables in, three files out."""

import csv
import hashlib
import inspect
import io
import json
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from cxr_align import CxrAlignError, CxrAlignWarning, generate, label, read_reports
from helpers import ROOT, load, write_image

HEADER = ["id", "report", "image", "patient_id"]
ROWS = [
    ["007", 'A 5 mm "ovoid" nodule; no effusion,\nno edema. Hernia à gauche.', "a/007.png", "01"],
    ["008", "None", "008.png", "02"],
    ["=1+1", "Clear lungs.", "009.png", "03"],
    ["010", "Cardiomegaly.", "", "04"],
    ["011", "Small left effusion. Scoliosis.", "011.png", ""],
]
DEMO = ROOT / "builder/demo/reports.csv"


def table(rows=None, delimiter=",", newline="\n"):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator=newline).writerows(rows or [HEADER, *ROWS])
    return out.getvalue()


def generated(content, name="reports.csv", out="out", **options):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    generate(name, out, **options)
    return files(out)


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def parquet(records):
    out = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), out)
    return out.getvalue()


RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def test_the_three_files():
    written = generated(table(), source="ward")
    assert set(written) == {"cxr-align.json", "excluded.csv", "provenance.json"}
    cases = json.loads(written["cxr-align.json"])["ward"]
    assert list(cases) == ["007", "011"]
    assert cases["007"]["omitted"].count(".") == 2 and cases["007"]["report"].startswith("5 mm ovoid pulmonary nodule.")
    assert (cases["007"]["image"], cases["007"]["patient_id"]) == ("a/007.png", "01")
    assert written["excluded.csv"] == b"id,reason\n008,no positive finding\n'=1+1,no positive finding\n010,no image\n"
    provenance = json.loads(written["provenance.json"])
    assert (provenance["format_version"], provenance["terms"]) == (2, "unknown")
    assert provenance["counts"] == {"read": 5, "kept": 2, "excluded": 3}
    assert provenance["inputs"] == {"reports.csv": f"sha256:{hashlib.sha256(table().encode()).hexdigest()}"}
    assert not any(str(Path.cwd()).encode() in data for data in written.values())


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r.tsv", table(delimiter="\t")),
        ("r.csv", table(delimiter=";", newline="\r\n").encode("cp1252")),
        ("r.txt", table(delimiter="\t").encode("utf-16")),
        ("r.CSV", table().encode("utf-8-sig")),
        (
            "r.csv",
            table([["Chest reports, 2020"], [], [" ID", "Report ", "IMAGE", "Patient ID"], ["", "", ""], *ROWS, []]),
        ),
        ("r.csv", table([[*row[::-1], "x"] for row in [HEADER, *ROWS]])),
        ("r.jsonl", "\r\n\r\n".join(json.dumps({k: v for k, v in row.items() if v}) for row in RECORDS)),
        ("r.parquet", parquet([{key: value or None for key, value in row.items()} for row in RECORDS])),
    ],
    ids=range(8),
)
def test_a_table_as_people_save_it_gives_the_same_set(name, content):
    clean, other = generated(table()), generated(content, name, "other")
    assert (other["cxr-align.json"], other["excluded.csv"]) == (clean["cxr-align.json"], clean["excluded.csv"])


def test_named_columns_and_images_named_after_ids():
    generated(
        parquet([{"acc": 12, "text": "Cardiomegaly.", "mrn": 5.0}]),
        "r.parquet",
        id_column="acc",
        text_column="text",
        patient_column="mrn",
    )
    write_image("out/12.png")
    row = load(data_dir="out")["test"][0]
    assert (row["id"], row["patient_id"], row["source"], row["image"].size) == ("12", "5", "custom", (40, 48))


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("r.csv", "id,note\n1,Cardiomegaly.\n", {}, "no column 'report'. Its columns are: id, note.*--text-column"),
        ("r.csv", "1,Cardiomegaly.\n", {}, "header row"),
        ("r.csv", table(), {"patient_column": "mrn"}, "no column 'mrn'"),
        ("r.csv", "id,report,Report\n1,a,b\n", {}, "two columns named 'report'"),
        ("r.csv", "id,report\n", {}, "no reports"),
        ("r.csv", "id,report\n1,a\n\n1,b\n", {}, "repeated id: '1' in line 2 and line 4"),
        ("r.csv", "report\nMild cardiomegaly.\nMild cardiomegaly.\n", {"id_column": "report"}, "holds a sentence"),
        (
            "r.csv",
            "report\nA mild case of cardiomegaly\nA mild case of cardiomegaly\n",
            {"id_column": "report"},
            "text not shown",
        ),
        ("r.csv", "A1234,Mild cardiomegaly\n", {}, "header row"),
        ("r.csv", "id,report\n1,Edema.\nMild cardiomegaly\n", {}, "line 3 has one cell"),
        ("r.csv", "id,report\n1,Edema.\nMild cardiomegaly.,No effusion\n", {}, "line 3: 'id' holds a sentence"),
        ("r.csv", table(), {"id_column": 1}, "id_column must be"),
        ("r.csv", table(), {"out": "~nobody-by-this-name/x"}, "home folder"),
        ("r.csv", "id,report\n,Cardiomegaly.\n", {}, "line 2: 'id' is empty"),
        ("r.csv", "id,report\n1,Cardiomegaly, no edema.\n", {}, "line 2 has 3 cells"),
        ("r.csv", 'id,report\n1,a\n2,"Cardiomegaly', {}, "line 3: a quoted cell"),
        ("r.csv", "id,report,image\n1,Cardiomegaly", {}, "cut off in line 2"),
        ("r.csv", "id,report,image\n1,Cardiomegaly.,/data/1.png\n", {}, "line 2: the image path leads outside"),
        ("r.csv", "id,report\n1,Clear lungs.\n", {}, r"No case came of .*no positive finding: 1"),
        ("r.csv", bytes(range(256)), {}, "is not text"),
        ("r.jsonl", '{"id": 1, "report": "Cardiomegaly', {}, "line 1 is not a whole JSON object"),
        ("r.jsonl", '{"id": 1, "report": ["Cardiomegaly"]}', {}, "line 1: a cell is not plain text"),
        ("r.parquet", parquet(RECORDS)[:-9], {}, "cut off"),
        ("r.xlsx", b"PK", {}, "not an Excel workbook"),
        ("r.xls", b"x", {}, "Use CSV"),
        ("indiana_reports.csv", "uid,findings,impression\n1,a,b\n", {}, "indiana_projections.csv is missing"),
        ("r.csv", table(), {"workers": 0}, "at least 1"),
        ("r.csv", table(), {"labeler": "rule"}, "Did you mean 'rules'"),
        ("r.csv", "id,report,image\n1,Edema.,x.png\n2,Clear.,x.jpg\n", {}, "only in extension: 'x'"),
    ],
    ids=range(29),
)
def test_bad_input_is_named_without_report_text_and_writes_nothing(name, content, options, message):
    with pytest.raises(CxrAlignError, match=message) as error:
        generated(content, name, **options)
    assert "ardiomegaly" not in str(error.value)
    assert not Path("out").exists()


def test_a_folder_of_jpegs_is_told_where_reports_are():
    with pytest.raises(CxrAlignError, match=r"mimic-cxr-reports\.zip"):
        generate(write_image("jpg/files/a.jpg").parents[1], "out")


def test_open_i_takes_one_frontal_image_and_reads_only_findings_and_impression():
    Path("indiana_projections.csv").write_text(
        "uid,filename,projection\n1,1_b.png,Frontal\n1,1_0.png,Lateral\n1,1_a.png,Frontal\n2,2.png,Lateral\n"
    )
    reports = "uid,MeSH,image,indication,findings,impression\n"
    reports += "1,Edema,Xray,Pneumonia,Scoliosis,Cardiomegaly\n2,,Xray,,Edema.,\n"
    written = generated(reports, "indiana_reports.csv")
    case = json.loads(written["cxr-align.json"])["openi"]["1"]
    assert (case["image"], case["report"]) == ("1_a.png", "Scoliosis. Cardiomegaly.")
    assert b"2,no frontal image" in written["excluded.csv"]


def test_workers_order_and_other_reports_change_nothing():
    whole = generated(DEMO.read_bytes())
    assert generated(DEMO.read_bytes(), out="two", workers=2) == whole
    with DEMO.open(newline="") as file:
        header, *rows = csv.reader(file)
    fewer = json.loads(generated(table([header, *rows[::-2]]), out="fewer")["cxr-align.json"])["custom"]
    assert len(fewer) > 20
    assert fewer.items() <= json.loads(whole["cxr-align.json"])["custom"].items()


def test_the_shared_keywords_are_in_each_signature_and_no_other_is_taken():
    for call in (generate, label, read_reports):
        parameters = inspect.signature(call).parameters
        assert (parameters["llm_timeout"].default, parameters["id_column"].default) == (300, None)
        with pytest.raises(TypeError, match="unexpected keyword argument 'id_colum'"):
            call(RECORDS, "out", id_colum="id")


@pytest.mark.filterwarnings("error:The verdict can use")
def test_a_program_is_warned_of_too_few_images_unless_it_gave_few_rows():
    rows = [{"id": n, "labels": ("Edema", "Cardiomegaly")[n % 2]} for n in range(100)]
    assert generate(rows[:99], "trial").usable == {"test": 99} and generate(rows, "enough").usable == {"test": 100}
    with pytest.warns(CxrAlignWarning, match="can use 99 images"):
        generate([*rows[:99], {"id": "x", "labels": "No Finding"}], "few")


def test_a_set_mended_by_its_user_is_not_replaced():
    mended = generated(table())["cxr-align.json"].replace(b"Small", b"Tiny")
    Path("out/cxr-align.json").write_bytes(mended)
    with pytest.raises(CxrAlignError, match="changed after it was generated"):
        generated(table())
    assert files("out")["cxr-align.json"] == mended


def test_an_earlier_set_is_replaced_and_the_files_beside_it_stay():
    first = generated(table())
    write_image("out/007.png")
    with pytest.warns(CxrAlignWarning, match="kept in"):
        second = generated(table(), seed=1)
    assert "007.png" in second and second["provenance.json"] != first["provenance.json"]


@pytest.mark.parametrize("name", ["cxr-align.json", "provenance.json", "thesis.tex"])
def test_a_folder_that_is_not_ours_is_refused(name):
    Path("out").mkdir()
    Path("out", name).write_text("{}")
    with pytest.raises(CxrAlignError, match="not a set that cxr-align made"):
        generated(table())
    assert files("out") == {name: b"{}"}
