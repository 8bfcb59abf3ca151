"""report.html: one file, with no script and nothing to fetch."""

import json
from collections.abc import Iterator, Mapping

from ...core.errors import count
from ...core.sentences import split_sentences
from .. import retrieval, zero_shot
from ..accuracy import BREAKDOWNS
from ..baselines import BLIND, CHANCE, label, with_wrong_image
from ..data import Data
from ..intervals import FEW
from ..saved_runs import Run
from ..sheets import Results
from ..tasks import TASKS
from ..verdict import ANSWERS, PAIRS
from . import tables, wording
from .charts import Figure, Series, chart, model_series, rule_series
from .rendering import data_url, rendered
from .worst import worst_cases


def report_html(results: Results, run: Run, data: Data | None, worst: int) -> bytes:
    main = [*tables.accuracies(results, mirrored=True), *tables.accuracies(results, mirrored=False)]
    latex = rendered("tables.tex", tables=[*main, *tables.usual_figures(results)])
    page = rendered(
        "report.html",
        results=results,
        tables=tables,
        wording=wording,
        charts=_Charts(results),
        latex=latex,
        latex_url=data_url("application/x-tex", latex.encode()),
        worst=list(worst_cases(run, data, worst)) if data and worst else [],
        meta_json=json.dumps(results["meta"], indent=1),
        ANSWERS=ANSWERS,
        BREAKDOWNS=BREAKDOWNS,
        FEW=FEW,
        RETRIEVAL=retrieval.NAME,
        TASKS=TASKS,
        ZERO_SHOT=zero_shot.NAME,
    )
    return page.encode()


class _Charts:
    def __init__(self, results: Results) -> None:
        self._results = results
        self._models = {name: model_series(name, index) for index, name in enumerate(results["models"])}

    def mirrored(self) -> Figure:
        def heading(task: str) -> str:
            """A mark with no interval would otherwise look like the surest of all."""
            figures = self._results["baselines"][CHANCE][task]
            few = "" if tables.interval_in(figures) else f", only {count(figures['resampled'], 'pair')}"
            return f"{split_sentences(TASKS[task].asks)[0]} ({wording.title(task)}{few})"

        tasks = wording.tasks_in(self._results, mirrored=True)
        groups = {heading(task): self._marks(task, self._models) for task in tasks}
        return chart("verdict", "How often the true text was picked", groups, "Accuracy")

    def winnable_blind(self) -> Figure:
        series: dict[str, Series] = {}
        for index, (name, own) in enumerate(self._models.items()):
            control = with_wrong_image(name)
            series |= {name: own, control: model_series(control, index, is_hollow=True)}
        series |= {rule: rule_series(label(rule), index) for index, rule in enumerate(BLIND[1:])}
        tasks = wording.tasks_in(self._results, mirrored=False)
        groups = {wording.title(task): self._marks(task, series) for task in tasks}
        return chart("blind", "Models beside their baselines", groups, "Accuracy")

    def findings(self) -> Figure | None:
        """Those with enough pairs for an interval, from the first model's weakest up."""
        by_model = {name: own[PAIRS]["by_finding"] for name, own in self._results["models"].items() if PAIRS in own}
        first = {name: own for name, own in next(iter(by_model.values()), {}).items() if tables.interval_in(own)}
        headings = {
            finding: f"{finding} ({first[finding]['resampled']:,} pairs)"
            for finding in sorted(first, key=lambda finding: first[finding]["accuracy"])
        }
        return self._by_value("findings", "Pairs, by finding", headings, by_model, "Accuracy")

    def aucs(self) -> Figure | None:
        by_model = {name: own["by_finding"] for name, own in self._results[zero_shot.NAME].items()}
        first: Results = next(iter(by_model.values()), {})
        headings = {
            name: f"{name} ({own['present']:,} images)" for name, own in first.items() if tables.interval_in(own)
        }
        return self._by_value("auc", "Zero-shot AUC, by finding", headings, by_model, "AUC")

    def breakdown(self, key: str) -> Iterator[Figure]:
        for task in TASKS:
            by_model = {name: own[task][key] for name, own in self._results["models"].items() if task in own}
            headings = {value: value for value in tables.in_order(set(next(iter(by_model.values()), ())))}
            title = f"{wording.title(task).capitalize()}, {wording.title(key)}"
            if figure := self._by_value(f"{task}-{key}", title, headings, by_model, "Accuracy"):
                yield figure

    def _marks(self, task: str, series: Mapping[str, Series]) -> list[tuple[Series, Results]]:
        scorers = self._results["models"] | self._results["baselines"]
        return [(own, scorers[name][task]) for name, own in series.items() if task in scorers.get(name, ())]

    def _by_value(
        self, name: str, title: str, headings: Mapping[str, str], by_model: Results, measure: str
    ) -> Figure | None:
        groups = {
            heading: [(self._models[model], own[value]) for model, own in by_model.items()]
            for value, heading in headings.items()
        }
        return chart(name, title, groups, measure) if groups else None
