"""Results in words, as the terminal and the page both give them."""

from collections.abc import Iterator

from ...core.errors import count
from ...files.packaged import packaged_toml
from .. import retrieval
from ..sheets import SCORES, Results
from ..tasks import CONTROL, SWAPS, TASKS

_WORDS = packaged_toml("evaluation/report/wording.toml")
_SOURCES, _SKIPPED, ASKS = _WORDS["sources"], _WORDS["skipped"], _WORDS["asks"]


def title(name: str) -> str:
    return name.replace("_", " ")


def tasks_in(results: Results, *, mirrored: bool) -> list[str]:
    run = {task for tasks in results["models"].values() for task in tasks}
    names = (name for name in dict.fromkeys((CONTROL, SWAPS, *TASKS)) if name in run)
    return [name for name in names if TASKS[name].layout == SCORES and TASKS[name].is_mirrored == mirrored]


def data_name(results: Results) -> str:
    meta = results["meta"]
    return f"{', '.join(_SOURCES.get(source, source) for source in meta['sources'])}, {meta['split']} split"


def heading(results: Results) -> str:
    meta = results["meta"]
    return f"{data_name(results)}: {count(meta['cases'], 'case')} of {count(meta['patients'], 'patient')}"


def cautions(results: Results) -> Iterator[str]:
    """What a reader must know before quoting a figure."""
    meta = results["meta"]
    if meta["sources"] == ["demo"]:
        yield "These are the demo's made-up cases. They say nothing about real X-rays."
    for name, seen in meta["seen_patients"].items():
        if seen:
            yield f"{name} was trained on {seen:,} of the patients, so its figures may be too high."
    for name, seen in meta["left_out_patients"].items():
        if seen:
            yield f"Left out {count(seen, 'patient')} that {name} was trained on."
    if meta["limit"]:
        yield f"This is a sample: at most {count(meta['limit'], 'case')}, and as many pairs of each kind."
    if any(number for kind, number in (meta["skipped"] or {}).items() if kind != "seen_in_training"):
        yield f"Left out: {skipped(meta)}."


def skipped(meta: Results) -> str:
    if meta["skipped"] is None:
        return "not recorded"
    parts = [f"{count(number, 'case')} {_SKIPPED[kind]}" for kind, number in meta["skipped"].items() if number]
    return ", and ".join(parts) or "none"


def notes(results: Results) -> Iterator[str]:
    """On how each model was run."""
    for name, about in results["meta"]["models"].items():
        yield from (f"{name}: {note}" for note in about.get("notes") or ())
        if name not in results[retrieval.NAME] and about["kind"] in ("generative", "served"):
            yield f"{name}: recall was not measured, since it would have to read every report with every image."


def ties_and_cuts(results: Results) -> Iterator[str]:
    for name, tasks in results["models"].items():
        total, ties = (sum(task[key] for task in tasks.values()) for key in ("n", "ties"))
        cut = sum(task["truncated"]["texts"] for task in tasks.values() if task["truncated"])
        if ties:
            yield f"{name} tied in {ties:,} of {count(total, 'comparison')}."
        if cut:
            yield f"{name} had {cut:,} of {count(2 * total, 'text')} cut at its token limit."
