"""From deep pixel values to 256 levels of grey, and whether those show anything."""

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.number]
Grey = NDArray[np.uint8]

_SAMPLED = 256  # rows and columns
_BAND, _CROWDED = 24, 0.85  # an image is flat when this many neighbouring levels hold this share of it
_LEAST_SHARE = 0.25  # of the whole range, that the bulk of the values must span


def sample(pixels: Values) -> Values:
    """An even grid of the pixels, in one row."""
    rows, columns = (max(1, side // _SAMPLED) for side in pixels.shape[:2])
    return pixels[::rows, ::columns].ravel()


def scaled(values: Values, black: float, white: float) -> Grey:
    shares = (values.astype(np.float64) - float(black)) / ((float(white) - float(black)) or 1)
    return np.asarray(np.rint(np.clip(np.nan_to_num(shares), 0, 1) * 255), np.uint8)


def stretched(pixels: Values) -> Grey:
    real = pixels[np.isfinite(pixels)] if pixels.dtype.kind == "f" else pixels
    ends = [real.min(), real.max()] if real.size else [0]
    return scaled(pixels, *span(np.append(sample(pixels), ends)))


def span(values: Values) -> tuple[float, float]:
    """The darkest and the brightest value, but for a border or a label so far off that it would flatten the rest."""
    if not (values := values[np.isfinite(values)].astype(np.float64)).size:
        return 0, 0
    darkest, brightest = values.min(), values.max()
    if (inner := values[(darkest < values) & (values < brightest)]).size:
        low, high = np.percentile(inner, [1, 99])
        if 0 < high - low < _LEAST_SHARE * (brightest - darkest):
            near = values[np.abs(values - (low + high) / 2) <= high - low]
            return near.min(), near.max()
    return darkest, brightest


def is_flat(grey: Values) -> bool:
    """Whether there is almost no contrast. A white label on a black image doesn't count as any."""
    counts = np.bincount(grey.ravel().astype(np.intp), minlength=256)
    return bool(np.convolve(counts, np.ones(_BAND)).max() >= _CROWDED * grey.size)
