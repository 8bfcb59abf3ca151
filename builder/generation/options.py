"""The keywords that `generate`, `label` and `read_reports` share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypedDict, TypeVar

from ..files.paths import PathLike, optional_path
from ..labelers.llm import REQUESTS, TIMEOUT, LanguageModel, language_model
from ..sources import Columns, Reports, Source, read_source
from ..text.lexicon import lexicon_named

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_DEFAULTS = {"llm_allow_remote": False, "llm_requests": REQUESTS, "llm_timeout": TIMEOUT}  # None for the others


class ReportOptions(TypedDict, total=False):
    lexicon: PathLike | None
    id_column: str | None
    text_column: str | None
    image_column: str | None
    patient_column: str | None
    split_table: PathLike | None
    split: str | None
    llm: str | None
    llm_model: str | None
    llm_allow_remote: bool
    llm_cache: PathLike | None
    llm_requests: int
    llm_timeout: int


def with_report_options(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Spells out the `**options` of `function` in its signature, fills in their defaults, and refuses any other."""
    own = inspect.signature(function)
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=_DEFAULTS.get(name), annotation=kind)
        for name, kind in ReportOptions.__annotations__.items()
    ]
    signature = own.replace(parameters=[*list(own.parameters.values())[:-1], *shared])

    @wraps(function)
    def checked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        bound = signature.bind(*arguments, **keywords)
        bound.apply_defaults()
        return function(*bound.args, **bound.kwargs)

    vars(checked)["__signature__"] = signature
    return checked


def source_in(reports: Reports, options: ReportOptions, view_column: str | None = None, **asked: Any) -> Source:
    named = options["id_column"], options["text_column"], options["image_column"], options["patient_column"]
    table, lexicon = optional_path("split_table", options["split_table"]), lexicon_named(options["lexicon"])
    columns = Columns(*named, view_column)
    return read_source(reports, columns, split=options["split"], split_table=table, lexicon=lexicon, **asked)


def model_in(options: ReportOptions, out: Path) -> LanguageModel | None:
    server = options["llm"], options["llm_model"], options["llm_allow_remote"]
    return language_model(*server, options["llm_cache"], options["llm_requests"], options["llm_timeout"], out)
