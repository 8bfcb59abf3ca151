"""A DICOM image as its header says to show it. Needs the extra `dicom`.

The order is the standard's: padding is set aside, then come the modality table, the window and the inversion.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pydicom
from numpy.typing import NDArray
from PIL import Image
from pydicom import pixels

from ..core.errors import CxrAlignError
from ..core.limits import require_pixels
from .grey_levels import Grey, Values, is_flat, sample, scaled, span, stretched

View = Callable[[Values], Grey]  # of values that have been through the modality table

_PIXELS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_PADDING = ("PixelPaddingValue", "PixelPaddingRangeLimit")
_OPTIONAL = ("NumberOfFrames", "RescaleSlope", "RescaleIntercept", "ModalityLUTSequence", "VOILUTFunction", *_PADDING)
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, NotImplementedError)


class _Table(NamedTuple):
    """A lookup table. pydicom's own keeps the index in as many bits as an entry has, which scrambles deeper pixels."""

    entries: Values
    first: int  # the value that the first entry is for

    @classmethod
    def of(cls, descriptor: Sequence[int], data: bytes | Sequence[int], header: pydicom.Dataset) -> "_Table":
        length, first = descriptor[0] % 2**16 or 2**16, descriptor[1] % 2**16
        order = ">" if header.file_meta.TransferSyntaxUID == pydicom.uid.ExplicitVRBigEndian else "<"
        entries = np.frombuffer(data, f"{order}u2") if isinstance(data, bytes) else np.array(data).astype(np.uint16)
        if len(entries) == (length + 1) // 2:  # a byte each
            entries = entries.astype("<u2").view(np.uint8)
        if len(entries) < length:
            raise ValueError("the table is shorter than it declares")
        # Writers store `first` signed or unsigned. A table of unsigned values ends by 65,535.
        may_be_negative = header.PixelRepresentation or float(header.get("RescaleIntercept", 0)) < 0
        is_negative = first >= 2**15 and (may_be_negative or first + length > 2**16)
        return cls(entries[:length], first - 2**16 * bool(is_negative))

    def at(self, values: Values) -> Values:
        return self.entries.take(np.rint(values).astype(np.int64) - self.first, mode="clip")


def displayed(path: str) -> Image.Image:
    with _failing_as(OSError(f"{path} is not a whole DICOM image")):
        header = pydicom.dcmread(path, force=True)
        for name in _OPTIONAL:
            if name in header and header[name].is_empty:
                del header[name]
        if not all(item.get("LUTData") for item in header.get("ModalityLUTSequence", ())):
            del header.ModalityLUTSequence
        stored = _stored(header, path)
    with _failing_as(
        CxrAlignError(f"{path} has a rescale, a padding value or a palette that is not valid. Export it again.")
    ):
        if header.PhotometricInterpretation == "PALETTE COLOR":
            stored = _through_palette(stored, header)
        if stored.ndim == 3:
            return Image.fromarray(stored if stored.dtype == np.uint8 else stretched(stored))
        return Image.fromarray(_grey(stored, header))


@contextmanager
def _failing_as(error: Exception) -> Iterator[None]:
    try:
        yield
    except (CxrAlignError, MemoryError):
        raise
    except Exception as cause:  # pydicom and its decoders raise errors of a dozen kinds
        raise error from cause


def _stored(header: pydicom.Dataset, path: str) -> Values:
    if not any(name in header for name in _PIXELS):
        raise CxrAlignError(
            f"{path} is DICOM with no pixels: a report or the like, or an image that is cut off. Export it again."
        )
    require_pixels(header.Columns, header.Rows, path)
    if int(header.get("NumberOfFrames") or 1) > 1:
        raise CxrAlignError(f"{path} holds several frames. Save the one that you want as a file of its own.")
    syntax = header.file_meta.setdefault("TransferSyntaxUID", pydicom.uid.ImplicitVRLittleEndian).value
    if syntax.is_transfer_syntax and not syntax.is_compressed:
        return header.pixel_array
    remedy = "To read it, run: pip install python-gdcm. If that fails too, export it uncompressed."
    with _failing_as(CxrAlignError(f"{path} is compressed as {syntax.name}, and no decoder here reads it. {remedy}")):
        return header.pixel_array


