"""Rules that score a text without the image. A model has shown nothing until it beats them."""

import re
from collections.abc import Callable

# "The heart size is normal" is one of the benchmark's negations too.
_NEGATION = re.compile(r"(?i)\b(?:no|not|without|negative|absent|absence|free of|clear|normal|unremarkable|intact)\b")

BLIND_RULES: dict[str, Callable[[str], int]] = {
    "shorter": lambda text: -len(text),
    "longer": len,
    "fewer_negations": lambda text: -len(_NEGATION.findall(text)),
}
