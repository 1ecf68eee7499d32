"""Exports a table, for the page, the API and the `export` command."""

from collections.abc import Iterator

from chartreview.lib.tabular.formats import serialize_table
from chartreview.studies.access import Actor
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import Role
from phenotyping.exports.registry import EXPORTS


def export_table(actor: Actor, table: str, format: str) -> Iterator[bytes]:
    """Audit the export, and return the chunks of a file in `format` for the key `table` of `EXPORTS`."""
    actor.require_role(Role.ADMIN)
    record_event(actor, "table.exported", table=table, format=format)
    export = EXPORTS[table]
    rows = export.generate_rows(actor)
    header = list(export.columns) or [str(name) for name in next(rows)]
    return serialize_table(header, rows, format)
