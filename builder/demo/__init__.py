"""The built-in demo: invented reports, run through the real pipeline, with drawings for images."""

import csv
import inspect
import io
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

import datasets
from filelock import FileLock
from PIL import Image

from ..core.errors import CxrAlignError, warn
from ..files.packaged import package_digest
from ..files.paths import PathLike, as_path
from ..files.provenance import PROVENANCE_FILE
from ..files.sets import earlier_set, write_set
from ..files.terms import known_terms
from ..files.writing import write_files
from ..generation.generate import Generated, build_set
from ..generation.run import Recipe
from ..generation.workers import Workers
from ..labelers import RuleLabeler
from ..loading.datasets_private import NAME
from ..loading.options import parse_options
from ..sources import Columns, read_source
from ..text.write.templates import templates_named
from .drawing import draw_chest
from .picture import draw_cases

PICTURE_FILE = "demo.png"
_REPORTS = Path(__file__).with_name("reports.csv")
_TERMS = known_terms()["demo"].text

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Demo:
    generated: Generated
    dataset: datasets.DatasetDict  # the triplet config
    picture: Path


def demo(out: PathLike = "cxr-align-demo") -> Demo:
    """Generate the made-up set in the folder `out`, load it, and draw a picture of a few cases there."""
    folder = as_path("out", out)
    earlier = earlier_set(folder, _REPORTS.name)
    if earlier and earlier.terms != _TERMS:
        raise CxrAlignError(f"{folder} holds a set that is not the demo. Name a new or empty folder.")
    generated = _write_set(folder)
    dataset = datasets.load_dataset(NAME, "triplet", data_dir=str(folder), image_dir=str(folder))
    first_of_each = {row["chosen"]: row for row in reversed(list(dataset["train"]))}
    rows = sorted(first_of_each.values(), key=lambda row: row["id"])[:4]
    write_files(folder, {PICTURE_FILE: _png(draw_cases(rows))})
    return Demo(generated, dataset, folder / PICTURE_FILE)


def cached_demo(cache_dir: PathLike) -> Path:
    """The folder of the demo set, made on first use."""
    warn(
        "No data_dir was given and CXR_ALIGN_DATA is not set, so this is the built-in demo: made-up reports and "
        "drawings, not the benchmark. Pass data_dir to load cxr-align.json."
    )
    folder = Path(cache_dir).expanduser().resolve() / "cxr_align_demo" / package_digest()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / PROVENANCE_FILE).exists():
            _write_set(folder)
    return folder


def on_demo_by_default(call: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For a public call whose further keywords are those of `load_dataset`, and which can't import the generator."""
    own = inspect.signature(call).parameters

    @wraps(call)
    def with_data(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if parse_options(**{name: value for name, value in kwargs.items() if name not in own}).data_dir is None:
            kwargs["data_dir"] = kwargs["image_dir"] = cached_demo(datasets.config.HF_DATASETS_CACHE)
        return call(*args, **kwargs)

    with_data.__module__ = "cxr_align"  # where pickle must look for it
    return with_data


def _write_set(folder: Path) -> Generated:
    source = replace(read_source(_REPORTS, Columns()), name="demo", terms=_TERMS)
    recipe = Recipe(source.name, 0, templates_named("standard"), keeps_all=True)
    files, generated = build_set(source, folder, recipe, RuleLabeler(), Workers(1), {"keep_all": True})
    rows = csv.DictReader(io.StringIO(_REPORTS.read_text(encoding="utf-8")))
    images = {row["image"]: _png(draw_chest(row["drawing"], row["patient_id"])) for row in rows}
    write_set(folder, images | {_REPORTS.name: _REPORTS.read_bytes()} | files)
    return generated


def _png(image: Image.Image) -> bytes:
    out = io.BytesIO()
    image.save(out, "PNG", compress_level=2)
    return out.getvalue()
