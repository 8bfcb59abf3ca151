"""`cxr-align.json`, the file that holds a set of cases."""

import json
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import msgspec

from ..core.cases import LOCATIONS, Case, location_at
from ..core.errors import CxrAlignError, quoted, some, warn
from ..core.limits import LONGEST_FIELD, LONGEST_REPORT
from ..core.sentences import split_sentences
from .commit import require_finished
from .exam_details import DETAILS, read_details, stored_details
from .reading import read_text
from .tables import cell_text

FILE_NAME = "cxr-align.json"
_REQUIRED = ("report", "chosen", "location", "omitted", "negation")
_OPTIONAL = ("template", "subtlety")
_FIELDS = frozenset(_REQUIRED + _OPTIONAL + DETAILS)
_MOST_SENTENCES = 400  # in two texts that are compared, which takes time by the square
_SHAPE = '{"mimic": {"<id>": {"report": ..., "chosen": ..., "location": ..., "omitted": ..., "negation": ...}}}'


def cases_json(cases: Iterable[Case]) -> bytes:
    sources: dict[str, dict[str, dict[str, object]]] = {}
    for case in cases:
        sources.setdefault(case.source, {})[case.id] = stored_details(case, *_REQUIRED, *_OPTIONAL)
    # json keeps it ASCII, which opens under any locale, but is slow to indent.
    return msgspec.json.format(json.dumps(sources).encode(), indent=1) + b"\n"


def cases_file(data: Path) -> Path:
    """The JSON file that `data` is or holds."""
    if not data.exists():
        raise CxrAlignError(f"{data} does not exist. Name {FILE_NAME} or the folder that holds it.")
    if not data.is_dir():
        return data
    require_finished(data)
    if (data / FILE_NAME).exists():
        return data / FILE_NAME
    if (data / "README.md").exists() and any(data.glob("data-*")):
        raise CxrAlignError(
            f"{data} is an export or a release. Give its path to load_dataset, or score it with `evaluate`."
        )
    nearby = sorted([*data.glob("*.json*"), *data.glob(f"*/{FILE_NAME}"), *data.glob(f"*/files/*/*/{FILE_NAME}")])
    hint = next((f" Did you mean {path}?" for path in nearby if path.name != "provenance.json"), "")
    raise CxrAlignError(
        f"{data} holds no {FILE_NAME}.{hint} Download it from https://physionet.org/content/cxr-align/ "
        "or make one with `cxr-align generate`."
    )


def read_cases(path: Path) -> list[Case]:
    """Every case of the file, in its order."""
    top = _parse(path)
    if not isinstance(top, _Object):
        raise CxrAlignError(f"{path} is not a CXR-Align file. It should look like {_SHAPE}.")
    cases, others = [], []
    for source, entries in top:
        if isinstance(entries, _Object) and any(isinstance(entry, _Object) for _, entry in entries):
            file, name = str(path), _field("source", source, str(path))
            cases += [_case(file, name, case_id, entry) for case_id, entry in entries]
        else:
            others.append(source)
    if not cases:
        raise CxrAlignError(f"{path} holds no cases. It should look like {_SHAPE}.")
    if repeated := [case_id for case_id, times in Counter(case.id for case in cases).items() if times > 1]:
        raise CxrAlignError(f"{path} has a repeated id: {some(repeated)}. Keep one case for each id.")
    if others:
        warn(f"{path}: nothing was read from the top-level keys that hold no cases: {some(others)}.")
    return cases


class _Object(tuple[tuple[str, object], ...]):
    """A JSON object as its pairs, with the repeated keys that a dict would lose."""


def _parse(path: Path) -> object:
    text = read_text(path)
    try:
        return json.loads(text, object_pairs_hook=_Object)
    except json.JSONDecodeError as error:
        ends_early = error.msg.startswith("Unterminated") or not text.rstrip().endswith(("}", "]"))
        if text.lstrip().startswith("{") and (ends_early or error.pos >= len(text.rstrip())):
            raise CxrAlignError(f"{path} is cut off: the JSON ends early. Download or copy it again.") from None
        raise CxrAlignError(
            f"{path} is not valid JSON at line {error.lineno}, column {error.colno} ({error.msg}). "
            "Mend it there, or download it again."
        ) from None
    except (RecursionError, ValueError):
        raise CxrAlignError(
            f"{path} is nested too deeply or holds a huge number. It should look like {_SHAPE}."
        ) from None


