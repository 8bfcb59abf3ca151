"""Which stretches of a report describe its image."""

import re
from functools import lru_cache
from typing import NamedTuple

from .markup import unformatted
from .rulebook import CACHED, Pattern, rules
from .spelling import Speller

Stretch = tuple[int, int]

_KINDS = {kind: Pattern(rules("sections")[kind]) for kind in ("history", "technique", "aside", "addendum", "findings")}
_SPELLER = Speller(rules("sections")["spelled"])
# "HEART: enlarged" ends a history, and is itself part of the findings.
_CHECKLIST = Pattern("(?:(?>{anatomy}|{of_anatomy}|lines|tubes|devices|support|and)[ ,/&]*)+")
_LONGEST_HEADER = 80

_COLON = re.compile(":")
# Within a line, a header follows a full stop or is in capitals.
_WITHIN_LINE = re.compile(r"(?:^|(?<=[.?!_;>]))\s*+(?=\w)|\b(?=[A-Z]{4})")
_ALONE_ON_LINE = re.compile(r"\n[ \t#*]*+([A-Za-z][A-Za-z ]{5,30}+|_{20,}+)[ \t*]*+(?=[\r\n])")
_PARAGRAPH_BREAK = re.compile(r"\n\s*\n|\r[ \t]*\r")
_TEXT = re.compile(r"[^\W_]")


class Sections(NamedTuple):
    findings: list[Stretch]
    addenda: list[Stretch]


class _Header(NamedTuple):
    start: int
    end: int
    kind: str


def sections_of(report: str) -> Sections:
    """Paragraphs, as offsets into `report`."""
    report = unformatted(report)
    headers = [_Header(0, 0, "opening"), *sorted(_with_colon(report) + _without_colon(report))]
    final = max((header.start for header in headers if header.kind == "final"), default=0)
    found = Sections([], [])
    closing: list[Stretch] = []
    in_addendum = False
    for header, end in zip(headers, [*(header.start for header in headers[1:]), len(report)], strict=True):
        paragraphs = _paragraphs(report, header.end, end)
        # Above the line FINAL REPORT stand wet reads and addenda, which may have headers of their own.
        is_above = header.start < final
        in_addendum = header.kind == "addendum" or (in_addendum and is_above and header.kind != "rule")
        if in_addendum:
            found.addenda.extend(paragraphs if header.kind not in ("history", "technique", "aside") else ())
        elif is_above or header.kind == "aside":
            continue
        elif header.kind == "history":
            closing = paragraphs[1:][-1:]
        else:
            found.findings.extend(paragraphs[1:] if header.kind == "technique" else paragraphs)
    if closing and not any(start > closing[0][0] for start, _ in found.findings):
        found.findings.extend(closing if all(_is_title(report[start:end]) for start, end in found.findings) else ())
    return found


def _paragraphs(report: str, start: int, end: int) -> list[Stretch]:
    stretches = []
    for gap in _PARAGRAPH_BREAK.finditer(report, start, end):
        stretches.append((start, gap.start()))
        start = gap.end()
    stretches.append((start, end))
    # A removed word counts, since it may be all that its header has: "COMPARISON: ___".
    return [(start, end) for start, end in stretches if report[start:end].strip()]


def _is_title(paragraph: str) -> bool:
    return not _TEXT.search(paragraph) or _kind(paragraph.strip(" \r\n.")[:_LONGEST_HEADER]) == "findings"


def _with_colon(report: str) -> list[_Header]:
    headers = []
    earliest = 0
    for colon in _COLON.finditer(report):
        end = colon.start()
        start = max(earliest, end - _LONGEST_HEADER, report.rfind("\n", earliest, end) + 1)
        if found := _header_ending(report[start:end], start == 0 or report[start - 1] == "\n"):
            offset, kind = found
            is_checklist = kind == "checklist"
            headers.append(_Header(start + offset, start + offset if is_checklist else end + 1, kind))
        earliest = end + 1
    return headers


@lru_cache(CACHED)
def _header_ending(line: str, is_whole: bool) -> tuple[int, str] | None:
    """Where the header that ends this line starts, and its kind."""
    if kind := _kind(line):
        return 0, kind
    if is_whole and _CHECKLIST.fullmatch(line.strip().lower()):
        return 0, "checklist"
    return next(((at.end(), kind) for at in _WITHIN_LINE.finditer(line) if (kind := _kind(line[at.end() :]))), None)


def _without_colon(report: str) -> list[_Header]:
    headers = []
    for line in _ALONE_ON_LINE.finditer(f"\n{report}\n") if "\n" in report else ():
        name = line[1].strip()
        kind = "rule" if name[0] == "_" else "final" if name.lower() == "final report" else _kind(name)
        # A wrapped line can hold just "examination" or "comparison".
        if kind and not name.islower():
            headers.append(_Header(line.start(), line.end() - 1, kind))
    return headers


@lru_cache(CACHED)
def _kind(name: str) -> str | None:
    name = re.sub(r"[a-z]+", lambda word: _SPELLER.meant(word[0]), " ".join(name.lower().strip(" \t\r#*").split()))
    if not re.search("[a-z]", name):
        return None
    return next((kind for kind, names in _KINDS.items() if names.fullmatch(name)), None)
