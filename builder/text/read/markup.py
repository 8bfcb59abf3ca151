"""What an export or a de-identifier left in a report."""

import re

_LINE = (
    r"</?(?:br|p|div|li|[uo]l|tr|h[1-6])(?: [^<>]{0,300})?/?>|\\\.br\\|\\X0[AD]\\|(?-i:(?:\\{1,2}r)?\\{1,2}n|\\r)"
    r"|_x000[AD]_(?!\n|_x000A_)"
    r"|&\#(?:1[03]|x0?[AD]);|[\r\v\f\x85\u2028\u2029](?!\n)"
    r"|(?<!\s)~|~(?!\s?\d+(?:\.\d+)?\s?(?:[cm]m\b|x|%))"  # before a size it means "about"
)
_BLANK = (
    r"</?(?:b|i|u|em|strong|span|font|td|table)(?: \w+=[^<>]{0,300})?>|&nbsp;|\\t|_x000D_|\r"
    r"|\x1b\[[\d;]{0,20}m|[\x00-\x08\x0e-\x1b\x7f\u200b\ufeff]"
)
_REMOVED = r"\[\*\*[^\]]{0,80}\*\*\]|(?-i:\[[A-Z_]{3,20}\]|\bX{4,}+\b)"
_MARKUP = re.compile(rf"(?P<removed>{_REMOVED})|(?P<line>{_LINE})|{_BLANK}|\*\*", re.IGNORECASE)
_HINT = re.compile(r"[<*\[\\~&\x00-\x08\x0b-\x1b\x7f\x85\u2028\u2029\u200b\ufeff]|_x000|X{4}")


def unformatted(report: str) -> str:
    """Each line break as `\\n`, each removed word as underscores, and blanks for the rest of the formatting.

    The text keeps its length, so offsets into it hold for the typed one.
    """
    return _MARKUP.sub(_plain, report) if _HINT.search(report) else report


def _plain(found: re.Match[str]) -> str:
    return "_" * len(found[0]) if found["removed"] else ("\n" if found["line"] else "").rjust(len(found[0]))
