"""The demo as the set of a call that names none."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import datasets

from ..loading.options import parse_options
from . import cached_demo

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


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
