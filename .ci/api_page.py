"""Prints the reference page from the docstrings: python .ci/api_page.py > docs/api.md"""

import ast
import inspect
import re
import sys
import textwrap
import typing
from dataclasses import is_dataclass
from pathlib import Path

import jinja2

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import cxr_align

WIDTH = 100
SECTION = re.compile(r"(?m)^(Args|Attributes|Returns|Yields|Raises|Examples?):\n((?: {4}.*\n?|\n(?= {4}))+)")
# Docstrings are our own Markdown, so nothing is escaped.
PAGE = jinja2.Environment(trim_blocks=True, undefined=jinja2.StrictUndefined).from_string("""\
<!-- Written from the docstrings. Edit those, then run: python .ci/api_page.py > docs/api.md -->

# Python reference

These names of `cxr_align`, and `__version__`, are public. All under `cxr_align.builder` may change.
For the commands, run `cxr-align --help`.

| name | what it is |
|---|---|
{% for entry in calls %}
| [`{{ entry.name }}`](#{{ entry.name | lower }}) | {{ entry.summary | replace("|", "\\\\|") }} |
{% endfor %}
{% for title, entries in [("Calls", calls), ("What they return", results)] %}

## {{ title }}
{% for entry in entries %}

### `{{ entry.name }}`{{ " result" if entries is sameas results }}
{% if entry.code %}

```py
{{ entry.code }}
```
{% endif %}
{% if entry.text %}

{{ entry.text }}
{% endif %}
{% for result in entry.results %}

See [`{{ result }}`](#{{ result | lower }}-result).
{% endfor %}
{% endfor %}
{% endfor %}
""")


def docstring(thing):
    """Its own: not an inherited one, nor the signature that `dataclass` puts in place of none."""
    text = inspect.cleandoc(thing.__doc__ or "")
    return "" if text.startswith(f"{thing.__name__}(") else text


def as_markdown(section):
    title, body = section[1], textwrap.dedent(section[2]).strip()
    if title.startswith("Example"):
        return f"{title}:\n\n```py\n{body}\n```\n"
    if title in ("Returns", "Yields"):
        return f"{title}: {body}\n"
    items = (" ".join(item.split()).partition(": ") for item in re.split(r"\n(?=\S)", body))
    return ("" if title == "Args" else f"{title}:\n\n") + "".join(f"- `{name}`: {text}\n" for name, _, text in items)


def call_line(thing, name):
    if inspect.isclass(thing) and issubclass(thing, BaseException):
        return f"class {name}({', '.join(base.__name__ for base in thing.__bases__)})"
    parameters = [each.replace(annotation=each.empty) for each in inspect.signature(thing).parameters.values()]
    line = f"cxr_align.{name}{inspect.Signature(parameters)}"
    return textwrap.fill(line, WIDTH, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False)


def members(kind):
    """A record's public fields as its source gives them, comments included, then its properties and methods."""
    source = textwrap.dedent(inspect.getsource(kind))
    lines = source.splitlines()
    for node in ast.parse(source).body[0].body:
        if isinstance(node, ast.AnnAssign) and not node.target.id.startswith("_"):
            yield textwrap.dedent("\n".join(lines[node.lineno - 1 : node.end_lineno]))
        elif isinstance(node, ast.FunctionDef) and not node.name.startswith("_"):
            is_property = any(ast.unparse(each).endswith("property") for each in node.decorator_list)
            arguments = re.sub(r"^(self|cls)(, )?", "", ast.unparse(node.args))
            line = node.name + (": " if is_property else f"({arguments}) -> ") + ast.unparse(node.returns)
            yield line + (f"  # {summary(text)}" if (text := ast.get_docstring(node)) else "")


def records_in(annotation):
    """Our record types in an annotation such as `list[Problem] | None`."""
    is_ours = inspect.isclass(annotation) and annotation.__module__.startswith("cxr_align.")
    if is_ours and (is_dataclass(annotation) or issubclass(annotation, tuple)):
        yield annotation
    for part in typing.get_args(annotation):
        yield from records_in(part)


def records_of(thing):
    """The records that a function returns, or that a record holds in its public fields."""
    annotations = inspect.get_annotations(thing)
    names = ["return"] if inspect.isfunction(thing) else [name for name in annotations if not name.startswith("_")]
    return list(dict.fromkeys(record for name in names for record in records_in(annotations.get(name))))


def summary(text):
    return re.split(r"(?<=\.) (?=[A-Z`])", " ".join(text.split("\n\n")[0].split()))[0]


def entry(thing, name, code):
    text = docstring(thing)
    results = [record.__name__ for record in records_of(thing)]
    markdown = SECTION.sub(as_markdown, text).strip()
    return {"name": name, "summary": summary(text), "code": code, "text": markdown, "results": results}


def page():
    public = {
        name: getattr(cxr_align, name) for name in sorted(cxr_align.__all__, key=str.lower) if name != "__version__"
    }
    if bare := [name for name, thing in public.items() if not docstring(thing)]:
        raise SystemExit(f"These public names need a docstring: {', '.join(bare)}")
    records = list(dict.fromkeys(record for thing in public.values() for record in records_of(thing)))
    for record in records:  # grows as it goes, by the records that these hold
        records += [held for held in records_of(record) if held not in records]
    records.sort(key=lambda record: record.__name__)
    return PAGE.render(
        calls=[entry(thing, name, call_line(thing, name)) for name, thing in public.items()],
        results=[entry(record, record.__name__, "\n".join(members(record))) for record in records],
    )


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())
