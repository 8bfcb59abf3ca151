"""Rules that score a text without the image. A model has shown nothing until it beats them."""

import re
from collections.abc import Callable

_NEGATION = re.compile(r"\b(?:no|not|without|negative|absent|absence|free of|clear of)\b", re.IGNORECASE)

BLIND_RULES: dict[str, Callable[[str], int]] = {
    "shorter": lambda text: -len(text),
    "longer": len,
    "fewer_negations": lambda text: -len(_NEGATION.findall(text)),
}
