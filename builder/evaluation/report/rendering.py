"""Fills the templates. Users' text is escaped in all of them."""

import base64
import re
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
}
# What a plain article can set: ASCII, and the letters of Latin-1 but eth and thorn.
_PLAIN = re.compile(r"[ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ]")
_UNBROKEN = 10  # characters, after which a long word may break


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
    if is_tex:
        return environment.overlay("<%", "%>", "<<", ">>", "<#", "#>")
    return environment


def _tex(value: object) -> str:
    def word(letters: str) -> str:
        if len(letters) <= _UNBROKEN + 4:
            return "".join(map(_tex_sign, letters))
        parts = re.findall(rf"[^/_:-]{{0,{_UNBROKEN}}}[/_:-]|.{{1,{_UNBROKEN}}}", letters)
        return r"\allowbreak{}".join("".join(map(_tex_sign, part)) for part in parts)

    return " ".join(map(word, str(value).split(" ")))


def _tex_sign(sign: str) -> str:
    return _TEX.get(sign) or (sign if _PLAIN.match(sign) else rf"\allowbreak{{}}(U+{ord(sign):04X})")
