"""The cache is used when nothing changed, and never otherwise."""

import os
import shutil
from pathlib import Path

import pytest

from cxr_align import CxrAlignWarning
from helpers import CASE, ROOT, dicom_id, flat, load, published, python, write_image, write_tables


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


def test_new_code_shows_under_the_same_version():
    shutil.copytree(ROOT / "builder", "code/builder", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "cxr_align.py", "code")
    script = (
        "import cxr_align, datasets; print(datasets.load_dataset('cxr_align', data_dir='set')['test'][0]['chosen'])"
    )
    assert python("-c", script, path="code").stdout.strip() == "Pleural Effusion"
    source = Path("code/builder/files/cases_json.py")
    source.write_text(source.read_text().replace('=fields["chosen"]', '=fields["chosen"].upper()'))
    assert python("-c", script, path="code").stdout.strip() == "PLEURAL EFFUSION"
