"""A JPEG or PNG file cut down to its picture. Converters leave names, dates and paths in and after the rest."""

import re

_JPEG_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_SCAN, _END, _NOTES = 0xDA, 0xD9, (*range(0xE0, 0xF0), 0xFE)
_COLOUR_NOTES = {b"JFIF\0": 14, b"Adobe": 12}  # with their length, which a thumbnail would add to
_PNG_CHUNKS = (b"IHDR", b"PLTE", b"gAMA", b"sRGB", b"pHYs", b"IDAT", b"IEND")


def only_picture(data: bytes) -> bytes | None:
    """With its pixels as they were encoded. None for any other file, or one that lacks its end."""
    return _jpeg(data) if data.startswith(b"\xff\xd8") else _png(data) if data.startswith(b"\x89PNG") else None


def _jpeg(data: bytes) -> bytes | None:
    kept, end, kind = [data[:2]], 2, 0
    while marker := _JPEG_MARKER.search(data, end):
        kept += [data[end : marker.start()]] if kind == _SCAN else []
        if (kind := marker[0][1]) == _END:
            return b"".join([*kept, marker[0]])
        start = marker.end() + 2
        end = marker.end() + int.from_bytes(data[marker.end() : start])
        if kind not in _NOTES or _COLOUR_NOTES.get(data[start : start + 5]) == end - start:
            kept.append(data[marker.start() : end])
    return None


def _png(data: bytes) -> bytes | None:
    kept, end = [data[:8]], 8
    while (start := end) < len(data):
        kind, end = data[start + 4 : start + 8], start + 12 + int.from_bytes(data[start : start + 4])
        kept += [data[start:end]] if kind in _PNG_CHUNKS else []
        if kind == b"IEND":
            return b"".join(kept)
    return None
