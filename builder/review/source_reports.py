"""The reports that a set was made from, to show beside its cases."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from ..core.cases import Case
from ..core.errors import CxrAlignError, count, some, warn
from ..files.provenance import PROVENANCE_FILE, read_provenance
from ..sources import Columns, Reports, read_source


@dataclass(frozen=True)
class SourceReports:
    texts: dict[str, str]  # by case id
    are_checked: bool  # against the digest in provenance.json


def source_reports(reports: Reports, file: Path, cases: Sequence[Case]) -> SourceReports:
    """The source of each of `cases`, read as it was when the set in `file` was made."""
    made = read_provenance(file.parent)
    if made and made.texts_from == "labels":
        raise CxrAlignError(f"{file} was written from a table of labels, so it has no reports. Leave out --reports.")
    options, inputs = (made.options, made.inputs) if made and made.options and made.describes(file) else ({}, {})
    called = f", which was called {next(iter(inputs))!r}" if inputs else ""
    advice = f"Name the very file or folder that the set was made from{called}, or leave out --reports."
    columns = Columns(**{column.name: options.get(f"{column.name}_column") for column in fields(Columns)})
    # Without images no table of views or splits is needed, and MIMIC's reports go by their study.
    # But the digest of a table in memory is of the cells that were read, so that is read as `generate` read it.
    is_in_memory = not isinstance(reports, str | os.PathLike)
    kept = options.get("keep_columns", ()) if is_in_memory else ()
    try:
        source = read_source(reports, columns, need_images=is_in_memory and bool(inputs), keep=kept)
    except CxrAlignError as error:  # its cause holds, but its advice is about the options of `generate`
        raise CxrAlignError(f"{str(error).partition('. ')[0].rstrip('.')}. {advice}") from None
    if inputs and any(digest not in inputs.values() for digest in source.inputs.values()):
        raise CxrAlignError(
            f"{source.path} is not what the set was made from, or has changed since: its digest is not in "
            f"{file.with_name(PROVENANCE_FILE)}. {advice}"
        )
    by_id = {report.id: report.text for report in source.reports}
    keys = {case.id: case.study_id if source.name == "mimic" else case.id for case in cases}
    if lacking := [case_id for case_id, key in keys.items() if key not in by_id]:
        remedy = "MIMIC's are found by study, so put its metadata table beside the set or the images."
        raise CxrAlignError(
            f"{source.path} has no report for {count(len(lacking), 'case')} ({some(lacking)}). "
            + (remedy if source.name == "mimic" else advice)
        )
    if not inputs:
        warn(f"The set has no record of its reports, so {source.path} can't be checked. They are matched by id alone.")
    return SourceReports({case_id: by_id[str(key)] for case_id, key in keys.items()}, are_checked=bool(inputs))
