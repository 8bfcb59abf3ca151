"""Finding the user's images and MIMIC's tables, and shrinking images."""

import os
import re
import shutil
from pathlib import Path

import pytest

from cxr_align import CxrAlignError, CxrAlignWarning
from cxr_align.builder.core.cases import Case
from cxr_align.builder.files.image_finder import find_images
from helpers import (
    CASE,
    VERSION_ROOT,
    dicom_id,
    flat,
    load,
    mirror,
    patient,
    published,
    rows,
    study,
    tree_path,
    write_image,
    write_set,
    write_tables,
)

LEVELS = [
    "",
    "physionet.org",
    "physionet.org/files",
    "physionet.org/files/mimic-cxr-jpg",
    VERSION_ROOT,
    f"{VERSION_ROOT}/files",
]


@pytest.fixture(autouse=True)
def cases(isolated):
    published()


@pytest.mark.parametrize("level", LEVELS)
def test_any_level_of_a_mirror_loads_the_same_cases_as_a_flat_folder(level):
    expected = rows(load("triplet", image_dir=flat()))
    assert [len(split) for split in expected.values()] == [2, 2, 2]
    assert rows(load("triplet", image_dir=mirror() / level)) == expected


@pytest.mark.parametrize("extension", [".png", ".JPEG", ".dcm.png", ".tif"])
def test_any_extension_and_unzipped_tables(extension):
    assert rows(load(image_dir=flat("other", extension=extension, gzipped=False))) == rows(load(image_dir=flat()))


def test_ids_that_pandas_saved_as_floats():
    table = flat("floats", gzipped=False) / "mimic-cxr-2.0.0-split.csv"
    table.write_text(re.sub(r",(\d{8})", r",\1.0", table.read_text()))
    assert rows(load(image_dir="floats")) == rows(load(image_dir=flat()))


def test_images_default_to_the_folder_of_the_json():
    flat("set")
    assert rows(load(data_dir="set/cxr-align.json")) == rows(load(image_dir=flat()))


def test_a_linked_json_keeps_the_images_beside_the_link():
    flat("set")
    Path("blobs").mkdir()
    Path("set/cxr-align.json").symlink_to(Path("set/cxr-align.json").rename("blobs/3f9a").resolve())
    assert len(load(data_dir="set/cxr-align.json", split="all")) == 6


def test_tables_may_lie_beside_the_json():
    write_tables("set")
    assert rows(load(image_dir=mirror(tables=False))) == rows(load(image_dir=flat()))


def test_without_tables_the_tree_gives_patient_and_study():
    with pytest.warns(CxrAlignWarning, match="all are in test"):
        splits = load(image_dir=mirror(tables=False))
    assert list(splits) == ["test"]
    assert [(row["patient_id"], row["study_id"], row["view"]) for row in splits["test"]] == [
        (patient(n), study(n), None) for n in range(6)
    ]


@pytest.mark.filterwarnings("ignore::cxr_align.CxrAlignWarning")
@pytest.mark.parametrize(("tables", "least", "most"), [(True, 1, 1), (False, 199, 200)])
def test_tables_spare_the_walk_even_when_an_image_is_missing(monkeypatch, tables, least, most):
    images = mirror(count=200, tables=tables)
    shutil.rmtree((images / VERSION_ROOT / tree_path(0)).parent)
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(str(path)) or scandir(path))
    load(image_dir=images, missing_images="keep", streaming=True)
    assert least <= len({path for path in listed if Path(path).name.startswith("s95")}) <= most


def test_missing_images():
    images = flat()
    (images / f"{dicom_id(0)}.jpg").unlink()
    (images / f"{dicom_id(1)}.jpg").write_bytes(b"")
    with pytest.raises(CxrAlignError, match=rf"(?s)2 of 6 cases \('{dicom_id(0)}'.*cxr-align urls.*\"skip\""):
        load(image_dir=images, streaming=True)
    with pytest.warns(CxrAlignWarning, match="Skipped 2 cases"):
        assert list(load(image_dir=images, missing_images="skip")) == ["validation", "test"]
    for streaming in (False, True):
        kept = load(image_dir=images, missing_images="keep", streaming=streaming)
        assert [row["image"] for row in kept["train"]] == [None, None]


def test_skipping_every_case_is_an_error():
    with pytest.raises(CxrAlignError, match="6 of 6"):
        load(missing_images="skip")


def test_no_case_gets_the_image_of_another():
    names = {"a": "one/x.png", "b": "two/x.png", "c": "y.png", "d": "y.jpg", "e": "three/y.png", "../outside": None}
    names |= {"f": "z.png", "g": "z.jpg", "h": "m.png"}
    write_set("set", {key: CASE | {"image": name} for key, name in names.items()}, "mine")
    for grey, name in enumerate(["one/x.png", "two/x.bmp", "y.png", "../outside.png", "z.bmp", "images_masks/m.png"]):
        write_image(Path("set", name), grey)
    greys = [row["image"] and row["image"].getpixel((0, 0)) for row in load(missing_images="keep")["test"]]
    assert greys == [0, 1, 2] + [None] * 6


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-20], "cut off"),
        (lambda data: b"<!DOCTYPE html><html>", "login page"),
        (lambda data: b"dicom_id,split\n", "no column 'subject_id' or 'study_id'"),
    ],
)
def test_a_bad_table_is_named(damage, message):
    table = flat() / "mimic-cxr-2.0.0-split.csv.gz"
    table.write_bytes(damage(table.read_bytes()))
    with pytest.raises(CxrAlignError, match=rf"split\.csv\.gz.*{message}"):
        load(image_dir="flat")


@pytest.mark.parametrize(
    ("named", "lying"),
    [
        ("00000002_000.png", "images_012/images/00000002_000.png"),
        ("00000002_000.png", "images/00000002_000.jpg"),
        ("CheXpert-v1.0-small/train/patient1/study1/a.jpg", "CheXpert-v1.0-small/train/patient1/study1/a.jpg"),
        ("CheXpert-v1.0-small/train/patient1/study1/a.jpg", "train/patient1/study1/a.jpg"),
        ("CheXpert-v1.0-small/train/patient1/study1/a.jpg", "CheXpert-v1.0/train/patient1/study1/a.png"),
        ("0a" * 16, f"test/{'0a' * 16}.png"),
    ],
)
def test_images_are_found_where_the_public_downloads_put_them(named, lying):
    write_image(Path("download", lying))
    assert find_images(Path("download"), [Case("1", "mine", **CASE, image=named)]) == [f"download/{lying}"]


@pytest.mark.parametrize("lying", ["train/1.png", "images_224/1.png"])
def test_a_file_of_the_same_name_in_another_folder_is_not_taken(lying):
    write_image(Path("download", lying))
    assert find_images(Path("download"), [Case("1", "mine", **CASE)]) == [None]
