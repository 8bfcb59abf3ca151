"""Which stretches of a report describe its image."""

import re
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from ...core.limits import LONGEST_SENTENCE
from ...files.packaged import packaged_toml
from ..lexicon import lexicon_named
from .patterns import pattern
from .terms import spelled, terms_of

Stretch = tuple[int, int]

_HEADERS = packaged_toml("text/read/headers.toml")
_LISTED = {"qualifier": _HEADERS["qualifiers"], **_HEADERS["kinds"]}
_KINDS: dict[str, str] = {word: kind for kind, words in _LISTED.items() for word in words.split()}  # of header
_LONGEST_HEADER = 80
_SHORTEST_RESPELLED = 7  # letters
_NAMES_A_PART = pattern("(?= .* [site exam device]) [place and or comma exam device filler]+")
# The voice of findings, with none of a history's words.
_DESCRIBES = pattern(
    "(?! .* [history advice exclude]) ((?= .* finding) .* [there seen normal size] | .* site verb size? [normal state])"
)

# Within a line, a header follows a full stop or is in capitals.
_WITHIN_LINE = re.compile(r"(?:^|(?<=[.?!_;>]))\s*+(?=\w)|\b(?=[A-Z]{4})")
# With no colon, it starts a line, and has the line to itself or ends in a mistyped colon or a dash.
_NO_COLON = re.compile(
    r"\n[ \t#*]*+([A-Za-z](?:[A-Za-z\d ,()/]|:(?=\d)){4,40}+|_{20,}+)"
    r"(?:[ \t*]*+(?=\n)|[;.=\u2013—]|(?<= )-|-(?![A-Za-z])|(?<=[A-Za-z]{3})-)"
)
_PARAGRAPH_BREAK = re.compile(r"\n\s*\n")
_SECOND_SENTENCE = re.compile(r"\.\s+(?=[A-Z])")
_NEXT_LINE = re.compile(r"[.?] *\n\s*(?=[A-Z])")
_TEXT, _WORD = re.compile(r"[^\W_]"), re.compile(r"[^\W\d_]+")


class Sections(NamedTuple):
    findings: list[Stretch]
    addenda: list[Stretch]


class _Header(NamedTuple):
    start: int
    end: int
    kind: str


def sections_of(report: str) -> Sections:
    """Paragraphs, as offsets into `report`, which has no markup."""
    headers = [_Header(0, 0, "opening"), *sorted(_with_colon(report) + _without_colon(report))]
    if len(headers) == 1:
        return Sections(_paragraphs(report, 0, len(report)), [])
    final = max((header.start for header in headers if header.kind == "final"), default=0)
    last_findings = max((header.start for header in headers[1:] if header.kind == "findings"), default=-1)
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
            later = paragraphs[1:]
            if paragraphs and header.start > last_findings and (line := _NEXT_LINE.search(report, *paragraphs[0])):
                later.insert(0, (line.end(), paragraphs[0][1]))  # no header says where the findings start
            described = [each for each in later if _describes(report[slice(*each)])]
            found.findings.extend(described)
            closing = [] if described else paragraphs[1:][-1:]
        elif header.kind == "technique" and paragraphs:
            rest = _SECOND_SENTENCE.search(report, *paragraphs[0])
            if rest and _describes(report[rest.end() : paragraphs[0][1]]):
                found.findings.append((rest.end(), paragraphs[0][1]))
            found.findings.extend(paragraphs[1:])
        else:
            found.findings.extend(paragraphs)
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


def _describes(text: str) -> bool:
    return any(_DESCRIBES.match(_shape(part[:LONGEST_SENTENCE])) for part in (text, text.partition(". ")[0]))


def _shape(text: str) -> str:
    return spelled(terms_of(text, lexicon_named()).terms)


def _is_title(paragraph: str) -> bool:
    return not _TEXT.search(paragraph) or _kind(paragraph.strip()[:_LONGEST_HEADER]) == "findings"


def _with_colon(report: str) -> list[_Header]:
    headers = []
    earliest = 0
    while (end := report.find(":", earliest)) >= 0:
        start = max(earliest, end - _LONGEST_HEADER, report.rfind("\n", earliest, end) + 1)
        if not report[end - 1 : end + 2].replace(":", "").isdigit() and (
            found := _header_ending(report[start:end], start == 0 or report[start - 1] == "\n")
        ):
            offset, kind = found
            headers.append(_Header(start + offset, start + offset if kind == "checklist" else end + 1, kind))
        earliest = end + 1
    return headers


@lru_cache(4096)
def _header_ending(line: str, is_whole: bool) -> tuple[int, str] | None:
    """Where the header that ends this line starts, and its kind."""
    if kind := _kind(line):
        return 0, kind
    if is_whole and _NAMES_A_PART.fullmatch(_shape(line)):  # "LEFT RIBS:" ends a history, and is itself a finding
        return 0, "checklist"
    return next(((at.end(), kind) for at in _WITHIN_LINE.finditer(line) if (kind := _kind(line[at.end() :]))), None)


def _without_colon(report: str) -> list[_Header]:
    headers = []
    for line in _NO_COLON.finditer(f"\n{report}\n"):
        name = line[1].strip()
        kind = "rule" if name[0] == "_" else "final" if name.lower() == "final report" else _kind(name)
        # A wrapped line can hold just "examination", and a sentence can be "Comparison." or "History."
        if kind and (name.isupper() or kind == "rule" or not (name.islower() or line[0].endswith("."))):
            headers.append(_Header(line.start(), line.end() - 1, kind))
    return headers


@lru_cache(4096)
def _kind(name: str) -> str | None:
    words = _WORD.findall(name.lower())
    if not all(map(_kind_of_word, words)):
        return None
    found = set(map(_kind_of_word, words))
    kind = next((kind for kind in _HEADERS["kinds"] if kind in found), None)
    return {"view": "findings", "exam": "technique"}.get(kind or "", kind)


@lru_cache(4096)
def _kind_of_word(word: str) -> str | None:
    if word in _KINDS or len(word) < _SHORTEST_RESPELLED:
        return _KINDS.get(word)
    found = process.extractOne(word, _KINDS.keys(), scorer=OSA.distance, score_cutoff=1)
    return _KINDS[found[0]] if found else None
