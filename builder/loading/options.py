"""The arguments of `load_dataset("cxr_align", ...)`, checked once."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import CxrAlignError, not_one_of, whole_number
from ..core.limits import LARGEST_IMAGE_SIZE
from ..core.splits import Shares, parse_shares
from ..files.paths import as_path

ARGUMENTS = ("data_dir", "image_dir", "missing_images", "image_size", "resplit", "release")
MISSING_IMAGES = ("error", "skip", "keep")
DATA_VARIABLE = "CXR_ALIGN_DATA"
IMAGES_VARIABLE = "CXR_ALIGN_IMAGES"

ImageSize = int | tuple[int, int]  # the shorter side, or the exact width and height


@dataclass(frozen=True)
class Options:
    data_dir: Path | None  # None: the demo
    data_name: str | None  # `data_dir` as it was typed, which may name a release
    image_dir: Path | None  # None: beside the JSON
    missing_images: str
    image_size: ImageSize | None
    resplit: Shares | None
    release: str | None

    @property
    def required_data_dir(self) -> Path:
        if self.data_dir is None:
            raise CxrAlignError(f"Name cxr-align.json or its folder with data_dir, or set {DATA_VARIABLE}.")
        return self.data_dir


def parse_options(**given: object) -> Options:
    """Check the arguments and fill in the defaults. None counts as not given."""
    for name in given:
        if name not in ARGUMENTS:
            raise not_one_of("argument", name, ARGUMENTS)
    given = {name: value for name, value in given.items() if value is not None}
    data_dir = _path(given, "data_dir", DATA_VARIABLE)
    if data_dir is None and "image_dir" in given:
        raise CxrAlignError(f"image_dir was given without data_dir. Name cxr-align.json too, or set {DATA_VARIABLE}.")
    if data_dir is None and "release" in given:
        raise CxrAlignError(f"A release pins cases of your own copy. Name that with data_dir, or set {DATA_VARIABLE}.")
    missing_images = given.get("missing_images", "error")
    if missing_images not in MISSING_IMAGES:
        raise not_one_of("value of missing_images", missing_images, MISSING_IMAGES)
    if "release" in given and "resplit" in given:
        raise CxrAlignError("A release fixes the splits, so resplit can't go with it. Leave one out.")
    return Options(
        data_dir=data_dir,
        data_name=typed if isinstance(typed := given.get("data_dir", os.environ.get(DATA_VARIABLE)), str) else None,
        image_dir=_path(given, "image_dir", IMAGES_VARIABLE) if data_dir else None,
        missing_images=str(missing_images),
        image_size=_image_size(given["image_size"]) if "image_size" in given else None,
        resplit=parse_shares(given["resplit"]) if "resplit" in given else None,
        release=str(given["release"]) if "release" in given else None,
    )


def parse_image_size(typed: str) -> ImageSize:
    """Of "224" or "224x224", as a command line has it."""
    return _image_size(int(typed) if typed.isdecimal() else typed)


def _image_size(given: object) -> ImageSize:
    if isinstance(given, str) and (sides := re.fullmatch(r"(\d{1,9}) *[xX,] *(\d{1,9})", given)):
        given = int(sides[1]), int(sides[2])
    if not isinstance(given, list | tuple):
        return _pixels(given)
    if len(given) != 2:
        raise CxrAlignError("image_size is one number, for the shorter side, or a width and a height: (224, 224).")
    return _pixels(given[0]), _pixels(given[1])


def _pixels(given: object) -> int:
    if (pixels := whole_number("image_size", given, least=1)) > LARGEST_IMAGE_SIZE:
        raise CxrAlignError(f"image_size is at most {LARGEST_IMAGE_SIZE:,}. Leave it out to keep images as they are.")
    return pixels


def _path(given: dict[str, object], name: str, variable: str) -> Path | None:
    if name in given:
        return as_path(name, given[name])
    return as_path(variable, os.environ[variable]) if os.environ.get(variable) else None
