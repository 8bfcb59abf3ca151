"""What programs can rely on, as plain data, and what of an earlier release's is broken in a later one.

At a release, add its record: python tests/public_interface.py > tests/formats/interface-X.Y.Z.json
"""

import argparse
import inspect
import json
import sys
from dataclasses import fields, is_dataclass
from pathlib import Path

from datasets import Features

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import cxr_align
from cxr_align.builder.cli import _parser
from cxr_align.builder.loading.options import ARGUMENTS

REQUIRED = "required"


def call_facts(name, thing):
    yield name, {}
    if not callable(thing):
        return
    if inspect.isclass(thing):
        bases = [base for base in thing.__mro__[1:-1] if base.__module__.split(".")[0] in ("builtins", "datasets")]
        yield name, {"kind of": sorted(base.__name__ for base in bases)}
        if issubclass(thing, BaseException):
            return
    signature = inspect.signature(thing)
    for position, each in enumerate(signature.parameters.values()):
        if each.kind is each.VAR_KEYWORD:
            yield f"{name}(**)", {}
        elif each.kind is not each.VAR_POSITIONAL:
            place = {} if each.kind is each.KEYWORD_ONLY else {"position": position}
            yield f"{name}({each.name})", place | {"default": REQUIRED if each.default is each.empty else each.default}
    if is_dataclass(result := signature.return_annotation):
        for member in sorted({*dir(result), *(field.name for field in fields(result))}):
            if not member.startswith("_"):
                yield f"{name}().{member}", {}


def command_facts(name, parser):
    yield name, {}
    position = 0
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command, subparser in action.choices.items():
                yield from command_facts(f"{name} {command}", subparser)
        elif not isinstance(action, argparse._HelpAction):
            facts = {"default": REQUIRED if action.required else action.default}
            facts["takes"] = {0: [0], None: [1], "?": [0, 1], "+": [1, 2], "*": [0, 1, 2]}.get(
                action.nargs, [action.nargs]
            )
            if action.choices:
                facts["choices"] = sorted(action.choices)
            position += not action.option_strings
            for flag in action.option_strings or [f"argument {position}"]:
                yield f"{name} {flag}", facts


def loading_facts():
    # Another test holds this file to the builder, which can't be made without data for each config.
    infos = json.loads(Path(cxr_align.__file__).with_name("dataset_infos.json").read_text(encoding="utf-8"))
    yield "default config", {"name": cxr_align.CxrAlign.DEFAULT_CONFIG_NAME}
    for argument in ARGUMENTS:
        yield f"load_dataset({argument})", {}
    for config in cxr_align.CxrAlign.builder_configs:
        yield f"config {config}", {}
        for column, feature in Features.from_dict(infos[config]["features"]).items():
            kind = getattr(feature, "names", None) or getattr(feature, "dtype", type(feature).__name__)
            yield f"config {config}, column {column}", {"type": kind}


def interface():
    facts = [fact for name in cxr_align.__all__ for fact in call_facts(name, getattr(cxr_align, name))]
    facts += command_facts("cxr-align", _parser())
    facts += loading_facts()
    return json.loads(json.dumps(dict(facts), default=str))


def still_holds(aspect, before, now):
    if aspect == "default":  # None leaves the choice to the code behind, which a signature doesn't show
        return before in (REQUIRED, now) or (now != REQUIRED and None in (before, now))
    if aspect in ("kind of", "takes", "choices"):  # these may grow, and without a list of choices any is taken
        return now is None or set(before) <= set(now)
    return before == now


def breaks(before, now):
    """One line for each way in which a program written against `before` could fail."""
    for name, facts in before.items():
        if name not in now:
            yield f"{name} is gone"
            continue
        for aspect, value in facts.items():
            if not still_holds(aspect, value, now[name].get(aspect)):
                yield f"{name}: {aspect} was {value!r}, and is {now[name].get(aspect)!r}"
    for name, facts in now.items():
        owner = name.split("(")[0] if "(" in name else " ".join(name.split()[:2])
        if name not in before and owner in before and facts.get("default") == REQUIRED:
            yield f"{name} is new and required"


if __name__ == "__main__":
    print("{", ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in interface().items()), "}", sep="\n")
