"""The one error and the one warning that users meet, and the wording that their messages share."""

import difflib
import warnings
from collections.abc import Iterable, Sequence


class CxrAlignError(ValueError):
    """A mistake in the user's files or arguments. The message names the cause and the remedy."""

    __module__ = "cxr_align"


class CxrAlignWarning(UserWarning):
    """Something was skipped or assumed that could change a result."""

    __module__ = "cxr_align"


def warn(message: str) -> None:
    warnings.warn(message, CxrAlignWarning, stacklevel=2)


def quoted(value: str) -> str:
    """An id or a name, fit for a message. What reads like prose is withheld, since it may be report text."""
    words = value.split()
    is_prose = len(value) > 120 or len(words) > 3 or (len(words) > 1 and value.endswith("."))
    return "<text not shown>" if is_prose else repr(value)


def some(values: Sequence[str], limit: int = 3) -> str:
    more = f" and {len(values) - limit:,} more" if len(values) > limit else ""
    return ", ".join(map(quoted, values[:limit])) + more


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def not_one_of(what: str, given: object, choices: Iterable[str]) -> CxrAlignError:
    options = list(choices)
    close = difflib.get_close_matches(str(given).lower(), options, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return CxrAlignError(f"Unknown {what} {given!r}.{hint} Choose from: {', '.join(options)}.")


def whole_number(name: str, value: object, least: int | None = None) -> int:
    """`value` as an int, where an argument must be one."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or (least is not None and value.__index__() < least):
        bound = "" if least is None else f" of at least {least}"
        raise CxrAlignError(f"{name} must be a whole number{bound}, not {value!r}.")
    return int(value.__index__())
