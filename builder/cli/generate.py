"""`demo`, `generate`, `read`, `label` and `try-llm`: the commands that start from reports."""

from pathlib import Path
from typing import Any

from ..core.errors import count, warn
from ..demo import PICTURE_FILE, demo
from ..generation.generate import Generated, generate
from ..generation.label import label
from ..generation.read_reports import read_reports
from ..labelers.llm import LlmReading
from ..labelers.llm.trial import try_llm
from ..text.contrasts import too_few_advice
from .shared import Commands, add_command, print_counts

_WORDS_SHOWN = 30


def add(commands: Commands) -> None:
    add_command(commands, "demo", _demo)
    add_command(commands, "generate", _generate)
    add_command(commands, "read", _read)
    add_command(commands, "label", _label)
    add_command(commands, "try-llm", _try_llm)


def _demo(out: str) -> int:
    print("Everything here is made up: invented reports and drawn images, no patient's data.\n")
    result = demo(out)
    _print_generated(result.generated)
    splits = ", ".join(f"{name} {len(rows)}" for name, rows in result.dataset.items())
    print(f'\nload_dataset("cxr_align", "triplet", data_dir={out!r}) gave {splits}. One row:')
    example = next(iter(result.dataset.values()))[0]
    for column in ("chosen", "original", "omitted", "negation"):
        print(f"  {column:9}{example[column]}")
    print(f"\nOpen the picture: {Path(out, PICTURE_FILE)}")
    return 0


def _generate(**options: Any) -> int:
    result = generate(**options)
    _print_generated(result)
    if advice := too_few_advice(result.usable):
        warn(advice)
    return 0


def _read(**options: Any) -> int:
    result = read_reports(**options)
    print(f"Read {count(result.read, 'report')} and wrote the readings to {result.file}")
    share = result.understood / max(result.clauses, 1)
    print(f"Understood {result.understood:,} of {count(result.clauses, 'clause')} ({share:.1%}).")
    print(f"Standardised {count(result.standardised, 'report')}.")
    print_counts("Withheld", result.withheld)
    print_counts("Commonest unknown words (add them with --lexicon)", dict(list(result.unknown.items())[:_WORDS_SHOWN]))
    _print_llm_reading(result.llm)
    return 0


def _label(**options: Any) -> int:
    result = label(**options)
    print(f"Read {count(result.read, 'report')} and wrote {count(result.rows, 'row')} to {result.file}")
    print_counts("Positive", result.positive)
    _print_llm_reading(result.llm)
    return 0


def _try_llm(**options: Any) -> int:
    trial = try_llm(**options)
    print(f"Asked about {count(trial.reports, 'made-up report')}, at {trial.seconds / trial.reports:.1f} s each.")
    print(f"Read rightly: {trial.right} of the {trial.readable} that can be read.")
    print(f"Read wrongly, past every check: {len(trial.wrong)}.")
    for text, reading in trial.wrong.items():
        print(f"  {text}  ->  {reading}")
    print_counts("Left unread", trial.unread)
    if trial.wrong:
        print("\nThis model can give false cases. Use a stronger one, or read its cases with `review --only-llm`.")
    return int(bool(trial.wrong))


def _print_generated(result: Generated) -> None:
    is_labels = result.texts_from == "labels"
    read = f"the labels of {count(result.read, 'image')}" if is_labels else count(result.read, "report")
    print(f"Read {read} and wrote {count(result.kept, 'case')} to {result.folder}")
    if result.reports:
        print(f"Wrote {count(result.reports, 'text' if is_labels else 'standardised report')} to reports.jsonl")
    if result.columns:
        print("\nColumns used", *(f"{role:>8}  {name}" for role, name in result.columns.items()), sep="\n")
    print_counts("Chosen findings", result.findings)
    print_counts("With no case (see excluded.csv)" if is_labels else "Left out (see excluded.csv)", result.excluded)
    print_counts("Images that the verdict can use", result.usable)
    _print_llm_reading(result.llm)


def _print_llm_reading(result: LlmReading | None) -> None:
    if result:
        print(
            f"\nThe language model read {result.read:,} of {count(result.clauses, 'clause')} that the rules couldn't, "
            f"which recovered {count(result.recovered, 'report')}."
        )
        print(f"Asked {count(result.asked, 'question')}, and reused {count(result.reused, 'answer')}.")
        print(f"Its answers hold report text. They are in {result.cache}")
        print_counts("Clauses still unread", result.unread)
