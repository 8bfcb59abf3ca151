"""`generate`: from a file of reports to a folder that `load_dataset` reads."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tqdm import tqdm

from . import __version__
from .cases import FILE_NAME, Case, cases_json
from .errors import CxrAlignError, count, not_one_of, whole_number
from .files import PathLike, as_path, read_bytes, write_files
from .pipeline.run import Exclusion, run
from .sources import Columns, Source, read_source
from .tables import csv_bytes

FORMAT_VERSION = 1
EXCLUDED_FILE = "excluded.csv"
PROVENANCE_FILE = "provenance.json"
LABELERS = ("rules",)
TEMPLATE_SETS = ("standard",)
_GENERATOR = "cxr_align"


@dataclass(frozen=True)
class Generated:
    """What `generate` wrote. `kept` plus the counts in `excluded` equals `read`."""

    folder: Path
    read: int
    kept: int
    findings: dict[str, int]  # cases by chosen finding
    excluded: dict[str, int]  # reports by reason


def generate(
    reports: PathLike,
    out: PathLike,
    *,
    seed: int = 0,
    labeler: str = "rules",
    templates: str = "standard",
    workers: int = 1,
    source: str | None = None,
    id_column: str | None = None,
    text_column: str | None = None,
    image_column: str | None = None,
    patient_column: str | None = None,
) -> Generated:
    """Make a set from Open-I's CSV or a table of reports, and write its three files to the folder `out`.

    The same input and seed give the same bytes, whatever `workers` is. `source` names the set in its JSON.
    A table's columns default to `id`, `report`, `image` and `patient_id`.
    """
    if labeler not in LABELERS:
        raise not_one_of("labeler", labeler, LABELERS)
    if templates not in TEMPLATE_SETS:
        raise not_one_of("set of templates", templates, TEMPLATE_SETS)
    if source is not None and not (isinstance(source, str) and source.strip()):
        raise CxrAlignError(f"source must be a name, such as 'my-hospital', not {source!r}.")
    seed, workers = whole_number("seed", seed), whole_number("workers", workers, least=1)
    folder = as_path("out", out)
    own_provenance(folder)
    columns = Columns(id_column, text_column, image_column, patient_column)
    found = read_source(as_path("reports", reports), columns)
    options = {"labeler": labeler, "templates": templates}
    options |= {f"{name}_column": column for name, column in vars(columns).items() if column}
    files, summary = build_set(replace(found, name=source or found.name), folder, seed, workers, options)
    write_files(folder, files)
    return summary


def own_provenance(folder: Path, *also_replacing: str) -> dict[str, object] | None:
    """The provenance of the set in `folder`, or None if it is new or empty.

    Anyone else's folder is refused, and so is one where the user has edited what we are about to replace.
    """
    if not folder.exists() or (folder.is_dir() and all(path.name.startswith(".") for path in folder.iterdir())):
        return None
    try:
        provenance = json.loads((folder / PROVENANCE_FILE).read_bytes())
    except (OSError, ValueError):
        provenance = None
    if not isinstance(provenance, dict) or provenance.get("generator") != _GENERATOR:
        raise CxrAlignError(f"{folder} exists and is not a set that cxr-align made. Name a new or empty folder.")
    digests = {name: digest for key in ("inputs", "outputs") for name, digest in dict(provenance.get(key, {})).items()}
    for name in (FILE_NAME, *also_replacing):
        if name in digests and (folder / name).exists() and digests[name] != _digest(read_bytes(folder / name)):
            raise CxrAlignError(
                f"{folder / name} was changed after it was generated, and would be replaced. "
                "Name another folder, or delete that file."
            )
    return provenance


def build_set(
    source: Source, folder: Path, seed: int, workers: int, options: Mapping[str, str]
) -> tuple[dict[str, bytes], Generated]:
    """The three files by name, not yet written."""
    outcomes = _run_all(source, seed, workers)
    cases = [outcome for outcome in outcomes if isinstance(outcome, Case)]
    exclusions = [outcome for outcome in outcomes if isinstance(outcome, Exclusion)]
    reasons = dict(Counter(exclusion.reason for exclusion in exclusions).most_common())
    if not cases:
        listed = "; ".join(f"{reason}: {number:,}" for reason, number in reasons.items())
        raise CxrAlignError(
            f"No case came of the {count(len(outcomes), 'report')} in {source.files[0]} ({listed}). "
            "Check that --text-column names English chest X-ray reports, some of them abnormal."
        )
    files = {
        FILE_NAME: cases_json(cases),
        EXCLUDED_FILE: csv_bytes([("id", "reason"), *((exclusion.id, exclusion.reason) for exclusion in exclusions)]),
    }
    provenance = {
        "format_version": FORMAT_VERSION,
        "generator": _GENERATOR,
        "package_version": __version__,
        "source": source.name,
        "terms": source.terms,
        "options": {"seed": seed, **options},
        "inputs": {path.name: _digest(read_bytes(path)) for path in source.files},
        "outputs": {name: _digest(data) for name, data in files.items()},
        "counts": {"read": len(outcomes), "kept": len(cases), "excluded": len(exclusions)},
    }
    files[PROVENANCE_FILE] = (json.dumps(provenance, indent=1) + "\n").encode()
    findings = dict(Counter(case.chosen for case in cases).most_common())
    return files, Generated(folder, len(outcomes), len(cases), findings, reasons)


def _run_all(source: Source, seed: int, workers: int) -> Sequence[Case | Exclusion]:
    step = partial(run, source=source.name, seed=seed)
    outcomes: Iterator[Case | Exclusion]
    with ExitStack() as stack:
        if workers == 1:
            outcomes = map(step, source.reports)
        else:
            outcomes = stack.enter_context(ProcessPoolExecutor(workers)).map(step, source.reports, chunksize=64)
        return list(tqdm(outcomes, total=len(source.reports), unit=" reports", delay=1, leave=False, disable=None))


def _digest(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"
