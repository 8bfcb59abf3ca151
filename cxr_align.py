"""CXR-Align for Hugging Face `datasets`: chest X-rays, each with an original, an omitted and a negated report.

import cxr_align
from datasets import load_dataset

ds = load_dataset("cxr_align", "triplet", data_dir="cxr-align/1.0.0", image_dir="mimic-cxr-jpg/2.1.0")
"""

import inspect
import pathlib
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import datasets

# This file is a package too, so that builder/ is cxr_align.builder both in a checkout and installed.
__path__ = [str(pathlib.Path(__file__).parent)]

from cxr_align.builder import __version__
from cxr_align.builder.checking.check import check
from cxr_align.builder.core.errors import CxrAlignError, CxrAlignWarning, not_one_of
from cxr_align.builder.core.memory import without_collection
from cxr_align.builder.demo import cached_demo, demo, on_demo_by_default
from cxr_align.builder.evaluation import run as _evaluation
from cxr_align.builder.evaluation.compare import compare
from cxr_align.builder.generation.generate import generate
from cxr_align.builder.generation.label import label
from cxr_align.builder.generation.read_reports import read_reports
from cxr_align.builder.generation.run import negate
from cxr_align.builder.labelers.llm.trial import try_llm
from cxr_align.builder.loading import rows
from cxr_align.builder.loading.cache_key import cache_key
from cxr_align.builder.loading.configs import CONFIGS, VERSION
from cxr_align.builder.loading.datasets_private import Shard, ShardedBuilder, register, shards
from cxr_align.builder.loading.local_set import LocalSet
from cxr_align.builder.loading.options import parse_options
from cxr_align.builder.loading.sharing import sharing_mark
from cxr_align.builder.loading.urls import urls
from cxr_align.builder.publishing.export import export
from cxr_align.builder.publishing.publish import publish
from cxr_align.builder.review.agreement import review_agreement
from cxr_align.builder.review.apply import apply_review
from cxr_align.builder.review.page import review
from cxr_align.builder.text.observations import Observation
from cxr_align.builder.text.reading import read
from cxr_align.builder.training.collator import Collator
from cxr_align.builder.training.loss import contrastive_loss
from cxr_align.builder.training.negatives import hard_negative
from cxr_align.builder.training.seen import record_patients
from cxr_align.builder.training.towers import pooled_tower
from cxr_align.builder.training.trainable import with_negatives

__all__ = [
    "Collator",
    "CxrAlign",
    "CxrAlignError",
    "CxrAlignWarning",
    "Observation",
    "__version__",
    "apply_review",
    "check",
    "compare",
    "contrastive_loss",
    "demo",
    "evaluate",
    "export",
    "generate",
    "hard_negative",
    "label",
    "negate",
    "pooled_tower",
    "publish",
    "read",
    "read_reports",
    "record_patients",
    "review",
    "review_agreement",
    "try_llm",
    "urls",
    "with_negatives",
]

evaluate = on_demo_by_default(_evaluation.evaluate)

_BASE_ARGUMENTS = set(inspect.signature(datasets.DatasetBuilder.__init__).parameters) - {"data_dir", "config_name"}


