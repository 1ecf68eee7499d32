"""The server directory from which admins may choose files. No path outside it can be chosen."""

from pathlib import Path

from django.conf import settings

from chartreview.lib.exceptions import UserError

MAX_ENTRIES = 500


def list_entries() -> list[str]:
    """Return the names of the files and directories that are directly in the import directory."""
    if not settings.IMPORT_FOLDER:
        return []
    root = Path(settings.IMPORT_FOLDER).resolve()
    names = [path.name for path in sorted(root.glob("[!.]*")) if _is_inside(path, root)]
    return names[:MAX_ENTRIES]


def resolve_entry(name: str) -> Path:
    if name not in list_entries():
        raise UserError("The server's import folder has no such file.")
    return Path(settings.IMPORT_FOLDER, name).resolve()


def _is_inside(path: Path, root: Path) -> bool:
    """Return whether `path` is a regular file or directory under `root`, once symbolic links are resolved."""
    return (path.is_file() or path.is_dir()) and root in path.resolve().parents
