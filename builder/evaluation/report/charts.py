"""Dot-and-interval charts as SVG, each with its key, in which no meaning rests on colour alone.

On the page a chart stretches sideways and its text keeps its size. Saved, it has a fixed width.
"""

import textwrap
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from markupsafe import Markup

from ..sheets import Results
from .rendering import data_url, rendered
from .tables import cell, interval_in, share_in

# Colours that readers with any common colour blindness can tell apart, each with a shape of its own.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b87f00", "#3a8fc0")
_SHAPES = (
    "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0",
    "M-4-4h8v8h-8z",
    "M0-5 5 4h-10z",
    "M0-5.5 5.5 0 0 5.5-5.5 0z",
    "M0 5 5-4h-10z",
)
_CROSSES = ("M-4-4 4 4M4-4-4 4", "M-5 0H5M0-5V5", "M0 0V5M0 0-4.5-4M0 0 4.5-4")
_LINE = 18  # pixels from one line of text, or one mark, to the next
_LETTERS = 50  # in a line that fits a phone
_SAVED_WIDTH = 520


class Series(NamedTuple):
    name: str
    shape: str
    colour: str
    fill: str


class Figure(NamedTuple):
    name: str  # of its file
    inline: Markup
    saved: str  # a URL


def model_series(name: str, index: int, *, is_hollow: bool = False) -> Series:
    colour = _COLOURS[index % len(_COLOURS)]
    return Series(name, _SHAPES[index % len(_SHAPES)], colour, "#fff" if is_hollow else colour)


def rule_series(name: str, index: int) -> Series:
    return Series(name, _CROSSES[index % len(_CROSSES)], "#555", "none")


def chart(name: str, title: str, groups: Mapping[str, Sequence[tuple[Series, Results]]], measure: str) -> Figure:
    """Each group has a heading, and under it a mark for the figures of each series."""
    bottom = 0

    def placed(text: str, gap: int = 0) -> list[tuple[int, str]]:
        """Its lines, each with the height of its middle, below all that has been placed."""
        nonlocal bottom
        lines = textwrap.wrap(text, _LETTERS) or [""]
        top, bottom = bottom + gap, bottom + gap + _LINE * len(lines)
        return [(top + _LINE * row + _LINE // 2, line) for row, line in enumerate(lines)]

    def mark(series: Series, figures: Results) -> dict[str, object]:
        [(y, text)] = placed(cell(figures).main)
        return {"series": series, "y": y, "text": text, "share": share_in(figures), "ends": interval_in(figures)}

    shown = dict.fromkeys(series for marks in groups.values() for series, _ in marks)
    layout = {
        "title": placed(title, gap=4),
        "key": [(series, placed(series.name)) for series in shown],
        "guess": placed("guessing"),
        "groups": [
            (placed(heading, gap=8), [mark(*each) for each in marks]) for heading, marks in groups.items() if marks
        ],
        "ticks": placed("", gap=4)[0][0],
        "axis": placed(f"{measure}, %. Lines are 95% intervals."),
    }
    inline, saved = (
        rendered("chart.svg", **layout, description=title, height=bottom + 4, line=_LINE, width=width)
        for width in (None, _SAVED_WIDTH)
    )
    return Figure(name, Markup(inline), data_url("image/svg+xml", saved.encode()))
