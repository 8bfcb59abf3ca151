"""Charts as SVG. Each row has its name beside it and each chart its own axis, so that a part can stand alone.

On the page a chart stretches sideways and its text keeps its size. Saved, it has a fixed width.
"""

import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from markupsafe import Markup

from ...core.errors import count
from ...core.sentences import split_sentences
from ..baselines import CHANCE, label
from ..sheets import Results
from ..tasks import PAIRS
from . import wording
from .rendering import data_url, rendered
from .tables import cell, interval_in, scorers_in, share_in, side_of

_LINE = 17  # pixels from one line of text to the next
_LETTERS, _LETTERS_BESIDE = 44, 17  # that fit a phone's width, and the room beside a mark
_MOST_ROWS = 16  # so that a chart with long names still fits a sheet of paper
_SAVED_WIDTH = 520


class Chart(NamedTuple):
    name: str  # of its file
    inline: Markup
    saved: str  # a URL


class _Row(NamedTuple):
    label: str
    share: float
    ends: Sequence[float] | None
    text: str
    tone: str  # chart.svg gives each a colour
    height: int = _LINE + 3


def task_charts(results: Results, *, mirrored: bool) -> Iterator[Chart]:
    """Where a task can be won blind, the baselines stand beside the models."""
    scorers = results["models"] if mirrored else scorers_in(results, mirrored=False)
    for task in wording.tasks_in(results, mirrored=mirrored):
        title, chance = wording.title(task), results["baselines"][CHANCE][task]
        if mirrored:  # a mark with no interval would otherwise look like the surest of all
            few = "" if interval_in(chance) else f", only {count(chance['resampled'], 'pair')}"
            title = f"{split_sentences(wording.ASKS[task])[0]} ({title}{few})"
        figures = {label(name): own[task] for name, own in scorers.items() if task in own and name != CHANCE}
        yield from _dot_charts(task, title, figures, list(results["models"]))


def finding_charts(results: Results) -> Iterator[Chart]:
    """Of the findings that have enough pairs for an interval."""
    for model, tasks in results["models"].items():
        findings = tasks[PAIRS]["by_finding"] if PAIRS in tasks else {}
        figures = {finding: own for finding, own in findings.items() if interval_in(own)}
        yield from _dot_charts("findings", f"{model}: pairs, by finding", figures)


def _dot_charts(name: str, title: str, figures: Mapping[str, Results], models: Sequence[str] = ()) -> Iterator[Chart]:
    """A dot and an interval for each figure, on a scale of 0 to 100%. Given `models`, the other rows are baselines."""
    rows = []
    for row, own in figures.items():
        shown, tone = cell(own), "baseline" if models and row not in models else "model"
        named = f"{row} ({shown.note})" if shown.note else row
        rows.append(_Row(named, share_in(own), interval_in(own), shown.main, tone))
    ticks = {tick / 100: str(tick) for tick in range(0, 101, 25)}
    for start in range(0, len(rows), _MOST_ROWS):
        yield _chart(name, title, rows[start : start + _MOST_ROWS], ticks, "%, with 95% intervals. Dashed: guessing")


def flip_chart(results: Results, model: str) -> Chart:
    """A bar points to the X-ray that a text fits better. "No" must turn it around."""
    flip, failures = results["flip"][model], results["verdicts"][model]["failures"]
    sees, is_tied = side_of(flip["sees"]) > 0, flip["ties"]["sees"] == flip["ties"]["denials"] == 1

    def bar(text: str, figure: Results, tone: str, height: int) -> _Row:
        """The figure of a denial is right when it points away from the finding."""
        values = [figure["value"], *(interval_in(figure) or ())]
        share, *ends = values if tone == "affirmed" else [1 - value for value in values]
        word, percent = "all tie" if is_tied else tone, f"{max(share, 1 - share):.0%}"
        beside = percent if word in ("affirmed", "unclear") else f"{word} ({percent})"
        return _Row(text, share, ends, beside, tone, height)

    def denial(text: str, figure: Results, is_weak: bool, height: int) -> _Row:
        tone = {1: "partly" if is_weak else "flips", 0: "unclear", -1: "no flip"}[side_of(figure) * sees]
        return bar(text, figure, tone, height)

    rows = [
        bar("“There is X.”", flip["sees"], "affirmed", 36),
        denial("“There is no X.”", flip["denials"], "denials" in failures, 36),
        *(denial(f"“{name}”", own["denials"], name in failures, 20) for name, own in flip["by_phrasing"].items()),
    ]
    # One scale for all the models of a page.
    parts = (part for own in results["flip"].values() for part in (own, *own["by_phrasing"].values()))
    furthest = max(abs(end - 0.5) for part in parts for name in ("sees", "denials") for end in part[name]["ci95"])
    reach = max(0.2, math.ceil(furthest * 10 - 1e-9) / 10)
    ticks = {0.5 + step * reach / 2: f"{50 + abs(step) * reach * 50:.0f}" for step in range(-2, 3)}
    title = "Which X-ray does the text fit better?"
    return _chart("flip", title, rows, ticks, "% of the time, with 95% intervals", of_model=model)


def _chart(
    name: str, title: str, rows: Sequence[_Row], ticks: Mapping[float, str], axis: str, of_model: str = ""
) -> Chart:
    """With `of_model`, it has the bars of that model's flip."""

    def drawn(heading: str, width: int | None) -> str:
        bottom = 0

        def placed(text: str, height: int = _LINE, gap: int = 0) -> list[tuple[float, str]]:
            """Its lines, each with the height of its middle, below all that has been placed."""
            nonlocal bottom
            lines = textwrap.wrap(text, _LETTERS) or [""]
            top, bottom = bottom + gap, bottom + gap + height * len(lines)
            return [(top + height * (row + 0.5), line) for row, line in enumerate(lines)]

        def placed_row(number: int, row: _Row) -> dict[str, object]:
            heading = placed("Each wording of “no”", 28) if of_model and number == 2 else []
            above = placed(row.label, gap=6) if len(row.label) > _LETTERS_BESIDE else []
            [(y, beside)] = placed("" if above else row.label, row.height)
            return {"row": row, "y": y, "heading": heading, "label": above or [(y, beside)]}

        layout = {
            "title": placed(heading, _LINE + 2),
            "arrows": placed("", 24)[0][0] if of_model else None,
            "rows": [placed_row(*each) for each in enumerate(rows)],
            "ticks_at": placed("", 22)[0][0],
            "axis": placed(axis),
        }
        return rendered("chart.svg", **layout, description=heading, ticks=ticks, height=bottom + 2, width=width)

    saved = drawn(f"{of_model}: {title}" if of_model else title, _SAVED_WIDTH)
    return Chart(name, Markup(drawn(title, None)), data_url("image/svg+xml", saved.encode()))
