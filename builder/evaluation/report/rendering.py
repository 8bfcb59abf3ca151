"""Fills the templates. Users' text is escaped in all of them."""

import base64
import re
import unicodedata
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

_TEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*`'-"},  # else an option of the line break before it, or half a ligature
    **{sign: f"${sign}$" for sign in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': "''",
    "\N{MINUS SIGN}": "$-$",
    **dict(zip("\u2013\u2014\u201c\u201d\u2018\u2019", ("{--}", "{---}", "{``}", "{''}", "{`}", "{'}"), strict=True)),
    **{
        sign: f"$\\{name}$"
        for sign, name in zip("≤≥≈≠→←∞", ("le", "ge", "approx", "ne", "to", "gets", "infty"), strict=True)
    },
    **{
        letter: f"$\\{name}$" if letter.islower() else f"$\\{name.title()}$"
        for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
        for name in [unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")]
    },
}
# What a plain article can set: Latin letters but those with a bar or a hook, and a few signs.
_PLAIN = re.compile(r"[ -~§©®°±²³µ¹·\u00d7÷…†‡™À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ-ăĆ-ďĒ-ėĚ-ĥİ\u0131Ł-ňŌ-ťŨ-űŴ-ž]")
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
    if is_tex:
        return environment.overlay("<%", "%>", "<<", ">>", "<#", "#>")
    return environment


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
    return _TEX.get(sign) or (sign if _PLAIN.match(sign) else either)
