"""CXR-Align for Hugging Face `datasets`: chest X-rays, each with an original, an omitted and a negated report.

import cxr_align
from datasets import load_dataset

ds = load_dataset("cxr_align", "triplet", data_dir="cxr-align/1.0.0", image_dir="mimic-cxr-jpg/2.1.0")
"""

import inspect
import pathlib
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

import datasets

# This file is a package too, so that builder/ is cxr_align.builder both in a checkout and installed.
__path__ = [str(pathlib.Path(__file__).parent)]

from cxr_align.builder import __version__
from cxr_align.builder.core.citation import CITATION
from cxr_align.builder.core.errors import CxrAlignError, CxrAlignWarning, not_one_of
from cxr_align.builder.demo import cached_demo, demo
from cxr_align.builder.evaluation.run import evaluate
from cxr_align.builder.generation.generate import generate
from cxr_align.builder.generation.label_table import label
from cxr_align.builder.loading import hook, rows
from cxr_align.builder.loading.cache_key import cache_key
from cxr_align.builder.loading.catalog import loaded_splits, read_catalog
from cxr_align.builder.loading.options import Options, parse_options
from cxr_align.builder.loading.shards import Stream, shards
from cxr_align.builder.loading.urls import urls
from cxr_align.builder.publishing.export import export
from cxr_align.builder.publishing.publish import publish
from cxr_align.builder.review.apply import apply_review
from cxr_align.builder.review.check import check
from cxr_align.builder.review.page import review
from cxr_align.builder.training.collator import Collator
from cxr_align.builder.training.seen import record_patients
from cxr_align.builder.training.trainable import with_negatives

__all__ = [
    "Collator",
    "CxrAlign",
    "CxrAlignError",
    "CxrAlignWarning",
    "__version__",
    "apply_review",
    "check",
    "demo",
    "evaluate",
    "export",
    "generate",
    "label",
    "publish",
    "record_patients",
    "review",
    "urls",
    "with_negatives",
]

_VERSION = datasets.Version("1.0.0")  # of the rows' layout, which follows CXR-Align 1.0.0
_DESCRIPTION = (
    "CXR-Align asks whether a chest X-ray model understands negation. Each X-ray has three texts: the original "
    "report, the report with one positive finding omitted, and that text with a negation of the finding inserted."
)
_LICENSE = "The data keeps its source's terms: CXR-Align and MIMIC-CXR need PhysioNet's credentialed licence."
_BASE_ARGUMENTS = set(inspect.signature(datasets.DatasetBuilder.__init__).parameters) - {"data_dir", "config_name"}


