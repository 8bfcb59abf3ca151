"""Results as plain text, with the answer last, where a terminal leaves it in view."""

import textwrap
from collections.abc import Iterator
from itertools import zip_longest

from ..sheets import Results
from ..verdict import ANSWERS
from . import tables, wording

_WIDTH = 110


def summary(results: Results) -> str:
    shown = (
        *tables.accuracies(results, mirrored=True),
        *tables.accuracies(results, mirrored=False),
        *tables.usual_figures(results),
        *tables.differences(results, with_controls=False, with_flip=False),
        *tables.flip(results),
        *tables.flip_differences(results),
    )
    remarks = (*wording.ties_and_cuts(results), *wording.notes(results), *wording.cautions(results))
    blocks = [
        _wrapped(f"{wording.heading(results)}. Brackets hold 95% intervals. A tie is never a win."),
        *("\n".join(_lines(table)) for table in shown),
        "\n".join(map(_wrapped, remarks)),
        *(_wrapped(f"{ANSWERS[own['answer']]}. {own['sentence']}") for own in results["verdicts"].values()),
    ]
    return "\n\n".join(filter(None, blocks))


def _lines(table: tables.Table) -> Iterator[str]:
    """Names wrap in the room that the figures leave."""
    rows = [(table.corner, [[column] for column in table.columns])]
    rows += [(name, list(map(_cell, cells))) for name, cells in table.rows]
    widths = [max(len(line) for _, cells in rows for line in cells[index]) for index in range(len(table.columns))]
    room = min(max(len(name) for name, _ in rows), max(20, _WIDTH - sum(widths) - 2 * len(widths)))
    for name, cells in rows:
        for line in zip_longest(textwrap.wrap(name, room, subsequent_indent=" "), *cells, fillvalue=""):
            yield "  ".join(map(str.ljust, line, [room, *widths])).rstrip()


def _cell(cell: tables.Cell) -> list[str]:
    figure = f"{cell.main} ({cell.interval.replace(' to ', ', ')})" if cell.interval else cell.main
    return [figure, cell.note] if cell.note else [figure]


def _wrapped(text: str) -> str:
    return textwrap.fill(text, _WIDTH, break_on_hyphens=False, break_long_words=False)
