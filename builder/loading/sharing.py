"""`push_to_hub` is refused for data that may not be shared.

The mark is a sentence in the dataset's `info`, which `datasets` keeps through map, filter, joining and saving.
"""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any

from ..core.errors import CxrAlignError
from .local_set import LocalSet

# Saved datasets hold these words, so they must stay as they are.
RESTRICTED = "cxr_align: the terms of this data restrict sharing it."
UNSTATED = "cxr_align: the terms of this data are unknown."
_OPEN_LICENCE = re.compile(r"(?i)\b(cc[ -]?(0|by)|creative commons|apache|mit licen|odc-|public domain|unrestricted)")


def sharing_mark(local: LocalSet) -> str:
    """Empty if the set may be shared."""
    try:
        terms = local.terms
    except CxrAlignError:  # a damaged provenance.json, which needn't stop a load
        return RESTRICTED
    return RESTRICTED if terms.is_restricted else "" if terms.is_open or _OPEN_LICENCE.search(terms.text) else UNSTATED


def keeping_mark(to_iterable_dataset: Callable[..., Any]) -> Callable[..., Any]:
    """This one method of `Dataset` leaves `info` behind."""

    @wraps(to_iterable_dataset)
    def wrapped(data: Any, *args: Any, **kwargs: Any) -> Any:
        stream = to_iterable_dataset(data, *args, **kwargs)
        if any(mark in f"{data.info.description} {data.info.license}" for mark in (RESTRICTED, UNSTATED)):
            stream.info.description, stream.info.license = data.info.description, data.info.license
        return stream

    return wrapped


def guarded(push_to_hub: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(push_to_hub)
    def wrapped(data: Any, *args: Any, **kwargs: Any) -> Any:
        infos = [split.info for split in (data.values() if isinstance(data, dict) else [data])]
        if any(RESTRICTED in f"{info.description} {info.license}" for info in infos):
            raise CxrAlignError(
                "Nothing was pushed: this dataset holds reports or images whose terms restrict sharing them, as "
                "MIMIC's do. `cxr-align publish` makes a release that pins the cases and holds none of the data."
            )
        if any(UNSTATED in str(info.license) for info in infos):
            raise CxrAlignError(
                "Nothing was pushed: this dataset holds reports or images whose terms are unknown. `cxr-align publish` "
                "makes a release that holds none of the data. If you may share it, first name its licence on each "
                'split: ds.info.license = "cc-by-4.0".'
            )
        return push_to_hub(data, *args, **kwargs)

    return wrapped
