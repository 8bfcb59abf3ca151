"""Which names of views say that an image is not frontal."""

import re
from functools import lru_cache

NO_FRONTAL_IMAGE = "no frontal image"

_FRONTAL = {"PA", "AP", "FRONTAL", "FRONT", "POSTEROANTERIOR", "ANTEROPOSTERIOR"}
_FROM_THE_SIDE = {"LATERAL", "LAT", "LL", "RL", "L", "SIDE", "PROFILE"}
# These are not the usual frontal image even where the beam runs from front to back, as in AP LLD.
_SPECIAL = {"LAO", "RAO", "LPO", "RPO", "OBLIQUE", "AXIAL", "LLD", "RLD", "DECUBITUS", "DECUB", "SWIMMERS", "L5"}


@lru_cache(256)
def is_not_frontal(view: str) -> bool:
    """False for a name that we don't know, and for that of a whole exam, such as "PA and lateral"."""
    words = set(re.findall(r"[A-Z0-9]+", view.upper()))
    return bool(words & _SPECIAL or (words & _FROM_THE_SIDE and not words & _FRONTAL))
