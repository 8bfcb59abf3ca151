"""The fields that a stored case and a stored report share."""

from collections.abc import Mapping
from typing import Any

from ..core.cases import Exam, relative_image, split_named
from ..core.errors import CxrAlignError
from ..core.facts import parse_facts
from .tables import cell_text

DETAILS = ("image", "patient_id", "study_id", "view", "split", "reader", "facts", "facts_for")


def stored_details(exam: Exam, *names: str) -> dict[str, object]:
    """Its fields of these names, and then its details, but for those that are None."""
    fields: dict[str, object] = {
        name: str(value) for name in (*names, *DETAILS) if (value := getattr(exam, name)) is not None
    }
    return fields | {"columns": exam.columns} if exam.columns else fields


def read_details(fields: Mapping[str, str], columns: Any, where: str) -> dict[str, Any]:
    """As arguments of `Case` or `LabelledReport`."""
    details: dict[str, Any] = {name: fields.get(name) or None for name in DETAILS}
    details["image"] = relative_image(fields.get("image", ""), where)
    details["split"] = split_named(fields.get("split", ""), where)
    try:
        details["facts"] = details["facts"] and parse_facts(details["facts"])
    except ValueError:
        raise CxrAlignError(
            f"{where}: the field 'facts' is damaged. Restore it, or delete it and the text will be read instead."
        ) from None
    try:
        details["columns"] = {name: cell_text(cell) for name, cell in dict(columns).items()} if columns else None
    except (TypeError, ValueError):
        raise CxrAlignError(f"{where}: the field 'columns' must be an object of strings.") from None
    return details
