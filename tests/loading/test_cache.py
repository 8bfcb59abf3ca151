"""The cache is used when nothing changed, and never otherwise."""

import json
import os
import shutil
from pathlib import Path

import pytest

from cxr_align import CxrAlignWarning
from cxr_align.builder.loading import cache_key
from helpers import CASE, ROOT, dicom_id, flat, load, published, write_image, write_tables


@pytest.fixture(autouse=True)
def files(isolated):
    published()
    flat("set")


def test_an_unchanged_set_comes_from_the_cache():
    first = Path(load()["test"].cache_files[0]["filename"])
    written = first.stat().st_mtime_ns
    assert load()["test"].cache_files == [{"filename": str(first)}]
    assert first.stat().st_mtime_ns == written


def test_an_edit_shows_even_with_the_same_size_and_time():
    def shouted():
        return load()["test"].map(lambda row: {"text": row["text"].upper()})[0]["text"]

    assert shouted() == CASE["report"].upper()
    file = Path("set/cxr-align.json")
    before = file.stat()
    file.write_text(file.read_text().replace("Small", "Large"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "LARGE LEFT" in shouted()


def test_a_new_download_shows():
    image = Path(f"set/{dicom_id(5)}.jpg")
    image.unlink()
    with pytest.warns(CxrAlignWarning, match="Skipped 1 case"):
        assert len(load(missing_images="skip")["test"]) == 1
    write_image(image)
    assert len(load(missing_images="skip")["test"]) == 2


def test_a_replaced_image_shows_in_the_shrunk_copies():
    assert load(image_size=8)["test"][0]["image"].getpixel((0, 0)) == 4
    write_image(f"set/{dicom_id(4)}.jpg", grey=200)
    assert load(image_size=8)["test"][0]["image"].getpixel((0, 0)) == 200
    assert load(image_size=10)["test"][0]["image"].width == 10


def test_a_new_table_shows():
    Path("set/mimic-cxr-2.0.0-metadata.csv.gz").unlink()
    assert load()["train"][0]["view"] is None
    write_tables("set")
    assert load()["train"][0]["view"] == "PA"


def test_a_changed_variable_shows(monkeypatch):
    assert load()["train"][0]["image"].format == "JPEG"
    monkeypatch.setenv("CXR_ALIGN_IMAGES", str(flat("converted", extension=".png")))
    assert load()["train"][0]["image"].format == "PNG"


def test_only_what_changes_a_configs_rows_makes_a_new_cache():
    def cache(config):
        return load(config)["test"].cache_files

    before = cache("original"), cache("negation")
    file = Path("set/cxr-align.json")
    file.write_text(json.dumps(json.loads(file.read_text()), indent=3))
    write_tables("set", count=9)
    assert (cache("original"), cache("negation")) == before
    file.write_text(file.read_text().replace("There is no", "No evidence of"))
    assert cache("original") == before[0] and cache("negation") != before[1]


@pytest.mark.parametrize(
    ("changed", "is_new"), [("loading/dicom.py", True), ("text/facts.py", True), ("loading/urls.py", False)]
)
def test_new_code_for_pixels_or_for_facts_that_are_read_makes_a_new_cache(monkeypatch, changed, is_new):
    before = load(image_size=8)["test"].cache_files
    for folder in ("loading", "text"):
        shutil.copytree(ROOT / "builder" / folder, Path("code", folder))
    Path("code", changed).write_text("GAMMA = 2\n")
    monkeypatch.setattr(cache_key, "__file__", str(Path("code/loading/cache_key.py").resolve()))
    monkeypatch.setattr(cache_key, "_code", cache_key._code.__wrapped__)
    assert (load(image_size=8)["test"].cache_files != before) == is_new


def test_new_code_that_changes_a_row_shows(monkeypatch):
    assert load()["test"][0]["finding"] == 9
    monkeypatch.setattr("cxr_align.builder.core.cases.finding_named", lambda name: "Atelectasis")
    assert load()["test"][0]["finding"] == 0
