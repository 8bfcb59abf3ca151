"""A picture of a few cases: each image beside its three texts, with the changes marked."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from ..core.sentences import split_sentences

_MARGIN, _IMAGE, _COLUMN, _LINE, _TOP = 24, 184, 330, 26, 128
_INK, _GREY, _REMOVED, _ADDED = "#1c2128", "#59636e", "#c9e4ff", "#ffd8a8"
_HEADINGS = {
    "original": "Original: blue is what gets omitted",
    "omitted": "Omitted",
    "negation": "Negation: orange is false of the image",
}


def draw_cases(rows: Sequence[Mapping[str, Any]]) -> Image.Image:
    """`rows` are rows of the triplet config."""
    step = _IMAGE + _MARGIN
    picture = Image.new("RGB", (_MARGIN + step + 3 * (_COLUMN + _MARGIN), _TOP + len(rows) * step), "white")
    draw = ImageDraw.Draw(picture)
    font = ImageFont.load_default(17)
    draw.text((_MARGIN, 18), 'CXR-Align: does the model understand "no"?', _INK, ImageFont.load_default(28))
    draw.text((_MARGIN, 56), "All made up: invented reports and drawn images, no patient's data.", _GREY, font)
    for number, row in enumerate(rows):
        top = _TOP + number * step
        draw.line([(_MARGIN, top - _MARGIN // 2), (picture.width - _MARGIN, top - _MARGIN // 2)], "#d1d9e0")
        picture.paste(row["image"].resize((_IMAGE, _IMAGE), Image.Resampling.LANCZOS), (_MARGIN, top))
        unchanged = split_sentences(row["omitted"])
        for index, (column, heading) in enumerate(_HEADINGS.items()):
            left = _MARGIN + step + index * (_COLUMN + _MARGIN)
            if number == 0:
                draw.text((left, _TOP - 40), heading, _GREY, font)
            y = top
            for sentence in split_sentences(row[column]):
                for line in textwrap.wrap(sentence, 38):
                    if sentence not in unchanged:
                        box = (left - 4, y - 1, left + draw.textlength(line, font) + 4, y + _LINE - 4)
                        draw.rounded_rectangle(box, 4, _REMOVED if column == "original" else _ADDED)
                    draw.text((left, y), line, _INK, font)
                    y += _LINE
    return picture
