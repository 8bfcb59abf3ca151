"""What an export or a de-identifier left in a report."""

import html
import re
import warnings
from functools import cache
from typing import Any

_LINE = (
    r"(?-i:(?:\\{1,2}r)?\\{1,2}n|\\r)|_x000[AD]_(?!\n|_x000A_)|[\r\v\f\x85\u2028\u2029](?!\n)"
    r"|(?<!\s)~|~(?!\s?\d+(?:\.\d+)?\s?(?:[cm]m\b|x|%))"  # before a size it means "about"
)
_BLANK = r"\\t|_x000D_|\r|\x1b\[[\d;]{0,20}m|[\x00-\x08\x0e-\x1b\x7f\u200b\ufeff]"
_REMOVED = r"\[\*\*[^\]]{0,80}\*\*\]|(?-i:\[[A-Z_]{3,20}\])"
_CROSSED_OUT = re.compile(r"XXXX(?<!\w....)X*+\b")
_MARKUP = re.compile(rf"(?P<removed>{_REMOVED})|(?P<line>{_LINE})|{_BLANK}|\*\*", re.IGNORECASE)
_HINT = re.compile(r"[<*\[\\~&\x00-\x08\x0b-\x1b\x7f\x85\u2028\u2029\u200b\ufeff]|_x000")

_HL7_ESCAPE = re.compile(r"\\E\\\.br\\E\\|\\(?:\.(?:br|sp|fi|nf|in|ti|sk|ce)|[HNFSTRE]|X(?:[0-9A-F]{2})+)\\")
_BLOCKS = ["p", "div", "li", "ul", "ol", "tr", "table", "section", "pre", "dt", *(f"h{level}" for level in range(1, 7))]
_TAGS = "|".join((*_BLOCKS, "html", "body", "br", "b", "i", "u", "em", "strong", "span", "font", "td"))
_HTML = re.compile(rf"</?(?:{_TAGS})(?:\s+[\w-]+=[^<>]*|\s*/?)>|&(?:nbsp|amp|lt|gt|#x?[0-9a-f]+);", re.IGNORECASE)
_CHUNK = re.compile(r"(\s*)((\w*)\S*)")


def unformatted(report: str) -> str:
    """Each line break as `\\n`, each removed word as underscores, and blanks for the rest of the formatting.

    Each word keeps its offset, so that spans hold for the typed text.
    """
    report = _CROSSED_OUT.sub(lambda word: "_" * len(word[0]), report)
    if not _HINT.search(report):
        return report
    if report.lstrip("\ufeff \r\n").startswith("{\\rtf"):
        from striprtf.striprtf import rtf_to_text

        report = _in_place(rtf_to_text(report, errors="replace").replace("|", " "), report)  # type: ignore[no-untyped-call]
    report = _HL7_ESCAPE.sub(lambda escape: _unescaped(escape[0]).rjust(len(escape[0])), report)
    if _HTML.search(report):
        report = _in_place(_text_of_html(report) if "<" in report else html.unescape(report), report)
    return _MARKUP.sub(_plain, report)


def _plain(found: re.Match[str]) -> str:
    return "_" * len(found[0]) if found["removed"] else ("\n" if found["line"] else "").rjust(len(found[0]))


def _unescaped(escape: str) -> str:
    """One escape at a time, since the library logs the whole text around one that it doesn't know."""
    plain: str = _hl7_message().unescape(escape, {"H": "", "N": ""})
    return _unescaped(plain) if _HL7_ESCAPE.fullmatch(plain) else plain.replace("\r", "\n")


@cache
def _hl7_message() -> Any:
    import hl7  # type: ignore[import-untyped]

    return hl7.parse("MSH|^~\\&|")


def _text_of_html(report: str) -> str:
    from bs4 import BeautifulSoup

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that the text looks like a file's name
        page = BeautifulSoup(report, "html.parser")
    for hidden in page(["head", "style", "script", "del", "s", "strike"]):
        hidden.decompose()
    for tag in page([*_BLOCKS, "br", "td", "th", "dd"]):
        tag.insert_before("\n" if tag.name in _BLOCKS else "")
        tag.insert_after(" " if tag.name in ("td", "th", "dd") else "\n" * (tag.name in ("br", "p")))
    return page.get_text()


def _in_place(plain: str, typed: str) -> str:
    """`plain`, padded so that each word starts where it does in `typed`."""
    placed = ""
    for gap, chunk, word in _CHUNK.findall(plain):
        found = word and re.compile(rf"(?<![^\W\d])(?<![\\</]){re.escape(word)}\b").search(typed, len(placed))
        placed += gap.rjust(found.start() - len(placed) if found else 0) + chunk
    return placed
