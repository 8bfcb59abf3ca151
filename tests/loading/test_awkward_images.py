"""Ordinary hospital files that load black, white or not at all unless they are read with care."""

import errno
import io
import re
import struct
import zlib
from pathlib import Path
from unicodedata import normalize

import datasets
import numpy as np
import pydicom
import pytest
from PIL import Image, ImageOps

from cxr_align import CxrAlignError, CxrAlignWarning, check
from cxr_align.builder.core.cases import LabelledReport
from cxr_align.builder.files.reports_file import reports_jsonl
from cxr_align.builder.loading.grey_levels import is_flat
from cxr_align.builder.loading.images import cell, is_image, opened, why_unreadable
from helpers import (
    CASE,
    VERSION_ROOT,
    dicom_id,
    load,
    mirror,
    published,
    tree_path,
    write_dicom,
    write_image,
    write_set,
)

RAMP = np.tile(np.linspace(1000, 3000, 64).round(), (64, 1)).astype(np.uint16)
SHOWN = np.rint((RAMP - 1000.0) / 2000 * 255)


def dicom(values=RAMP, **tags):
    return write_dicom("a.dcm", values, **tags)


def bordered(value, pixels=RAMP):
    pixels = pixels.copy()
    pixels[:8] = value
    return pixels


def padded(value, pixels, photometric="MONOCHROME2", **tags):
    header = pydicom.dcmread(dicom(pixels, photometric=photometric, **tags))
    header.add_new("PixelPaddingValue", "SS" if value < 0 else "US", value)
    header.save_as("a.dcm")
    return "a.dcm"


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(pixels, before=b"", after=b""):
    """Pillow writes no 16-bit colour."""
    colour = {1: 0, 2: 4, 3: 2, 4: 6}[np.atleast_3d(pixels).shape[2]]
    rows = b"".join(b"\0" + row.astype(f">u{pixels.itemsize}").tobytes() for row in pixels)
    head = chunk(b"IHDR", struct.pack(">IIBBBBB", 64, 64, 8 * pixels.itemsize, colour, 0, 0, 0))
    body = chunk(b"IDAT", zlib.compress(rows))
    Path("a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + head + before + body + after + chunk(b"IEND", b""))
    return "a.png"


def tiff(pixels, photometric):
    samples = np.atleast_3d(pixels).shape[2]
    tags = {256: 64, 257: 64, 258: 16, 262: photometric, 273: 8, 277: samples, 278: 64, 279: pixels.nbytes}
    index = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    data = pixels.astype("<u2").tobytes()
    Path("a.tif").write_bytes(b"II*\0" + struct.pack("<I", 8 + len(data)) + data + b"\x08\0" + index + bytes(4))
    return "a.tif"


def saved(pixels, name, **options):
    Image.fromarray(pixels).save(name, **options)
    return name


def as_loaded(path):
    return datasets.Image().decode_example(cell(path, None))


OPAQUE, EIGHT_BIT = np.full_like(RAMP, 65535), SHOWN.astype(np.uint8)
LARGE = b"name\0\0" + zlib.compress(bytes(2_000_000))
AWKWARD = {
    "padding": lambda: padded(65535, bordered(65535)),
    "padding near the pixels": lambda: padded(4095, bordered(4095)),
    "padding with unused bits set": lambda: padded(65535, bordered(4095), BitsStored=12, HighBit=11),
    "signed padding": lambda: padded(-2000, bordered(-2000, RAMP.astype(np.int16))),
    "padding, inverted": lambda: padded(0, bordered(0, 4000 - RAMP), "MONOCHROME1"),
    "a border that no tag names": lambda: dicom(bordered(65535)),
    "a window beside the pixels": lambda: dicom(WindowCenter=128, WindowWidth=256),
    "a window far too wide": lambda: dicom(WindowCenter=32768, WindowWidth=65536),
    "a good second window": lambda: dicom(bordered(0), WindowCenter=[128, 2000.5], WindowWidth=[256, 2001]),
    "empty tags": lambda: dicom(
        WindowCenter=2000, WindowWidth=2000, RescaleSlope=None, RescaleIntercept=None, VOILUTFunction=""
    ),
    "an empty window": lambda: dicom(WindowCenter=None, WindowWidth=None, VOILUTSequence=[], ModalityLUTSequence=[]),
    "a slope alone": lambda: dicom(RescaleSlope=2, WindowCenter=4000, WindowWidth=4000),
    "a falling slope": lambda: dicom(
        4000 - RAMP, RescaleSlope=-1, RescaleIntercept=4000, WindowCenter=2000, WindowWidth=2000
    ),
    "inverse shape": lambda: dicom(4000 - RAMP, PresentationLUTShape="INVERSE"),
    "inverted once": lambda: dicom(4000 - RAMP, photometric="MONOCHROME1", PresentationLUTShape="INVERSE"),
    "16-bit RGB DICOM": lambda: dicom(np.dstack([RAMP] * 3), photometric="RGB"),
    "16-bit RGB": lambda: png(np.dstack([RAMP] * 3)),
    "16-bit RGBA": lambda: png(np.dstack([RAMP] * 3 + [OPAQUE])),
    "16-bit grey with alpha": lambda: png(np.dstack([RAMP, OPAQUE])),
    "16-bit grey with a white label": lambda: png(bordered(65535)),
    "16-bit RGB TIFF": lambda: tiff(np.dstack([RAMP] * 3), 2),
    "TIFF where zero is white": lambda: tiff(4000 - RAMP, 0),
    "floats with gaps": lambda: saved(bordered(np.nan, RAMP.astype(np.float32)), "a.tif"),
    "a large note": lambda: png(EIGHT_BIT, before=chunk(b"zTXt", LARGE)),
    "a large note at the end": lambda: png(EIGHT_BIT, after=chunk(b"zTXt", LARGE)),
    "a large profile": lambda: png(np.dstack([RAMP] * 3), before=chunk(b"iCCP", LARGE)),
    "a damaged note": lambda: png(EIGHT_BIT, before=chunk(b"tEXt", b"a\0b")[:-4] + bytes(4)),
    "damaged EXIF": lambda: png(EIGHT_BIT, before=chunk(b"eXIf", b"not a TIFF")),
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_the_pixels_are_right(kind):
    path = AWKWARD[kind]()
    for image in (opened(path), opened(path, 64), as_loaded(path)):
        grey = np.asarray(image.convert("L"))
        assert np.abs(grey - SHOWN)[8:].max() <= 1
        assert "padding" not in kind or not grey[:8].any()
    assert is_image(path)


def test_a_png_with_a_wrong_sum_is_still_refused():
    data = Path(png(EIGHT_BIT)).read_bytes()
    Path("a.png").write_bytes(data[:-16] + bytes(4) + data[-12:])
    with pytest.raises(SyntaxError):
        cell("a.png", None)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.jpg"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_turned_once(name, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    saved(np.arange(0, 240, 40, np.uint8).reshape(2, 3), name, exif=exif)
    with Image.open(io.BytesIO(Path(name).read_bytes())) as file:
        upright = np.asarray(ImageOps.exif_transpose(file)).tolist()
    assert len(upright) == (2 if orientation < 5 else 3)
    for image in (opened(name), opened(name, 2), as_loaded(name)):
        assert np.asarray(ImageOps.exif_transpose(image)).tolist() == upright


def without_pixels():
    header = pydicom.dcmread(dicom())
    del header.PixelData
    header.save_as("a.dcm")


def compressed():
    header = pydicom.dcmread(dicom())
    header.file_meta.TransferSyntaxUID = pydicom.uid.JPEGLosslessSV1
    header.PixelData = pydicom.encaps.encapsulate([b"\xff\xd8\xff\xd9"])
    header.save_as("a.dcm")


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda: Path("a.dcm").write_text("<!DOCTYPE html><html>Log in</html>"), "a web page"),
        (lambda: Path("a.dcm").write_bytes(b"\0\0\0\x18ftypheic" + bytes(200)), "none of the formats"),
        (without_pixels, "DICOM with no pixels"),
        (compressed, "compressed as JPEG Lossless.*python-gdcm"),
    ],
)
def test_an_error_gives_the_real_cause(write, cause):
    write()
    write_set(".", {"a": CASE}, "mine")
    with pytest.raises(CxrAlignError, match=cause):
        load(data_dir=".")
    assert re.search(cause, check(".").faults[0].message)


