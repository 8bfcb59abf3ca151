"""`provenance.json`: how a set came to be."""

import json
from pathlib import Path
from typing import Any

from ..core.errors import CxrAlignError, warn
from .cases_json import FILE_NAME
from .reading import file_digests, read_text
from .sets import FORMAT_VERSION, PROVENANCE_FILE


def generated_from(file: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options that generated the set in `file`, and the digests of the inputs. Both empty if we didn't."""
    match provenance_of(file):
        case {"options": dict(options), "inputs": dict(inputs)} if options:
            return options, inputs
    return {}, {}


def provenance_of(file: Path) -> dict[str, object] | None:
    path = file.with_name(PROVENANCE_FILE)
    if not path.exists():  # as with the published file
        return None
    provenance = _provenance(path)
    match provenance:
        case {"outputs": dict(outputs)} if file.name == FILE_NAME or file_digests(file)[file.name] in outputs.values():
            return provenance
    warn(f"{path} is not about {file.name}, so its terms, options and exclusions are not used.")
    return None


def _provenance(path: Path) -> dict[str, object]:
    text = read_text(path)
    try:
        provenance = json.loads(text)
    except (ValueError, RecursionError):
        provenance = None
    if not isinstance(provenance, dict) or provenance.get("format_version") not in (1, FORMAT_VERSION):
        raise CxrAlignError(
            f"{path} is damaged or not in version {FORMAT_VERSION} of our format. Restore it or upgrade cxr-align; "
            "or move it away, and the new set records nothing of its source."
        )
    return provenance
