"""What a cell means, after databases, pandas and spreadsheets have had their way with it."""

import re
from decimal import Decimal
from functools import lru_cache
from pathlib import PurePath
from unicodedata import normalize
from uuid import UUID

import numpy
import pandas

from ...core.errors import CxrAlignError
from ...core.findings import Label

EXACT_BELOW = 10**15  # a spreadsheet keeps 15 digits of a number, and a float hardly more

_GAPS = frozenset({"", "null", "(null)", "\\n", "none", "na", "n/a", "#n/a", "<na>", "nan", "nat"})
# A spreadsheet's errors in any language (#REF!, #WERT!, #NV), and what people type for want of a value.
_NO_VALUE = re.compile(r"#\S{2,12}[!?]|#n/?[a-z]|[\W_]+|unknown|missing", re.IGNORECASE)
_KEPT_AS_TEXT = re.compile(r"""="(.*)"|'([=+@-].*)""", re.DOTALL)
_LABELS = {
    **dict.fromkeys(("1", "+1", "yes", "y", "true", "pos", "positive", "present"), Label.POSITIVE),
    **dict.fromkeys(("0", "-0", "no", "n", "false", "neg", "negative", "absent"), Label.NEGATIVE),
    **dict.fromkeys(("-1", "uncertain"), Label.UNCERTAIN),
}
_EXPONENT_FORM = re.compile(r"\d([.,]\d+)?E\+\d\d", re.IGNORECASE)


def cell_text(value: object) -> str:
    """A stored value as text. pandas writes gaps as NaN, and ids beside them as 123.0."""
    if isinstance(value, str):
        value.encode()  # JSON can spell half of a surrogate pair, which nothing downstream can store
        return value.strip()
    if isinstance(value, PurePath | UUID):
        return str(value)
    if isinstance(value, bytes | bool | numpy.bool_) or not pandas.api.types.is_scalar(value):
        raise TypeError
    if pandas.isna(value):
        return ""
    return str(int(value) if isinstance(value, float | numpy.floating) and value.is_integer() else value)


def table_text(value: object) -> str:
    """As `cell_text`, but ="007" is 007, `inert` is undone, and a float that has lost digits passes for no id."""
    if isinstance(value, bool | numpy.bool_):
        return str(value)
    if isinstance(value, float) and abs(value) >= EXACT_BELOW:
        return f"{value:E}"
    text = cell_text(value)
    if text.startswith(("=", "'")) and (kept := _KEPT_AS_TEXT.fullmatch(text)):
        return (kept[1] or kept[2] or "").strip()
    return text


def list_text(value: object) -> str:
    """As `table_text`, but the items of a list are joined by bars, and what is no text at all is empty."""
    if isinstance(value, list | tuple | numpy.ndarray):
        return "|".join(map(list_text, value))
    return "" if isinstance(value, bytes) or not pandas.api.types.is_scalar(value) else table_text(value)


@lru_cache(256)
def label_in(cell: str) -> Label | None:
    """None for an empty cell, and for one that holds no label."""
    plain = normalize("NFKC", cell).lower().replace("\N{MINUS SIGN}", "-")
    return _LABELS.get(re.sub(r"(?<=\d)([.,]0*)?(e[+-]?0+)?$", "", plain))


def is_label(cell: str) -> bool:
    return label_in(cell) is not None or names_nothing(cell)


def is_gap(cell: str) -> bool:
    """Whether this is how a program writes that there is no value."""
    return cell.lower() in _GAPS


def names_nothing(cell: str) -> bool:
    """Whether a cell that should name a patient, a file or the like holds a gap, an error or a mere dash."""
    return is_gap(cell) or _NO_VALUE.fullmatch(cell) is not None


def whole_id(cell: str, where: object, place: str, column: str) -> str:
    """An id written as 1.23457E+11 has lost its last digits, and is refused. One that has them all is spelt out."""
    if "+" not in cell or not _EXPONENT_FORM.fullmatch(cell):
        return cell
    number = Decimal(cell.replace(",", "."))
    if number.as_tuple().exponent == 0 and number < EXACT_BELOW:
        return str(number)
    raise CxrAlignError(
        f"{where}, {place}: {column!r} is {cell}. A spreadsheet or a column of floats has rounded the ids, so that "
        "different ones may look alike. Export the table again with that column as text."
    )


def inert(cell: str) -> str:
    """The cell as a spreadsheet will keep it text: what would start a formula gets a `'`."""
    return f"'{cell}" if cell.lstrip().startswith(tuple("=+-@")) else cell
