"""A source is one file, and reports may come from memory."""

import json
import sys
import zipfile
from pathlib import Path

import datasets
import numpy
import pandas
import pytest
from PIL import Image

from cxr_align import CxrAlignError, generate, label
from cxr_align.builder import sources
from cxr_align.builder.core.reports import Report
from cxr_align.builder.sources import Columns, read_source

NOTES = """
from ..core.reports import Report
from .kind import AsFiles, Found, Kind

def read(path, files, request):
    return Found([Report(name.split("/")[-1][:-5], data.decode()) for name, data in files])

KIND = Kind("notes", "our notes", "ours", files=AsFiles(r".*\\.note", read, subfolders=r"\\d{4}"))
"""


@pytest.mark.parametrize("named", ["ward", "ward.zip", "ward/2020/a1.note"])
def test_a_source_that_is_no_table_is_one_file(tmp_path, monkeypatch, named):
    (tmp_path / "notes.py").write_text(NOTES)
    monkeypatch.setattr(sources, "__path__", [*sources.__path__, str(tmp_path)])
    Path("ward/2020").mkdir(parents=True)
    Path("ward/2020/a1.note").write_text("Cardiomegaly.")
    with zipfile.ZipFile("ward.zip", "w") as archive:
        archive.write("ward/2020/a1.note")
    try:
        source = read_source(named, Columns())
        with pytest.raises(CxrAlignError, match=r"is our notes, which .* Leave out --split"):
            read_source(named, Columns(), split="test")
    finally:
        del sys.modules[f"{sources.__name__}.notes"]
    assert (source.name, source.terms, source.reports) == ("notes", "ours", [Report("a1", "Cardiomegaly.")])


ROWS = [
    {"id": 1, "report": "Cardiomegaly.", "patient_id": 12345678, "split": "test"},
    {"id": 2, "report": None, "patient_id": None, "split": "train"},
]
FORMS = {
    "list": lambda: ROWS,
    "gaps": lambda: iter([ROWS[0] | {"id": numpy.int64(1)}, {"ID": 2.0, "split": "train", "report": numpy.nan}]),
    "frame": lambda: pandas.DataFrame(ROWS),
    "nullable": lambda: pandas.DataFrame(ROWS).convert_dtypes(),
    "indexed": lambda: pandas.DataFrame(ROWS).set_index("id").astype({"split": "category", "patient_id": "float32"}),
    "dataset": lambda: datasets.Dataset.from_list(ROWS[::-1]).select([1, 0]).with_format("numpy"),
    "labels": lambda: datasets.Dataset.from_list(ROWS).class_encode_column("split"),
    "stream": lambda: datasets.Dataset.from_list(ROWS).to_iterable_dataset(),
}


@pytest.mark.parametrize("form", FORMS)
def test_rows_in_memory_give_the_same_reports_and_digest(form):
    source = read_source(FORMS[form](), Columns())
    assert source.reports == [
        Report("1", "Cardiomegaly.", patient_id="12345678", split="test"),
        Report("2", "", split="train"),
    ]
    assert source.inputs == read_source(ROWS, Columns()).inputs != read_source(ROWS[:1], Columns()).inputs


def test_generate_and_label_take_rows():
    frame = pandas.DataFrame(ROWS).rename(columns={"report": "prose"})
    assert generate(frame, "set", text_column="prose").findings == {"Cardiomegaly": 1}
    assert list(json.loads(Path("set/provenance.json").read_text())["inputs"]) == ["rows"]
    assert label(ROWS, "labels.csv").positive["Cardiomegaly"] == 1


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (lambda: [], "is empty"),
        (lambda: None, "must be a path, a list of dicts"),
        (lambda: ROWS[0], "not dict"),
        (lambda: ["Cardiomegaly."], "row 0 is str"),
        (lambda: [ROWS[0], ROWS[0]], "repeated id: '1' in row 0 and row 1"),
        (lambda: pandas.DataFrame({"id": [1], "prose": ["Cardiomegaly."]}), "DataFrame has no column 'report'"),
        (lambda: pandas.DataFrame(ROWS)[:0], "no reports"),
        (lambda: [ROWS[0] | {"image": Image.new("L", (1, 1))}], "column 'image'.*file's name"),
        (lambda: datasets.Dataset.from_list([ROWS[0] | {"image": {"bytes": b"1"}}]), "column 'image'"),
        (lambda: datasets.DatasetDict(train=datasets.Dataset.from_list(ROWS)), "splits train. Give one"),
        (lambda: [{"uid": 1, "findings": "Cardiomegaly.", "impression": ""}], "Open-I's columns"),
    ],
)
def test_bad_rows_are_named(rows, message):
    with pytest.raises(CxrAlignError, match=message) as error:
        read_source(rows(), Columns())
    assert "ardiomegaly" not in str(error.value)