class CxrAlign(datasets.GeneratorBasedBuilder):  # type: ignore[misc]
    """The builder behind `load_dataset("cxr_align", config_name, ...)`.

    Args:
        config_name: `original` (default), `omitted`, `negation`, `triplet` or `pairs`.
        data_dir: `cxr-align.json` or its folder. Default: `CXR_ALIGN_DATA`, then the made-up demo.
        image_dir: MIMIC's tree, a wget mirror or a flat folder. Default: `CXR_ALIGN_IMAGES`, then `data_dir`.
        missing_images: `"error"` (default), `"skip"` or `"keep"`.
        image_size: The shorter side in pixels. Default: untouched.
        resplit: Shares such as `"80/10/10"`, for stable splits by patient.
        release: `"org/name@v1.0.0"`, for exactly the cases and splits of that Hub release.
    """

    VERSION = _VERSION
    BUILDER_CONFIGS = tuple(
        datasets.BuilderConfig(name=name, version=_VERSION, description=text) for name, text in rows.CONFIGS.items()
    )
    DEFAULT_CONFIG_NAME = "original"
    DEFAULT_WRITER_BATCH_SIZE = 64  # a converted image at full size takes 8 MB

    def __init__(self, config_name: str | None = None, **kwargs: Any) -> None:
        # All input is read here: the cache key needs it, and `datasets` would wrap an error raised any later.
        if config_name is not None and config_name not in rows.CONFIGS:
            raise not_one_of("config", config_name, rows.CONFIGS)
        if kwargs.get("data_files") is not None:
            raise CxrAlignError("data_files is not used. Name cxr-align.json or its folder with data_dir.")
        base = {name: kwargs.pop(name) for name in _BASE_ARGUMENTS & set(kwargs)}
        options = parse_options(**kwargs)
        data = options.data_dir_or_demo(base.get("cache_dir") or datasets.config.HF_DATASETS_CACHE)
        config = config_name or self.DEFAULT_CONFIG_NAME
        catalog = read_catalog(data, options.image_dir, options.release, base.get("token"))
        self._splits = rows.items(config, loaded_splits(catalog, options), options, base.get("token"))
        if not self._splits:
            raise CxrAlignError(
                f"{data} gives no pairs. A pair needs two patients of one split, one whose report affirms a finding "
                "and one whose report denies it outright. Use a larger set, or the triplet config."
            )
        self._row = partial(
            rows.row, config=config, image_size=options.image_size, missing_images=options.missing_images
        )
        super().__init__(config_name=config_name, **base | {"hash": cache_key(catalog, options)})

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(
            description=f"{_DESCRIPTION} {self.config.description}",
            features=rows.features(self.config.name),
            homepage="https://physionet.org/content/cxr-align/1.0.0/",
            license=_LICENSE,
            citation=CITATION,
        )

    def _split_generators(self, dl_manager: object) -> list[datasets.SplitGenerator]:
        return [
            datasets.SplitGenerator(name=name, gen_kwargs={"shards": shards(items)})
            for name, items in self._splits.items()
        ]

    def _generate_examples(self, shards: list[tuple[rows.Item, ...]]) -> Iterator[tuple[object, dict[str, object]]]:
        for item in chain.from_iterable(shards):
            if row := self._row(item):
                yield row["id"], row

    def _get_examples_iterable_for_split(self, split_generator: datasets.SplitGenerator) -> Stream:
        return Stream(self._generate_examples, split_generator.gen_kwargs)

    def _prepare_split_single(self, *args: Any, **kwargs: Any) -> Iterator[object]:
        """An unreadable image shows only now. Unwrapped here, its error survives leaving a worker."""
        try:
            yield from super()._prepare_split_single(*args, **kwargs)
        except datasets.exceptions.DatasetGenerationError as error:
            if isinstance(error.__cause__, CxrAlignError):
                raise error.__cause__ from None
            raise

    def _save_infos(self) -> None:
        """With save_infos, datasets 3 would write one set's sizes into our package and enforce them on all."""

    def as_dataset(self, split: Any = None, *args: Any, **kwargs: Any) -> Any:
        self._check_split(split)
        if self.info.splits:
            rows.report_skipped(self._splits, {name: info.num_examples for name, info in self.info.splits.items()})
        return super().as_dataset(split, *args, **kwargs)

    def as_streaming_dataset(self, split: Any = None, *args: Any, **kwargs: Any) -> Any:
        self._check_split(split)
        return super().as_streaming_dataset(split, *args, **kwargs)

    def _check_split(self, split: object) -> None:
        """`split` may be a list, a sum or a slice: "train[:10%]+test"."""
        for part in split if isinstance(split, list | tuple) else [split]:
            if isinstance(part, str | datasets.NamedSplit):
                for name in re.findall(r"(?:^|\+)\s*([^\s+\[]+)", str(part)):
                    if name != "all" and name not in self._splits:
                        error = not_one_of("split", name, self._splits)
                        raise CxrAlignError(f'{error} To split by patient afresh, pass resplit="80/10/10".')


Options.make_demo = cached_demo

if __name__ == "__main__":
    from cxr_align.builder.cli import main

    raise SystemExit(main())

hook.install(__file__)
