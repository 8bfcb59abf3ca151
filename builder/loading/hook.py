"""Makes `load_dataset("cxr_align")` find our builder, now that `datasets` runs no loading scripts.

This uses a private interface of `datasets`, so pyproject.toml bounds the versions tried.
The builder class works without it.
"""

import os
from contextlib import nullcontext
from functools import wraps
from pathlib import Path
from typing import Any

import datasets.inspect
import datasets.load
import datasets.streaming

from ..core.errors import CxrAlignError
from .options import DATA_VARIABLE

NAME = "cxr_align"


def install(builder_file: str) -> None:
    for module in (datasets.load, datasets.inspect):
        module.dataset_module_factory = _with_our_name(module.dataset_module_factory)
    # datasets 3 locks a builder's source by making a file beside site-packages, which many users may not write.
    if lock := getattr(datasets.streaming, "lock_importable_file", None):
        datasets.streaming.lock_importable_file = lambda file: nullcontext() if file == builder_file else lock(file)


def _with_our_name(factory: Any) -> Any:
    @wraps(factory)
    def dataset_module_factory(path: str, *args: Any, **kwargs: Any) -> Any:
        names_data = kwargs.get("data_dir") is not None or os.environ.get(DATA_VARIABLE)
        if path != NAME or (_is_export(Path(NAME)) and not names_data):
            return factory(path, *args, **kwargs)
        if kwargs.get("revision") is not None:
            raise CxrAlignError("revision has no meaning for local files. Name the copy that you want with data_dir.")
        return datasets.load.DatasetModule(NAME, "", {"dataset_name": NAME})

    return dataset_module_factory


def _is_export(folder: Path) -> bool:
    """Whether plain `datasets` would load Parquet files from here, which the demo must not shadow."""
    is_checkout = (folder / f"{NAME}.py").exists()
    return not is_checkout and any(folder.rglob("*.parquet"))
