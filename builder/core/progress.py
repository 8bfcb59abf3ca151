"""The progress bar of long work. It shows on a terminal, after a second, and goes when the work is done."""

from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def bar(doing: str, unit: str, items: Iterable[Any] | None = None, **options: Any) -> "tqdm[Any]":
    shown: dict[str, Any] = {"unit": f" {unit}", "delay": 1, "leave": False, "disable": None}
    return tqdm(items, doing, **shown | options)
