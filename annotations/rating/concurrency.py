"""Optimistic concurrency control for writes to a worksheet.

Each page load is an `editor`, which numbers its writes with `sequence`. Each write increments the worksheet's
`revision`. Together they distinguish a second tab, whose write is rejected, from one page's own requests arriving
out of order, and from a reload.
"""

from annotations.rating.sheets import Sheet
from annotations.rounds.models import Worksheet
from chartreview.lib.exceptions import ConflictError


def save_revision(worksheet: Worksheet, sheet: Sheet) -> None:
    """Save `worksheet` as a new revision, written by the editor of `sheet`."""
    worksheet.revision += 1
    worksheet.editor = sheet["editor"]
    worksheet.sequence = sheet["sequence"]
    worksheet.save()


def is_out_of_order(worksheet: Worksheet, sheet: Sheet) -> bool:
    """Return whether a later write from the same editor has arrived before `sheet`."""
    return _has_same_editor(worksheet, sheet) and bool(sheet["sequence"] < worksheet.sequence)


def is_stale(worksheet: Worksheet, sheet: Sheet) -> bool:
    """Return whether the stored worksheet holds a write that the sender of `sheet` does not know of.

    A reloaded page can be rendered before the previous page's last write arrives. It has restored that write's
    answers from the tab's storage, and names the write in `predecessors`.
    """
    if sheet["revision"] == worksheet.revision or _has_same_editor(worksheet, sheet):
        return False
    last_known_sequence = sheet["predecessors"].get(worksheet.editor, -1)
    return bool(last_known_sequence < worksheet.sequence)


def check_not_stale(worksheet: Worksheet, sheet: Sheet) -> None:
    if is_stale(worksheet, sheet):
        raise ConflictError("You have worked on this chart in another tab since. Reload to see the newer answers.")


def _has_same_editor(worksheet: Worksheet, sheet: Sheet) -> bool:
    return bool(sheet["editor"] and sheet["editor"] == worksheet.editor)