class CxrAlign(ShardedBuilder):
    """The `GeneratorBasedBuilder` behind `load_dataset("cxr_align", config_name, ...)`.

    Args:
        config_name: `original` (default), `omitted`, `negation`, `triplet`; the mirrored `pairs`, `swaps`,
            `swaps_control`, `denials` and `sides`; or `reports`.
        data_dir: `cxr-align.json` or its folder. Default: `CXR_ALIGN_DATA`, then the made-up demo.
        image_dir: MIMIC's tree, a wget mirror or a flat folder. Default: `CXR_ALIGN_IMAGES`, then `data_dir`.
        missing_images: `"error"` (default), `"skip"` or `"keep"`.
        image_size: The shorter side in pixels, or `(width, height)` for rows that batch. Default: untouched.
        resplit: Shares such as `"80/10/10"`, for stable splits by patient.
        release: `"org/name@v1.0.0"`, for exactly the cases and splits of that Hub release; or a dry run's folder.
    """

    VERSION = VERSION
    BUILDER_CONFIGS = tuple(
        datasets.BuilderConfig(name=name, version=VERSION, description=own.description) for name, own in CONFIGS.items()
    )
    DEFAULT_CONFIG_NAME = "original"
    DEFAULT_WRITER_BATCH_SIZE = 64  # a converted image at full size takes 8 MB

    @without_collection()
    def __init__(self, config_name: str | None = None, **kwargs: Any) -> None:
        # All input is read here: the cache key needs it, and `datasets` would wrap an error raised any later.
        name = self.DEFAULT_CONFIG_NAME if config_name is None else config_name
        if name not in CONFIGS:
            raise not_one_of("config", name, CONFIGS)
        if kwargs.get("data_files") is not None:
            raise CxrAlignError("data_files is not used. Name cxr-align.json or its folder with data_dir.")
        base = {key: kwargs.pop(key) for key in _BASE_ARGUMENTS & set(kwargs)}
        options = parse_options(**kwargs)
        data = options.data_dir or cached_demo(base.get("cache_dir") or datasets.config.HF_DATASETS_CACHE)
        local = LocalSet(data, options, base.get("token"))
        self._options, self._splits = options, CONFIGS[name].items(local)
        if not self._splits:
            raise CxrAlignError(f"{local.file} gives no {name}. {CONFIGS[name].needs}")
        self._mark = sharing_mark(local)
        key = cache_key(CONFIGS[name], self._splits, local, self._mark)
        super().__init__(config_name=config_name, **base | {"hash": key})

    def _info(self) -> datasets.DatasetInfo:
        return CONFIGS[self.config.name].info(self._mark)

    def _split_generators(self, dl_manager: object) -> list[datasets.SplitGenerator]:
        return [
            datasets.SplitGenerator(name=name, gen_kwargs={"shards": shards(items)})
            for name, items in self._splits.items()
        ]

    def _generate_examples(self, shards: list[Shard]) -> Iterator[tuple[object, dict[str, object]]]:
        config, options = CONFIGS[self.config.name], self._options
        for item in chain.from_iterable(shards):
            if row := config.row(item, options.image_size, options.missing_images):
                yield row["id"], row

    def as_dataset(self, split: Any = None, *args: Any, **kwargs: Any) -> Any:
        self._splits_in(split)
        if self.info.splits:
            rows.report_skipped(self._splits, {name: info.num_examples for name, info in self.info.splits.items()})
        return super().as_dataset(split, *args, **kwargs)

    def as_streaming_dataset(self, split: Any = None, *args: Any, **kwargs: Any) -> Any:
        """A sum of splits is one stream, which shuffles and resumes as a single split does."""
        names = self._splits_in(split)
        if (len(names) > 1 or split == "all") and isinstance(split, str) and "[" not in split:
            return self.stream_of([item for name in names for item in self._splits[name]], split)
        return super().as_streaming_dataset(split, *args, **kwargs)

    def _splits_in(self, split: object) -> list[str]:
        """`split` may be a list, a sum or a slice: "train[:10%]+test". A name that the config lacks is refused."""
        parts = split if isinstance(split, list | tuple) else [split]
        written = "+".join(str(part) for part in parts if isinstance(part, str | datasets.NamedSplit))
        names: list[str] = []
        for name in re.findall(r"(?:^|\+)\s*([^\s+\[]+)", written):
            if name != "all" and name not in self._splits:
                error = not_one_of("split", name, self._splits)
                raise CxrAlignError(f'{error} To split by patient afresh, pass resplit="80/10/10".')
            names += self._splits if name == "all" else [name]
        return names


if __name__ == "__main__":
    from cxr_align.builder.cli import main

    raise SystemExit(main())

register(__file__)
