"""Random choices that depend on their keys alone: not on order, other cases, the process or Python's version."""

import hashlib
import json
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T", str, int)


def fraction(*keys: str | int) -> float:
    """A number from 0 up to 1. Users' splits and sets rest on it, so it must never change."""
    digest = hashlib.sha256(json.dumps(keys).encode()).digest()
    return int.from_bytes(digest[:6], "big") / 2**48


def shuffled(options: Iterable[T], *keys: str | int) -> list[T]:
    return sorted(options, key=lambda option: fraction(*keys, option))
