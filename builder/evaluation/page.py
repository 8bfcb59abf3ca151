"""report.html: one file, with no script and nothing to fetch. Report text and images appear only as worst cases."""

import base64
import io
import json
import re
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from string import Template

import numpy as np

from ..core.cases import LOCATIONS
from ..loading.images import opened
from .bootstrap import FEW
from .charts import Mark, chart
from .data import Data
from .results import BREAKDOWNS, Results
from .table import CHANCE, Table, with_wrong_image
from .tasks import Comparison
from .wording import heading, label, main_table, model_differences, percent, scorers_in, tasks_in, title

MOST_WORST = 100

_THUMBNAIL = 320  # pixels
_TEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": "$<$", ">": "$>$"}

Rows = Sequence[Sequence[str]]


def report_html(results: Results, table: Table, data: Data, worst: int) -> bytes:
    meta, summary = results["meta"], main_table(results)
    parts = {
        "data": escape(heading(results)),
        "verdicts": "".join(f"<p>{escape(own['sentence'])}</p>" for own in results["verdicts"].values()),
        "overview": _overview(results),
        "summary": _table(summary),
        "latex": escape(_latex(summary)),
        "differences": _differences(results),
        "details": "".join(_details(name, tasks) for name, tasks in results["models"].items()),
        "breakdowns": "".join(_breakdown(results, breakdown) for breakdown in BREAKDOWNS),
        "worst": "".join(_worst_cases(table, data, worst)) if worst else "",
        "few": str(FEW),
        "draws": f"{meta['bootstrap']['draws']:,}",
        "meta": escape(json.dumps(meta, indent=1)),
    }
    page = (Path(__file__).with_name("assets") / "report.html").read_text(encoding="utf-8")
    return Template(page).substitute(parts).encode()


def _overview(results: Results) -> str:
    styles = {
        name: (index, name != model)
        for index, model in enumerate(results["models"])
        for name in (model, with_wrong_image(model))
    }
    scorers = {name: tasks for name, tasks in scorers_in(results).items() if name != CHANCE}
    panels = {
        title(task): {label(name): [Mark(own[task], *styles.get(name, (None, False)))] for name, own in scorers.items()}
        for task in tasks_in(results)
    }
    return _figure("accuracy", chart("Accuracy of each scorer on each task", panels))


def _differences(results: Results) -> str:
    rows = model_differences(results)
    for model, leads in results["differences"].items():
        if control := leads.get(with_wrong_image(model)):
            rows.append([f"{model} minus the same with the wrong image", *map(percent, control.values())])
    return _table([["points (95% interval)", *map(title, tasks_in(results))], *rows]) if rows else ""


def _details(name: str, tasks: Results) -> str:
    def cells(task: Results) -> dict[str, str]:
        cut = task["truncated"]
        uncut = cut and cut["uncut"]
        return {
            "micro: each comparison counts alike": percent(task),
            "macro: each finding counts alike": percent(task["macro"]),
            "both images right (chance: 25)": percent(task["both_right"]) if "both_right" in task else "",
            "ties": f"{task['ties']:,} of {task['n']:,}",
            "texts cut at the token limit": f"{cut['texts']:,} of {2 * task['n']:,}" if cut else "not known",
            "accuracy where neither was cut": f"{percent(uncut)}, n = {uncut['n']:,}" if uncut else "",
        }

    columns = list(map(cells, tasks.values()))
    rows = [[what, *(column[what] for column in columns)] for what in columns[0]]
    return _table([[name, *map(title, tasks)], *(row for row in rows if any(row[1:]))])


def _breakdown(results: Results, breakdown: str) -> str:
    models: Results = results["models"]
    first = next(iter(models.values()))
    tasks = [task for task in first if first[task][breakdown]]
    values = sorted({value for task in tasks for value in first[task][breakdown]})
    values.sort(key=lambda value: LOCATIONS.index(value) if value in LOCATIONS else len(LOCATIONS))
    panels: dict[str, dict[str, list[Mark]]] = {title(task): {value: [] for value in values} for task in tasks}
    tables = []
    for index, (name, own) in enumerate(models.items()):
        rows = {value: dict.fromkeys(tasks, "") for value in values}
        for task in tasks:
            for value, figures in own[task][breakdown].items():
                is_enough = figures["resampled"] >= FEW
                panels[title(task)][value].append(Mark(figures, index, not is_enough, is_enough))
                shown = percent(figures) if is_enough else f"{figures['accuracy'] * 100:.1f}"
                rows[value][task] = f"{shown}, n = {figures['n']:,}"
        tables.append(_table([[name, *map(title, tasks)], *([value, *row.values()] for value, row in rows.items())]))
    svg = chart(f"Accuracy {title(breakdown)}", panels, list(models))
    return (
        f"<h3>{title(breakdown).capitalize()}</h3>{_figure(breakdown, svg)}"
        f"<details><summary>The figures and counts</summary>{''.join(tables)}</details>"
    )


def _worst_cases(table: Table, data: Data, most: int) -> Iterator[str]:
    yield '<h2>Worst cases</h2><p class="warning">This part holds reports and images. Guard it as you do the set.</p>'
    tasks = np.array([row.task for row in table.rows])
    for name, column in table.models.items():
        order = np.argsort(np.subtract(*column.scores.T), kind="stable")
        lost = order[~column.wins[order]]
        for task in dict.fromkeys(tasks):
            shown = lost[tasks[lost] == task][:most]
            cases = "".join(_case(data.comparisons[index], *column.scores[index]) for index in shown)
            yield f"<h3>{escape(name)}: {title(task)}</h3>{cases or '<p>It won every comparison.</p>'}"


def _case(comparison: Comparison, right: float, wrong: float) -> str:
    image = io.BytesIO()
    opened(comparison.image, _THUMBNAIL, enlarge=False).save(image, "JPEG", quality=85)
    texts = (("Right", right, comparison.right), ("Wrong", wrong, comparison.wrong))
    return (
        f'<div class="case"><img alt="The X-ray" src="{_data_url("image/jpeg", image.getvalue())}"><div>'
        f"<p><b>{escape(comparison.about.id)}</b>, {comparison.about.finding}</p>"
        + "".join(
            f"<p><b>{side}, scored {score:.4g}:</b> {escape(text) or '(empty)'}</p>" for side, score, text in texts
        )
        + "</div></div>"
    )


def _figure(name: str, svg: str) -> str:
    link = f'<a download="cxr-align-{name}.svg" href="{_data_url("image/svg+xml", svg.encode())}">Save as SVG</a>'
    return f"<figure>{svg}<figcaption>{link}</figcaption></figure>"


def _data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _table(rows: Rows) -> str:
    head, *body = ([escape(cell) for cell in row] for row in rows)
    lines = ["".join(f"<th>{cell}</th>" for cell in head)]
    lines += ["".join(f"<td>{cell}</td>" for cell in row) for row in body]
    return f'<div class="wide"><table>{"".join(f"<tr>{line}</tr>" for line in lines)}</table></div>'


def _latex(rows: Rows) -> str:
    def inert(cell: str) -> str:
        return re.sub(r"[\\~^<>&%$#_{}]", lambda sign: _TEX.get(sign[0], f"\\{sign[0]}"), cell)

    head, *body = (" & ".join(map(inert, row)) + r" \\" for row in rows)
    start = rf"\begin{{tabular}}{{l{'c' * (len(rows[0]) - 1)}}}"
    return "\n".join([start, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"])