def _grey(stored: Values, header: pydicom.Dataset) -> Grey:
    shown = stored[~_is_padding(stored, header)] if _PADDING[0] in header else stored
    if not shown.size:
        return np.zeros(stored.shape, np.uint8)
    typical = sample(stored)
    typical = np.append(typical[~_is_padding(typical, header)], [np.nanmin(shown), np.nanmax(shown)])
    view = _view(_through_modality_table(typical, header), header)
    is_inverted = header.PhotometricInterpretation == "MONOCHROME1" or header.get("PresentationLUTShape") == "INVERSE"

    def grey_of(values: Values) -> Grey:
        grey = view(_through_modality_table(values, header))
        return np.where(_is_padding(values, header), 0, 255 - grey if is_inverted else grey).astype(np.uint8)

    if stored.dtype.kind in "iu" and stored.itemsize <= 2:  # a table of the few values is quicker than the pixels
        lowest = int(stored.min())
        return grey_of(np.arange(lowest, int(stored.max()) + 1))[stored.astype(np.int32) - lowest]
    return grey_of(stored)


def _is_padding(stored: Values, header: pydicom.Dataset) -> NDArray[np.bool_]:
    if _PADDING[0] not in header:
        return np.zeros(stored.shape, bool)
    # Writers store the value signed or unsigned, and with the unused bits set or not.
    levels = 2**header.BitsStored
    lowest = -levels // 2 if header.PixelRepresentation else 0
    ends = [(int(header[name].value) - lowest) % levels + lowest for name in _PADDING if name in header]
    return np.asarray((min(ends) <= stored) & (stored <= max(ends)))


def _through_modality_table(stored: Values, header: pydicom.Dataset) -> Values:
    if "ModalityLUTSequence" in header:
        item = header.ModalityLUTSequence[0]
        return _Table.of(item.LUTDescriptor, item.LUTData, header).at(stored)
    # pydicom would ignore a slope that has no intercept.
    return stored * (float(header.get("RescaleSlope", 1)) or 1.0) + float(header.get("RescaleIntercept", 0))


def _view(typical: Values, header: pydicom.Dataset) -> View:
    """The first that shows the pixels: a lookup table, a window, or the values taken as a PNG's are."""
    is_plain = header.get("BitsStored") == 8 and 0 <= typical.min() <= typical.max() <= 255
    black, white = (0, 255) if is_plain else span(typical)
    views: list[View] = [*_own_views(header), partial(scaled, black=black, white=white)]
    flat = []
    for view in views:
        with suppress(*_MALFORMED):
            if not is_flat(view(typical)):
                return view
            flat.append(view)
    return flat[0]


def _own_views(header: pydicom.Dataset) -> Iterator[View]:
    with suppress(*_MALFORMED):
        for item in header.get("VOILUTSequence") or ():
            yield partial(_looked_up, header, item)
    with suppress(*_MALFORMED):
        for index in range(header["WindowCenter"].VM if "WindowCenter" in header else 0):
            yield partial(_windowed, header, index)


def _looked_up(header: pydicom.Dataset, item: pydicom.Dataset, values: Values) -> Grey:
    """Writers often declare more or fewer bits than they use. Then the table's own top is white."""
    table, bits = _Table.of(item.LUTDescriptor, item.LUTData, header), item.LUTDescriptor[2]
    top = int(table.entries.max())
    return scaled(table.at(values), 0, 2**bits - 1 if top.bit_length() == bits else top)


def _through_palette(stored: Values, header: pydicom.Dataset) -> Values:
    if "RedPaletteColorLookupTableData" not in header:  # it is stored in segments
        return pixels.apply_color_lut(stored, header)[..., :3]
    colours = (header[f"{colour}PaletteColorLookupTableData"].value for colour in ("Red", "Green", "Blue"))
    return np.dstack([_Table.of(header.RedPaletteColorLookupTableDescriptor, c, header).at(stored) for c in colours])


def _windowed(header: pydicom.Dataset, index: int, values: Values) -> Grey:
    black, white = pixels.apply_windowing(np.array([-np.inf, np.inf]), header, index)
    return scaled(pixels.apply_windowing(values, header, index), black, white)
