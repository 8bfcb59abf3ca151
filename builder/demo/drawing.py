"""A cartoon of a frontal chest X-ray, with findings that can be seen. Its shapes are in drawing.toml."""

import math
from functools import cache

import msgspec
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont

from ..core.seeded import fraction
from ..files.packaged import packaged_toml

SIZE = 256
_SCALE = 2  # drawn larger, then shrunk, for smooth edges
_CROP = 8  # at most, from each edge
_SIDES = {"left": 1, "right": -1}
_LEVELS = {"upper": (46, 76), "middle": (60, 116), "lower": (68, 164)}

Point = tuple[float, float]


class _Layer(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Shapes that are painted in one grey."""

    grey: int
    blur: float
    opacity: float = 1
    polygons: list[list[Point]] = []
    ovals: list[tuple[float, float, float, float]] = []  # the centre, half the width and half the height
    lines: list[list[Point]] = []
    width: float = 1  # of the lines
    in_lungs: bool = False  # cut off at their edge
    on_both_sides: bool = False
    at_level: bool = False  # its points are from the middle of the finding's level


def draw_chest(findings: str, patient: str) -> Image.Image:
    """`findings` is such as "cardiomegaly;nodule left upper". Each patient has a framing and exposure of their own."""
    left, top, right, bottom, exposure = (fraction(patient, part) for part in range(5))
    frame = (_CROP * left, _CROP * top, SIZE - _CROP * right, SIZE - _CROP * bottom)
    image = _chest(findings).resize((SIZE, SIZE), Image.Resampling.BILINEAR, frame)
    return image.point(lambda value: value * (0.9 + 0.1 * exposure))


@cache
def _chest(findings: str) -> Image.Image:
    parts = [finding.split() for finding in findings.split(";") if finding]
    names = {name for name, *_ in parts}
    image = _clear_lungs().copy()
    for name, *place in parts:
        for layer in _layers("in_a_lung").get(name, ()):
            _paint(image, layer, *place)
    for name, layers in _layers("in_the_middle").items():
        for layer in layers if name == "always" or name in names else ():
            _paint(image, layer)
    _draw_ribs(image, [place for name, *place in parts if name == "fracture"])
    ImageDraw.Draw(image).text((12, SIZE - 24), "MADE UP", fill=255, font=ImageFont.load_default(11))
    return image


@cache
def _layers(table: str) -> dict[str, list[_Layer]]:
    return msgspec.convert(packaged_toml("demo/drawing.toml")[table], dict[str, list[_Layer]])


@cache
def _clear_lungs() -> Image.Image:
    image = Image.new("L", (SIZE, SIZE), 12)
    for (layer,) in _layers("chest").values():
        _paint(image, layer)
    return image


def _draw_ribs(image: Image.Image, fractures: list[list[str]]) -> None:
    whole: list[list[Point]] = []
    pieces: list[list[Point]] = []
    for side, sign in _SIDES.items():
        broken = [1 + 2 * list(_LEVELS).index(level) for at, level in fractures if at == side]
        for rib, reach in enumerate((58, 76, 87, 93, 97, 99, 100)):
            steps = (step / 10 for step in range(11))
            curve = [(sign * (8 + (reach - 8) * t), 46 + 21 * rib - 18 * t + 32 * t**3) for t in steps]
            if rib in broken:
                pieces += [curve[:6], [(x - 3 * sign, y + 9) for x, y in curve[6:]]]
            else:
                whole.append(curve)
    _paint(image, _Layer(215, blur=0.8, opacity=0.28, lines=whole, width=4.5))
    _paint(image, _Layer(235, blur=0.4, opacity=0.75, lines=pieces, width=5))


def _paint(image: Image.Image, layer: _Layer, side: str = "left", level: str = "middle") -> None:
    mask = _mask(layer, side, level).filter(ImageFilter.GaussianBlur(layer.blur))
    mask = mask.point(lambda value: value * layer.opacity)
    if layer.in_lungs:
        mask = ImageChops.multiply(mask, _mask(_layers("chest")["lungs"][0], side, level))
    image.paste(layer.grey, mask=mask)


def _mask(layer: _Layer, side: str, level: str) -> Image.Image:
    draw = ImageDraw.Draw(mask := Image.new("L", (SIZE * _SCALE, SIZE * _SCALE)))
    left, top = _LEVELS[level] if layer.at_level else (0, 0)
    angles = [step * math.tau / 40 for step in range(40)]
    ovals = [[(x + wide * math.cos(a), y + high * math.sin(a)) for a in angles] for x, y, wide, high in layer.ovals]
    for sign in _SIDES.values() if layer.on_both_sides else [_SIDES[side]]:
        for points in (*layer.polygons, *ovals, *layer.lines):
            pixels = [((SIZE / 2 + sign * (left + x)) * _SCALE, (top + y) * _SCALE) for x, y in points]
            if points in layer.lines:
                draw.line(pixels, fill=255, width=round(layer.width * _SCALE), joint="curve")
            else:
                draw.polygon(pixels, fill=255)
    return mask.reduce(_SCALE)
