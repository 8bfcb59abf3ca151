"""A DICOM image as its header says to show it. Needs the extra `dicom`."""

import numpy as np
import pydicom
from numpy.typing import NDArray
from PIL import Image
from pydicom import pixels

from ..core.errors import CxrAlignError
from ..core.limits import require_pixels


def displayed(path: str) -> Image.Image:
    try:
        return _displayed(pydicom.dcmread(path, force=True), path)
    except CxrAlignError:
        raise
    except Exception as error:  # on a damaged file, pydicom and its decoders raise errors of a dozen kinds
        raise OSError(f"{path} is not a whole DICOM image") from error


def _displayed(header: pydicom.Dataset, path: str) -> Image.Image:
    require_pixels(header.Columns, header.Rows, path)
    if int(header.get("NumberOfFrames") or 1) > 1:
        raise CxrAlignError(f"{path} holds several frames. Save the one that you want as a file of its own.")
    syntax = header.file_meta.setdefault("TransferSyntaxUID", pydicom.uid.ImplicitVRLittleEndian).value
    if not pixels.get_decoder(syntax).is_available:
        raise CxrAlignError(f"{path} is compressed as {syntax.name}. To read it, run: pip install python-gdcm")
    stored = header.pixel_array
    if header.PhotometricInterpretation == "PALETTE COLOR":
        stored = pixels.apply_color_lut(stored, header)[..., :3]
    if stored.ndim == 3:
        return Image.fromarray(stored if stored.dtype == np.uint8 else _scaled(stored, 0, stored.max()))
    if stored.dtype.kind in "iu" and stored.itemsize <= 2:  # a table of the few values is quicker than the pixels
        lowest = int(stored.min())
        grey = _grey(np.arange(lowest, int(stored.max()) + 1), header)[stored.astype(np.int32) - lowest]
    else:
        grey = _grey(stored, header)
    return Image.fromarray(255 - grey if header.PhotometricInterpretation == "MONOCHROME1" else grey)


def _grey(stored: NDArray[np.number], header: pydicom.Dataset) -> NDArray[np.uint8]:
    """Through the file's lookup table, else its first window. With neither, the values are taken as a PNG's are."""
    values = pixels.apply_modality_lut(stored, header)
    if tables := header.get("VOILUTSequence"):
        return _scaled(pixels.apply_voi(values.astype(np.int64), header), 0, 2 ** tables[0].LUTDescriptor[2] - 1)
    if header.get("WindowCenter") is not None and np.ravel(header.get("WindowWidth") or 0)[0] > 0:
        black, white = pixels.apply_windowing(np.array([-np.inf, np.inf]), header)
        return _scaled(pixels.apply_windowing(values, header), black, white)
    if header.BitsStored == 8 and 0 <= values.min() <= values.max() <= 255:
        return _scaled(values, 0, 255)
    return _scaled(values, values.min(), values.max())


def _scaled(values: NDArray[np.number], black: float, white: float) -> NDArray[np.uint8]:
    shares = (values.astype(np.float32) - float(black)) / ((float(white) - float(black)) or 1)
    return np.asarray(np.rint(np.clip(shares, 0, 1) * 255), np.uint8)