def test_a_closed_file_is_not_called_cut_off():
    assert "Permission denied" in why_unreadable("a", "a.png", OSError(errno.EACCES, "Permission denied", "a.png"))


def test_check_names_images_with_almost_no_contrast():
    images = {"ramp": SHOWN, "white": SHOWN * 0 + 255, "dark": SHOWN // 30, "labelled": bordered(255, SHOWN // 30)}
    write_set(".", dict.fromkeys(images, CASE), "mine")
    for name, pixels in images.items():
        saved(pixels.astype(np.uint8), f"{name}.png")
    result = check(".")
    assert [problem.id for problem in result.warnings if "contrast" in problem.message] == [*images][1:]
    assert result.images == 4


def test_no_real_x_ray_is_called_flat(shared):
    paths = [*sorted((shared / "data/covid/images").iterdir())[::8], *(shared / "data/images").iterdir()]
    assert [path.name for path in paths if is_flat(np.asarray(opened(str(path), 64).convert("L")))] == []


def test_check_opens_the_images_of_the_reports_too():
    write_set(".", {"a": CASE}, "mine")
    Path("reports.jsonl").write_bytes(reports_jsonl(LabelledReport(name, "mine", "No edema.", {}) for name in "abcd"))
    saved(EIGHT_BIT, "a.png"), saved(EIGHT_BIT, "b.png")
    Path("c.png").write_bytes(Path("a.png").read_bytes()[:60])
    result = check(".")
    assert (result.reports, result.images, [fault.id for fault in result.faults]) == (4, 2, ["d", "c"])
    Path("reports.jsonl").write_text("{")
    assert "reports.jsonl, line 1" in check(".").faults[0].message


@pytest.mark.parametrize("tables", [True, False])
def test_in_a_mirror_of_both_projects_the_jpegs_win(tables):
    published(), mirror(tables=tables)
    for n in range(6):
        write_dicom(Path("mirror/physionet.org/files/mimic-cxr/2.1.0", tree_path(n)).with_suffix(".dcm"), RAMP)

    def widths():
        splits = load(image_dir="mirror", resplit="50/50")
        return sorted(row["image"].width for rows in splits.values() for row in rows)

    assert widths() == [40] * 6
    Path("mirror", VERSION_ROOT, tree_path(2)).unlink()
    with pytest.warns(CxrAlignWarning, match=f"6 images, 1 .* only as DICOM.*{dicom_id(2)}"):
        assert widths() == [40] * 5 + [64]


@pytest.mark.parametrize("forms", [("NFC", "NFD"), ("NFD", "NFC")])
def test_an_accent_matches_however_the_disk_stores_it(forms):
    listed, stored = (normalize(form, "Genève/café.png") for form in forms)
    write_set(".", {"a": CASE | {"image": listed}}, "mine")
    write_image(stored)
    assert check(".").images == 1
