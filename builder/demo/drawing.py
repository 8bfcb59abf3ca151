"""A cartoon of a frontal chest X-ray, with findings that can be seen.

Coordinates are for the patient's left, which is on the viewer's right: x runs outward from the spine
and y downward, in an image of 256 units a side. The right side is the mirror image.
"""

import math
from collections.abc import Iterable
from functools import cache

from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont

from ..core.seeded import fraction

SIZE = 256
_SCALE = 2  # drawn larger, then shrunk, for smooth edges
_CROP = 8  # at most, from each edge
_SIDES = {"left": 1, "right": -1}
_LEVELS = {"upper": (46, 76), "middle": (60, 116), "lower": (68, 164)}
_LUNG = [(12, 44), (28, 32), (48, 38), (68, 62), (84, 104), (93, 156), (96, 212)]
_LUNG += [(80, 198), (56, 190), (30, 192), (12, 198)]

Point = tuple[float, float]


class _Layer:
    def __init__(self) -> None:
        self.mask = Image.new("L", (SIZE * _SCALE, SIZE * _SCALE))

    def polygon(self, side: int, points: Iterable[Point]) -> "_Layer":
        ImageDraw.Draw(self.mask).polygon(_pixels(side, points), fill=255)
        return self

    def line(self, side: int, points: Iterable[Point], width: float) -> "_Layer":
        ImageDraw.Draw(self.mask).line(_pixels(side, points), fill=255, width=round(width * _SCALE), joint="curve")
        return self

    def oval(self, side: int, x: float, y: float, half_width: float, half_height: float) -> "_Layer":
        angles = (step * math.tau / 40 for step in range(40))
        return self.polygon(side, [(x + half_width * math.cos(a), y + half_height * math.sin(a)) for a in angles])

    def paint(
        self, image: Image.Image, grey: int, blur: float, opacity: float = 1, within: "_Layer | None" = None
    ) -> None:
        mask = self.mask.reduce(_SCALE).filter(ImageFilter.GaussianBlur(blur)).point(lambda value: value * opacity)
        image.paste(grey, mask=ImageChops.multiply(mask, within.mask.reduce(_SCALE)) if within else mask)


def draw_chest(findings: str, patient: str) -> Image.Image:
    """`findings` is such as "cardiomegaly;nodule left upper". Each patient has a framing and exposure of their own."""
    left, top, right, bottom, exposure = (fraction(patient, part) for part in range(5))
    frame = (_CROP * left, _CROP * top, SIZE - _CROP * right, SIZE - _CROP * bottom)
    image = _chest(findings).resize((SIZE, SIZE), Image.Resampling.BILINEAR, frame)
    return image.point(lambda value: value * (0.9 + 0.1 * exposure))


@cache
def _clear_lungs() -> tuple[Image.Image, _Layer]:
    image = Image.new("L", (SIZE, SIZE), 12)
    body, lungs, vessels = _Layer(), _Layer(), _Layer()
    for side in _SIDES.values():
        body.polygon(side, [(0, 0), (30, 0), (40, 14), (110, 32), (124, 60), (108, 110), (112, 256), (0, 256)])
        lungs.polygon(side, _LUNG)
        for branch in range(7):
            angle = branch * 0.42 - 1.25 + 0.2 * fraction(side, branch)
            vessels.line(side, [(18, 112), (24 + 46 * math.cos(angle), 114 + 62 * math.sin(angle))], 1.5)
    body.paint(image, 165, blur=4)
    lungs.paint(image, 55, blur=2)
    vessels.paint(image, 120, blur=1.2, opacity=0.6, within=lungs)
    return image, lungs


@cache
def _chest(findings: str) -> Image.Image:
    parts = [finding.split() for finding in findings.split(";") if finding]
    names = {name for name, *_ in parts}
    clear, lungs = _clear_lungs()
    image = clear.copy()
    for name, *place in parts:
        _draw_in_lung(image, lungs, name, place)
    heart = (60, 44) if "cardiomegaly" in names else (34, 36)
    middle = _Layer().oval(1, 12, 166, *heart).oval(1, 0, 105, 42 if "mediastinum" in names else 16, 76)
    middle.paint(image, 195, blur=2)
    _Layer().line(1, [(0, 0), (0, 92)], 7).paint(image, 95, blur=1.2)
    _draw_bones(image, [place for name, *place in parts if name == "fracture"])
    if "tube" in names:
        _Layer().line(1, [(10, 0), (1, 24), (0, 70)], 2.5).paint(image, 255, blur=0.3)
    ImageDraw.Draw(image).text((12, SIZE - 24), "MADE UP", fill=255, font=ImageFont.load_default(11))
    return image


def _draw_in_lung(image: Image.Image, lungs: _Layer, name: str, place: list[str]) -> None:
    side = _SIDES[place[0]] if place else 1
    x, y = _LEVELS[place[1] if len(place) > 1 else "middle"]
    layer = _Layer()
    match name:
        case "effusion":
            layer.polygon(side, [(0, 164), (50, 164), (76, 152), (100, 120), (104, 220), (0, 220)])
            layer.paint(image, 190, 2, within=lungs)
        case "pneumothorax":
            edge = [(12, 74), (34, 70), (52, 88), (64, 124), (70, 160), (72, 196)]
            layer.polygon(side, [*edge, (110, 220), (110, 20), (10, 20)]).paint(image, 8, 0.5, within=lungs)
            _Layer().line(side, edge, 1.2).paint(image, 190, 0.4, within=lungs)
        case "consolidation":
            layer.oval(side, x, y, 27, 22).paint(image, 205, 4, within=lungs)
        case "opacity":
            for dx, dy in ((-9, -7), (9, -2), (-2, 10)):
                layer.oval(side, x + dx, y + dy, 10, 8)
            layer.paint(image, 175, 4, within=lungs)
        case "atelectasis":
            layer.line(side, [(x - 22, y + 4), (x, y), (x + 22, y - 7)], 4.5).paint(image, 210, 1, within=lungs)
        case "nodule" | "mass":
            layer.oval(side, x, y, *((7, 7) if name == "nodule" else (16, 16))).paint(image, 220, 0.8)
        case "edema":
            layer.oval(1, 38, 120, 32, 44).oval(-1, 38, 120, 32, 44).paint(image, 175, 9, 0.9, within=lungs)
        case "thickening":
            layer.line(side, _LUNG[:5], 16).paint(image, 205, 1, within=lungs)


def _draw_bones(image: Image.Image, fractures: list[list[str]]) -> None:
    bones, pieces = _Layer(), _Layer()
    for side_name, side in _SIDES.items():
        bones.line(side, [(8, 46), (50, 34), (98, 28)], 5)
        for rib, reach in enumerate((58, 76, 87, 93, 97, 99, 100)):
            top = 46 + 21 * rib
            curve = [(8 + (reach - 8) * t / 10, top - 18 * (t / 10) + 32 * (t / 10) ** 3) for t in range(11)]
            if any(at == side_name and rib == 1 + 2 * list(_LEVELS).index(level) for at, level in fractures):
                pieces.line(side, curve[:6], 5).line(side, [(x - 3, y + 9) for x, y in curve[6:]], 5)
            else:
                bones.line(side, curve, 4.5)
    bones.paint(image, 215, blur=0.8, opacity=0.28)
    pieces.paint(image, 235, blur=0.4, opacity=0.75)


def _pixels(side: int, points: Iterable[Point]) -> list[Point]:
    return [((SIZE / 2 + side * x) * _SCALE, y * _SCALE) for x, y in points]
