"""A user's own scorer, named as `module:name` or `path/file.py:name`."""

import inspect
import sys
from collections.abc import Callable
from importlib import import_module, invalidate_caches
from operator import attrgetter
from pathlib import Path
from typing import Any

from ...core.errors import CxrAlignError


def find(name: str, is_scorer: Callable[[Any], bool]) -> Callable[[], Any]:
    """`name` is a scorer, or a class or function that makes one."""
    place, _, attribute = name.rpartition(":")
    file = Path(place).expanduser().resolve() if place.endswith(".py") else None
    module_name = file.stem if file else place
    dotted = attribute if file and "." not in module_name else f"{place}.{attribute}"
    if not all(part.isidentifier() for part in dotted.split(".")):
        raise CxrAlignError(
            f"{name!r} names no model. Give a Hub name, a folder, biovil-t, chexzero:CHECKPOINT.pt, hf-hub:org/name, "
            "open_clip:ARCHITECTURE:WEIGHTS, or module:name for a scorer of your own."
        )
    folder = str(file.parent if file else Path.cwd())  # an installed command doesn't look in the working folder
    if folder not in sys.path:
        sys.path.insert(0, folder)
    invalidate_caches()
    try:
        module = import_module(module_name)
    except (ImportError, SyntaxError) as error:
        raise CxrAlignError(
            f"Can't import {place} for the scorer {name}: {error}. It is sought in {folder}."
        ) from error
    if file and Path(module.__file__ or "").resolve() != file:
        raise CxrAlignError(f"{file} does not exist, or another module is called {module_name}. Check its name.")
    try:
        found = attrgetter(attribute)(module)
    except AttributeError:
        raise CxrAlignError(f"{place} has nothing called {attribute}. Name a scorer, or what makes one.") from None
    if is_scorer(found) or not callable(found):
        return lambda: found
    try:
        inspect.signature(found).bind()
    except (TypeError, ValueError):
        raise CxrAlignError(
            f"{name} needs arguments. Name an object with score(image, texts), or a class or function that makes "
            "one from none."
        ) from None
    return lambda: found()
