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


def test_new_pixel_code_makes_a_new_cache_and_a_new_comment_does_not(monkeypatch):
    def cache():
        cache_key._pixel_code.cache_clear()
        return load(image_size=8)["test"].cache_files

    def append(name, text):
        Path(code, name).write_text(Path(code, name).read_text().replace('"""', '"""Reworded. ', 1) + text)

    code = shutil.copytree(ROOT / "builder/loading", Path("code").resolve())
    before = cache()
    monkeypatch.setattr(cache_key, "__file__", str(code / "cache_key.py"))
    append("images.py", "\n\n# A comment.\n")
    append("finder.py", "UNRELATED = 1\n")
    assert cache() == before
    append("dicom.py", "GAMMA = 2\n")
    assert cache() != before
    cache_key._pixel_code.cache_clear()


def test_new_code_that_changes_a_row_shows(monkeypatch):
    assert load()["test"][0]["finding"] == 9
    monkeypatch.setattr("cxr_align.builder.core.cases.finding_named", lambda name: "Atelectasis")
    assert load()["test"][0]["finding"] == 0
