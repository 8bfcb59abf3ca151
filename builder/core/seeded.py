"""Random choices that depend on their keys alone: not on order, other cases, the process or Python's version."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T", str, int)
Option = TypeVar("Option")


def fraction(*keys: str | int) -> float:
    """A number from 0 up to 1. Users' splits and sets rest on it, so it must never change."""
    digest = hashlib.sha256(json.dumps(keys).encode()).digest()
    return int.from_bytes(digest[:6], "big") / 2**48


def shuffled(options: Iterable[T], *keys: str | int) -> list[T]:
    return sorted(options, key=lambda option: fraction(*keys, option))


class Draws:
    """A run of choices for the price of one digest."""

    def __init__(self, *keys: str | int) -> None:
        self._state = json.dumps(keys).encode()
        self._left = 0

    def pick(self, options: Sequence[Option]) -> Option:
        if self._left < 2**64:
            self._state = hashlib.sha256(self._state).digest()
            self._left = int.from_bytes(self._state, "big")
        self._left, index = divmod(self._left, len(options))
        return options[index]

    def in_turn(self, options: Iterable[Option]) -> Iterator[Option]:
        """In random order, each drawn only when it is asked for."""
        rest = list(options)
        while rest:
            yield rest.pop(self.pick(range(len(rest))))
