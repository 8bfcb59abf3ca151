"""Formatting that an export left in a report."""

import re

_MARKUP = re.compile(
    r"(?P<line></?(?:br|p|div|li|[uo]l|tr|h[1-6])(?: [^<>]{0,300})?/?>)"
    r"|</?(?:b|i|u|em|strong|span|font|td|table)(?: \w+=[^<>]{0,300})?>"
    r"|\*\*(?<!\[\*\*)(?!\])"  # Markdown's bold; [**Name**] is a removed word
    r"|\x1b\[[\d;]{0,20}m|[\x00-\x08\x0e-\x1b\x7f]",
    re.IGNORECASE,
)
_HINT = re.compile(r"[<*\x00-\x08\x0e-\x1b\x7f]")


def unformatted(report: str) -> str:
    """The report with blanks for its formatting. It keeps its length, so offsets into it hold for the typed one."""
    if not _HINT.search(report):
        return report
    return _MARKUP.sub(lambda found: ("\n" if found["line"] else "").ljust(len(found[0])), report)
