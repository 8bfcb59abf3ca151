"""Fills the templates. Users' text is escaped in all of them."""

import base64
import re
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...files.packaged import packaged_toml

_LATEX = packaged_toml("evaluation/report/latex.toml")
_UNBROKEN = 9  # characters; so many of the widest still fit the column of names


def rendered(template: str, **values: object) -> str:
    return _environment(template.endswith(".tex")).get_template(template).render(values)


def data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


@cache
def _environment(is_tex: bool) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        autoescape=not is_tex,
        finalize=_tex if is_tex else None,
    )
    environment.filters["signed"] = lambda figure: figure.replace("-", "\N{MINUS SIGN}")
    return environment.overlay("<%", "%>", "<<", ">>", "<#", "#>") if is_tex else environment


def _tex(value: object) -> str:
    """A long word may break after its punctuation, and where nothing else helps, anywhere."""

    def breakable(part: str) -> str:
        pieces = re.findall(f".{{1,{_UNBROKEN}}}", part)
        return r"\penalty9999{}".join("".join(map(_tex_sign, piece)) for piece in pieces)

    def word(letters: str) -> str:
        parts = filter(None, re.split(r"(?<=[/_:-])", letters)) if len(letters) > _UNBROKEN else [letters]
        return r"\allowbreak{}".join(map(breakable, parts))

    return " ".join(map(word, str(value).split(" ")))


def _tex_sign(sign: str) -> str:
    """XeLaTeX and LuaLaTeX take any character. pdfLaTeX would stop at one that it lacks, so it gets the number."""
    either = rf"\allowbreak{{}}\ifdefined\Umathchar {sign}\else(U+{ord(sign):04X})\fi{{}}"
    return str(_LATEX["signs"].get(sign, sign if re.match(_LATEX["plain"], sign) else either))
