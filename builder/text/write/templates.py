"""The sets of negations: the published one, a diverse one, or a user's file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from ...core.errors import CxrAlignError, not_one_of, warn
from ...core.findings import CHOOSABLE, finding_named
from ...core.sentences import split_sentences
from ...files.packaged import packaged_toml
from ...files.paths import as_path
from ...files.reading import file_digests, read_text
from ...files.tables import READERS, read_table
from ..implications import denied_by
from ..lexicon import lexicon_named
from ..read.grammar import parsed

TEMPLATE_SETS = ("standard", "diverse")
SLOT = "{finding}"
_FILE = "text/write/templates.toml"
_MOST, _LONGEST = 1_000, 200  # templates in a file; characters in one


Families = Sequence[Sequence[str]]  # templates, by the way in which they say no


@dataclass(frozen=True)
class Templates:
    name: str
    families: Mapping[str, Families]  # for each finding, the texts that can deny it
    inputs: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def general(self) -> Families:
        """Those that can deny anything, a hernia too: they have a slot, and serve the bones as well as the pleura."""
        for templates in (self, _named("standard")):
            others = {text for family in templates.families["Pneumothorax"] for text in family}
            shared = [
                [text for text in family if SLOT in text and text in others]
                for family in templates.families["Fracture"]
            ]
            if any(shared):
                break
        return list(filter(None, shared))

    @cached_property
    def calling_normal(self) -> dict[str, list[str]]:
        """The whole sentences that call a part normal, by the concept that they deny."""
        found: dict[str, list[str]] = {}
        texts = {text for families in self.families.values() for family in families for text in family}
        for text in sorted(text for text in texts if SLOT not in text):
            said = parsed(text, lexicon_named()).observations
            if len(said) == 1 and said[0].is_normality:
                found.setdefault(said[0].concept, []).append(text)
        return found


def filled(template: str, phrase: str) -> str:
    sentence = template.replace(SLOT, phrase)
    return sentence[0].upper() + sentence[1:]


def template_families() -> dict[str, str]:
    """The family of each built-in template."""
    return {entry["text"]: name for name, family in packaged_toml(_FILE)["templates"].items() for entry in family}


def templates_named(value: object) -> Templates:
    if value in TEMPLATE_SETS:
        return _named(str(value))
    path = as_path("templates", value)
    if not path.exists() and not path.suffix:
        raise not_one_of("set of templates", value, (*TEMPLATE_SETS, "a file"))
    return _from_file(path)


@cache
def _named(name: str) -> Templates:
    return Templates(name, {finding: _built_in(finding, name == "standard") for finding in CHOOSABLE})


def _built_in(finding: str, is_published: bool) -> list[list[str]]:
    def applies(entry: dict[str, str]) -> bool:
        named = entry.get("published", ()) if is_published else entry.get("findings", CHOOSABLE)
        return finding in (packaged_toml(_FILE)["groups"][named] if isinstance(named, str) else named)

    families = [
        [entry["text"] for entry in family if applies(entry)] for family in packaged_toml(_FILE)["templates"].values()
    ]
    # The published method draws from all its sentences alike.
    return [[text for texts in families for text in texts]] if is_published else list(filter(None, families))


def _from_file(path: Path) -> Templates:
    texts: dict[str, dict[str, None]] = {finding: {} for finding in CHOOSABLE}
    for number, (place, typed, named) in enumerate(_rows(path)):
        if number == _MOST:
            raise CxrAlignError(f"{path} holds more than {_MOST:,} templates. Keep fewer.")
        where = f"{path}, {place}"
        text = _checked(typed, where)
        wanted = _findings_named(named, where)
        denied = [finding for finding in wanted or CHOOSABLE if _denies(text, finding)]
        if not denied or (wanted and denied != wanted):
            what = ", ".join(sorted(set(wanted) - set(denied))) or "any finding"
            raise CxrAlignError(
                f"{where}: this doesn't read as a plain denial of {what}, so its cases could be false. "
                f"Reword it, as in 'No {SLOT} is seen.'"
            )
        for finding in denied:
            texts[finding][text] = None
    if not any(texts.values()):
        raise CxrAlignError(f"{path} holds no template. Write one a line, such as 'No {SLOT} is seen.'")
    if lacking := [finding for finding, own in texts.items() if not own]:
        warn(f"No template in {path} denies {', '.join(lacking)}, so these are never chosen.")
    return Templates("file", {finding: [sorted(own)] for finding, own in texts.items()}, file_digests(path))


def _rows(path: Path) -> Iterator[tuple[str, str, str]]:
    if path.suffix.lower() in READERS:
        table = read_table(path, ["template"], remedy="Put each sentence in a column named template.")
        yield from ((place, text, named) for place, (text, named) in table.rows("template", "findings"))
        return
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            yield f"line {number}", line, ""


def _checked(typed: str, where: str) -> str:
    text = re.sub(r"(?i)\{ *finding *\}", SLOT, " ".join(typed.split())).removesuffix(".") + "."
    if len(text) > _LONGEST or len(split_sentences(text)) != 1 or text.count(SLOT) > 1:
        raise CxrAlignError(
            f"{where}: a template is one sentence of up to {_LONGEST} characters, with one {SLOT} at most."
        )
    if re.search(r"[<>*\\\[\]]", text) or not text.isprintable():
        raise CxrAlignError(f"{where}: a template is plain text. Take out the markup and any control characters.")
    if re.search("[{}]", text.replace(SLOT, "")):
        raise CxrAlignError(
            f"{where}: only {SLOT} may stand in braces. A file that isn't a table has one template a line."
        )
    return text


def _findings_named(cell: str, where: str) -> list[str]:
    findings = [finding_named(name) or "" for name in re.split("[,;|]", cell) if name.strip()]
    if not set(findings) <= set(CHOOSABLE):
        raise CxrAlignError(f"{where}: `findings` holds an unknown name. Choose from: {', '.join(CHOOSABLE)}.")
    return findings


def _denies(template: str, finding: str) -> bool:
    """By the best reading, since a template may have words of its own that a report would not."""
    lexicon = lexicon_named()
    for phrase in lexicon.denials_of(finding):
        said = parsed(filled(template, phrase), lexicon).observations
        is_plain = all(each.status == "absent" and not each.side and not each.size for each in said)
        if not is_plain or not any(finding in denied_by(each, lexicon) for each in said):
            return False
    return True
