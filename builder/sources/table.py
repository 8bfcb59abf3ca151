"""A user's own table, with one report and one image a row."""

from ..core.reports import Ids
from ..files.tables import Table
from .columns import exams_in, roles_in, with_plain_ids
from .kind import AsTable, Found, Kind, Request


def _read(table: Table, request: Request) -> Found:
    roles = roles_in(table, request, {}, "text")
    ids, reports = Ids(table.path, roles["id"]), []
    for place, report, _ in exams_in(table, roles, request.keep):
        ids.checked(report.id, place)
        reports.append(report)
    return Found(with_plain_ids(table, reports), roles=roles)


KIND = Kind("custom", "a table of your own", "unknown", AsTable(("id", "report"), _read), takes=("columns", "split"))
