"""Every image arrives as a radiologist would see it, and one that can't be read is named."""

import random
import sys
from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import Image

import cxr_align
from cxr_align import CxrAlignError, CxrAlignWarning
from cxr_align.builder.loading.images import opened
from helpers import CASE, load, write_dicom, write_image, write_set

RAMP = np.tile(np.arange(256), (8, 1))


def loaded(name, **arguments):
    write_set("set", {"a": CASE | {"image": name}}, "mine")
    return next(iter(load(**arguments)["test"]))["image"]


def saved(image, name, **options):
    Path("set").mkdir(exist_ok=True)
    image.save(Path("set", name), **options)
    return name


def dicom(values, name="a.dcm", **tags):
    write_dicom(Path("set", name), values, **tags)
    return name


def difference(one, other):
    return np.abs(np.asarray(one, float) - np.asarray(other, float)).mean()


@pytest.mark.parametrize(
    ("before", "after"), [((1000, 1500), (100, 150)), ((803, 401), (200, 100)), ((50, 50), (100, 100))]
)
def test_image_size_sets_the_shorter_side(before, after):
    assert loaded(saved(Image.new("L", before, 90), "a.jpg"), image_size=100).size == after


@pytest.mark.parametrize(
    ("own", "orientation", "box"),
    [
        ((800, 400), 1, (0, 5, 60, 35)),
        ((400, 800), 1, (20, 0, 40, 40)),
        ((800, 400), 6, (20, 0, 40, 40)),
        ((3, 2), 1, (0, 0, 60, 40)),
        ((900, 1), 1, (0, 19, 60, 20)),
    ],
)
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_a_width_and_a_height_pad_and_neither_cut_nor_stretch(name, own, orientation, box):
    exif = Image.Exif()
    exif[274] = orientation
    image = opened(f"set/{saved(Image.new('RGB', own, 'white'), name, exif=exif)}", (60, 40))
    assert (image.mode, image.size, image.getbbox(), image.crop(box).getextrema()) == ("L", (60, 40), box, (255, 255))


KINDS = {
    "12 bits in 16": lambda: saved(Image.fromarray((RAMP * 16).astype(np.uint16)), "a.png"),
    "float TIFF": lambda: saved(Image.fromarray((RAMP / 255).astype(np.float32)), "a.tif"),
    "RGBA named jpg": lambda: saved(Image.fromarray(RAMP.astype(np.uint8)).convert("RGBA"), "a.jpg", format="PNG"),
    "palette": lambda: saved(Image.fromarray(RAMP.astype(np.uint8)).convert("P"), "a.png"),
    "DICOM": lambda: dicom((RAMP * 16).astype(np.uint16)),
    "DICOM named png": lambda: dicom(RAMP.astype(np.uint8), "a.png"),
    "DICOM with no extension": lambda: dicom(RAMP.astype(np.uint8), "IM0001"),
    "signed DICOM": lambda: dicom((RAMP * 256 - 32768).astype(np.int16), "a.dicom"),
    "MONOCHROME1": lambda: dicom((4080 - RAMP * 16).astype(np.uint16), photometric="MONOCHROME1"),
    "a window of no width": lambda: dicom((RAMP * 16).astype(np.uint16), WindowCenter=0, WindowWidth=0),
}


@pytest.mark.parametrize("how", [{}, {"image_size": (256, 8)}, {"streaming": True, "image_size": 8}])
@pytest.mark.parametrize("kind", KINDS)
def test_a_ramp_arrives_as_a_ramp(kind, how):
    image = loaded(KINDS[kind](), **how)
    assert image.mode in ("L", "RGB")
    assert difference(image.convert("L"), RAMP) == 0


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
def test_the_first_window_applies_after_the_rescale(photometric):
    tags = {"RescaleSlope": 2, "RescaleIntercept": -100, "WindowCenter": [156, 0], "WindowWidth": [256, 10]}
    image = loaded(dicom(RAMP.astype(np.uint16), photometric=photometric, **tags))
    shown = np.clip(RAMP * 2 - 128, 0, 255)
    assert difference(image, shown if photometric == "MONOCHROME2" else 255 - shown) == 0