def _case(path: str, source: str, case_id: str, entry: object) -> Case:
    where = f"{path}, case {quoted(case_id)}"
    if not isinstance(entry, _Object) or not case_id.strip():
        raise CxrAlignError(f"{where} is not an id with an object of fields. The file should look like {_SHAPE}.")
    given: dict[str, Any] = dict(entry)
    is_repeated, columns = len(given) < len(entry), given.pop("columns", None)
    fields = given if not is_repeated and _is_tidy(given) else _fields(entry, where)
    for name in _REQUIRED:
        if name not in fields or not (fields[name] or name in ("omitted", "location")):
            raise CxrAlignError(
                f"{where}: the field {name!r} is missing or empty. "
                f"Each case needs {', '.join(_REQUIRED)}; add it, or download the file again."
            )
    location = fields["location"].lower()
    return Case(
        id=case_id.strip() if case_id.isascii() else _field("id", case_id, where),
        source=source,
        report=fields["report"],
        chosen=fields["chosen"],
        location=location if location in LOCATIONS else locate(fields["omitted"], fields["negation"]),
        omitted=fields["omitted"],
        negation=fields["negation"],
        template=fields.get("template") or None,
        subtlety=fields.get("subtlety") or None,
        **read_details(fields, columns, where),
    )


def _is_tidy(fields: dict[str, Any]) -> bool:
    """That is nearly always so, and one look at them all is three times as quick as tidying each."""
    try:
        joined = "|".join(["", *fields.values(), ""])
    except TypeError:
        return False
    is_plain = len(joined) <= LONGEST_FIELD and joined.isprintable() and " |" not in joined and "| " not in joined
    return is_plain and _FIELDS.issuperset(fields)


def _fields(entry: _Object, where: str) -> dict[str, str]:
    fields: dict[str, str] = {}
    for key, value in entry:
        name = key.strip().lower()
        if name in fields:
            raise CxrAlignError(f"{where} has the field {name!r} twice. Keep one.")
        if name in _FIELDS:
            fields[name] = _field(name, value, where)
    return fields


def _field(name: str, value: object, where: str) -> str:
    """A field as text. Texts and `chosen` may be lists of strings; ids may be numbers; null is empty."""
    if isinstance(value, str) and len(value) > LONGEST_FIELD:
        raise CxrAlignError(f"{where}: the field {name!r} is over {LONGEST_FIELD:,} characters long. Shorten it.")
    is_text = name in ("report", "omitted", "negation")
    if isinstance(value, list) and (is_text or name == "chosen") and list not in map(type, value):
        parts = [text for part in value if (text := _field(name, part, where).strip())]
        if name == "chosen":
            return ", ".join(parts)
        return _field(name, " ".join(part if part.endswith((".", "!", "?")) else f"{part}." for part in parts), where)
    with suppress(TypeError, UnicodeError):
        text = cell_text(value)
        if isinstance(value, str):
            return value if text and (is_text or name == "chosen") else text
        if not text or not is_text:
            return text
    if name == "location":
        return ""
    raise CxrAlignError(f"{where}: the field {name!r} is not plain text. Write it as a JSON string.")


def locate(omitted: str, negation: str) -> str | None:
    """Where `negation` has a sentence that `omitted` lacks. A sentence added outweighs one reworded."""
    before, after = ([part.lower().rstrip(".") for part in split_sentences(text)] for text in (omitted, negation))
    if len(before) + len(after) > _MOST_SENTENCES or len(omitted) + len(negation) > 2 * LONGEST_REPORT:
        return None
    for _, start, stop, new_start, new_stop in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if new_stop - new_start > stop - start:
            old = " ".join(before[start:stop])
            added = min(range(new_start, new_stop), key=lambda index: SequenceMatcher(None, old, after[index]).ratio())
            return location_at(added, len(after) - 1)
    return None
