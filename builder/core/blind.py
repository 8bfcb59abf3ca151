"""Rules that score a text without the image, and the comparisons of a case's texts that they can win."""

import re
from collections.abc import Callable

# task: the fields of Case with the right text and the wrong one
TEXT_TASKS = {
    "original_vs_negation": ("report", "negation"),
    "omitted_vs_negation": ("omitted", "negation"),
    "original_vs_omitted": ("report", "omitted"),
}

# "The heart size is normal" is one of the benchmark's negations too.
_NEGATION = re.compile(r"(?i)\b(?:no|not|without|negative|absent|absence|free of|clear|normal|unremarkable|intact)\b")

BLIND_RULES: dict[str, Callable[[str], int]] = {
    "shorter": lambda text: -len(text),
    "longer": len,
    "fewer_negations": lambda text: -len(_NEGATION.findall(text)),
}