def test_a_lookup_table_applies():
    table = pydicom.Dataset()
    table.add_new("LUTDescriptor", "US", [256, 0, 16])
    table.add_new("LUTData", "US", [value * value // 255 * 257 for value in range(256)])
    assert difference(loaded(dicom(RAMP.astype(np.uint16), VOILUTSequence=[table])), RAMP * RAMP // 255) == 0


def table(entries, bits, *, first=0, stored_as="<u2"):
    item = pydicom.Dataset()
    item.add_new("LUTDescriptor", "US", [len(entries) % 2**16, first % 2**16, bits])
    item.add_new("LUTData", *(("OW", entries.astype(stored_as).tobytes()) if stored_as else ("US", entries.tolist())))
    return [item]


STEPS = np.arange(4096)
TABLES = {
    "8 bits in words": {"VOILUTSequence": table(STEPS // 16, 8)},
    "8 bits as numbers": {"VOILUTSequence": table(STEPS // 16, 8, stored_as=None)},
    "8 bits in high bytes": {"VOILUTSequence": table(STEPS // 16 * 256, 8)},
    "a byte each": {"VOILUTSequence": table(STEPS // 16, 8, stored_as="u1")},
    "declares 16 and uses 14": {"VOILUTSequence": table(STEPS * 4, 16)},
    "uses a bit more": {"VOILUTSequence": table(STEPS * 2, 12)},
    "65,536 entries": {"VOILUTSequence": table(np.minimum(np.arange(2**16), 4095), 12)},
    "starts below zero": {"VOILUTSequence": table(STEPS, 12, first=-2048), "RescaleIntercept": -2048},
    "an empty modality item": {"ModalityLUTSequence": [pydicom.Dataset()], "WindowCenter": 2048, "WindowWidth": 4096},
    "an empty item": {"VOILUTSequence": [pydicom.Dataset()]},
    "a modality table of bytes": {"ModalityLUTSequence": table(STEPS // 16, 8, stored_as="u1")},
    "a modality table of 8 bits in words": {"ModalityLUTSequence": table(STEPS // 16, 8)},
}


@pytest.mark.parametrize("kind", TABLES)
def test_a_rising_table_gives_a_rising_ramp_from_black_to_white(kind):
    pixels = (RAMP * 16).astype(np.uint16)
    if "VOILUTSequence" in TABLES[kind] and kind != "an empty item":
        pixels[0, 255] = 30_000  # so that stretching the pixels instead would show
    shown = np.asarray(opened(write_dicom("a.dcm", pixels, **TABLES[kind])), int)
    assert np.abs(shown - RAMP).max() <= 1


def test_a_palette_of_bytes_serves_deep_pixels():
    tags = {"RedPaletteColorLookupTableDescriptor": [4096, 0, 8]}
    tags |= {f"{c}PaletteColorLookupTableData": bytes((STEPS // 16).tolist()) for c in ("Red", "Green", "Blue")}
    shown = opened(write_dicom("a.dcm", (RAMP * 16).astype(np.uint16), "PALETTE COLOR", **tags))
    assert difference(shown.convert("L"), RAMP) == 0


def test_what_is_transparent_is_black_and_the_image_upright():
    image = Image.new("LA", (4, 2), (200, 255))
    image.putpixel((0, 0), (255, 0))
    exif = Image.Exif()
    exif[274] = 6
    for size in (None, 2):
        shown = loaded(saved(image, "a.png", exif=exif), image_size=size)
        assert np.asarray(shown).tolist() == [[200, 0], [200, 200], [200, 200], [200, 200]]


def test_real_dicom(shared):
    folder = shared / "data/images"
    plain, tagged = (opened(str(path)) for path in (next(folder.glob("1.2.276*")), folder / "Fake_MONOHR1.dcm"))
    assert difference(tagged, 255 - np.asarray(plain)) == 0
    chest = np.asarray(opened(str(folder / "RG1_J2KI.dcm"), 100), float)
    lung, mediastinum = chest[35:45, 25:35].mean(), chest[60:70, 48:56].mean()
    assert lung + 50 < mediastinum


def test_real_files_shrink_to_within_a_grey_level(shared):
    paths = [*sorted((shared / "data/covid/images").iterdir(), key=lambda path: path.stat().st_size)[-60::6]]
    for path in [*paths, *(shared / "data/images").iterdir()]:
        small = opened(str(path), 224)
        assert difference(small, opened(str(path)).resize(small.size)) < 1, path.name


def damaged(name, keep=0.6):
    noise = Image.frombytes("L", (64, 64), random.Random(0).randbytes(4096))
    path = Path("set", dicom(np.asarray(noise), name) if name.endswith(".dcm") else saved(noise, name))
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * keep)])


@pytest.fixture
def three_cases():
    write_set("set", dict.fromkeys("abc", CASE), "mine")
    write_image("set/a.jpg")
    write_image("set/c.jpg")


@pytest.mark.parametrize("how", [{}, {"streaming": True}, {"image_size": 8}])
@pytest.mark.parametrize("name", ["b.jpg", "b.png", "b.bmp", "b.dcm"])
def test_missing_images_decides_on_a_file_that_is_cut_off(three_cases, name, how):
    damaged(name)
    named = rf"case 'b', .*{name}, is cut off or unreadable"
    with pytest.raises(CxrAlignError, match=named):
        list(load(**how)["test"])
    with pytest.warns(CxrAlignWarning) as caught:
        assert [row["id"] for row in load(missing_images="skip", **how)["test"]] == ["a", "c"]
    assert "case 'b'" in str(caught[0].message)
    with pytest.warns(CxrAlignWarning, match=named):
        assert [bool(row["image"]) for row in load(missing_images="keep", **how)["test"]] == [True, False, True]


def test_the_error_survives_a_worker(three_cases):
    Path("set/b.jpg").write_text("<html>")
    with pytest.raises(CxrAlignError, match="case 'b'"):
        load(num_proc=2)


def test_a_skipped_row_is_reported_from_the_cache_too(three_cases):
    damaged("b.jpg")
    for _ in range(2):
        with pytest.warns(CxrAlignWarning) as caught:
            load(missing_images="skip")
        assert "Skipped 1 row with an unreadable image" in str(caught[-1].message)


@pytest.mark.filterwarnings("ignore::cxr_align.CxrAlignWarning")
def test_skipping_every_row_is_an_error():
    damaged("a.jpg")
    with pytest.raises(CxrAlignError, match="No image of the split 'test' is readable"):
        loaded("a.jpg", missing_images="skip")


def test_a_jpeg_with_bytes_after_its_end_is_whole():
    path = write_image("set/a.jpg")
    path.write_bytes(path.read_bytes() + bytes(500))
    assert loaded("a.jpg").size == (40, 48)


def test_dicom_without_its_extra_is_refused_at_once(monkeypatch):
    write_set("set", {"a": CASE}, "mine")
    dicom(RAMP.astype(np.uint8))
    monkeypatch.setitem(sys.modules, "pydicom", None)
    with pytest.raises(CxrAlignError, match=r"a\.dcm is DICOM, which needs the extra `dicom`"):
        load(streaming=True, missing_images="skip")


def test_too_many_pixels_and_frames_are_refused():
    with pytest.raises(CxrAlignError, match=r"case 'a'.*9,000 x 9,000 pixels, over the limit"):
        loaded(saved(Image.new("1", (9000, 9000)), "a.png"))
    assert "over the limit" in cxr_align.check("set").faults[0].message
    with pytest.raises(CxrAlignError, match="over the limit"):
        loaded(saved(Image.new("L", (9000, 1)), "a.png"), image_size=224)
    with pytest.raises(CxrAlignError, match="several frames"):
        loaded(dicom(np.zeros((2, 8, 8), np.uint8)))
