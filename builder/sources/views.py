"""Which names of views say that an image is frontal, or that it is not."""

import re
from functools import lru_cache
from unicodedata import normalize

NO_FRONTAL_IMAGE = "no frontal image"
VIEW_UNKNOWN = "view unknown"

_FRONTAL = {"PA", "AP", "FRONTAL", "FRONT", "POSTEROANTERIOR", "ANTEROPOSTERIOR"}
_FROM_THE_SIDE = {"LATERAL", "LAT", "LLAT", "RLAT", "LL", "RL", "L", "SIDE", "PROFILE"}
# These are not the usual frontal image even where the beam runs from front to back, as in AP LLD.
_SPECIAL = {"LAO", "RAO", "LPO", "RPO", "OBLIQUE", "AXIAL", "LLD", "RLD", "DECUBITUS", "DECUB", "SWIMMERS", "L5"}


@lru_cache(256)
def why_not_frontal(view: str) -> str | None:
    """None for a frontal view. An unfamiliar name, or that of a whole exam such as "PA and lateral", is unknown."""
    words = set(re.findall(r"[A-Z0-9]+", normalize("NFKC", view).upper()))
    if words & _SPECIAL or (words & _FROM_THE_SIDE and not words & _FRONTAL):
        return NO_FRONTAL_IMAGE
    return None if words & _FRONTAL and not words & _FROM_THE_SIDE else VIEW_UNKNOWN
