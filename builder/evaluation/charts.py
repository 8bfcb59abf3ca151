"""Dot-and-interval charts as standalone SVG, black on white, in which no meaning rests on colour alone."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import NamedTuple

from .results import Results

# Colours that readers with any common colour blindness can tell apart, each with a shape of its own.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_SHAPES = (
    "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
    "m-2.5-2.5h5v5h-5z",
    "m0-3.5 3.5 6h-7z",
    "m0-3.5 3.5 3.5-3.5 3.5-3.5-3.5z",
    "m0 3.5 3.5-6h-7z",
)
_CROSS = "m-3-3 6 6m0-6-6 6"
_PANEL, _GAP, _TOP, _LETTER = 170, 34, 30, 6.6  # pixels


class Mark(NamedTuple):
    figures: Results
    model: int | None  # which model's colour and shape; None for a blind rule
    is_hollow: bool = False
    has_interval: bool = True


def chart(description: str, panels: Mapping[str, Mapping[str, Sequence[Mark]]], legend: Sequence[str] = ()) -> str:
    """A panel for each title. Panels share their rows, by label; `legend` names the models, in order."""
    labels = list(dict.fromkeys(label for rows in panels.values() for label in rows))
    step = 12 + 10 * max(len(marks) for rows in panels.values() for marks in rows.values())
    left = round(_LETTER * max(map(len, labels))) + 24
    bottom = _TOP + step * len(labels)
    width = max(left + len(panels) * (_PANEL + _GAP), left + 20 + round(_LETTER * max(map(len, legend), default=0)))
    height = bottom + 48 + 18 * len(legend)
    parts = [f'<rect width="{width}" height="{height}" fill="#fff"/>']
    parts += [_text(left - 14, _TOP + step * (row + 0.5) + 4, label, "end") for row, label in enumerate(labels)]
    for index, (title, rows) in enumerate(panels.items()):
        start = left + index * (_PANEL + _GAP)
        parts.append(f'<g font-weight="bold">{_text(start + _PANEL / 2, _TOP - 12, title)}</g>')
        for tick in range(0, 101, 25):
            x = start + _PANEL * tick / 100
            stroke = 'stroke="#444" stroke-dasharray="4 3"' if tick == 50 else 'stroke="#e2e2e2"'
            parts += [f'<path d="M{x} {_TOP}V{bottom + 4}" {stroke}/>', _text(x, bottom + 17, str(tick))]
        parts.append(f'<path d="M{start} {bottom}h{_PANEL}" stroke="#000"/>')
        for label, marks in rows.items():
            middle = _TOP + step * (labels.index(label) + 0.5)
            parts += [_mark(mark, start, middle + 10 * (at - (len(marks) - 1) / 2)) for at, mark in enumerate(marks)]
    centre = left + (len(panels) * (_PANEL + _GAP) - _GAP) / 2
    parts.append(_text(centre, bottom + 37, "Accuracy (%), 95% interval"))
    for model, name in enumerate(legend):
        y = bottom + 54 + 18 * model
        parts += [_symbol(left, y, model, is_hollow=False), _text(left + 12, y + 4, name, "start")]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}" '
        f'role="img" font-family="Helvetica, Arial, sans-serif" font-size="12"><title>{escape(description)}</title>'
        f"{''.join(parts)}</svg>"
    )


def _mark(mark: Mark, start: float, y: float) -> str:
    x, low, high = (start + _PANEL * share for share in (mark.figures["accuracy"], *mark.figures["ci95"]))
    line = f'<path d="M{low:.1f} {y}H{high:.1f}" stroke="{_colour(mark.model)}" stroke-width="1.6"/>'
    return line * mark.has_interval + _symbol(x, y, mark.model, mark.is_hollow)


def _symbol(x: float, y: float, model: int | None, is_hollow: bool) -> str:
    shape, colour = _CROSS if model is None else _SHAPES[model % len(_SHAPES)], _colour(model)
    return (
        f'<path d="M{x:.1f} {y}{shape}" fill="{"#fff" if is_hollow else colour}" stroke="{colour}" stroke-width="1.5"/>'
    )


def _colour(model: int | None) -> str:
    return "#555" if model is None else _COLOURS[model % len(_COLOURS)]


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'
