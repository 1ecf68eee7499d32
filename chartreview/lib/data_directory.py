"""The data directory (CHARTREVIEW_HOME), which only its owner can access."""

import os
import secrets
import stat
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock
from platformdirs import user_data_path

GROUP_AND_OTHER_PERMISSIONS = stat.S_IRWXG | stat.S_IRWXO


def prepare_data_directory() -> Path:
    """Create the data directory and its `tmp` subdirectory if necessary, and return its path."""
    directory = Path(os.environ.get("CHARTREVIEW_HOME") or user_data_path("chartreview")).expanduser().resolve()
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    _restrict_to_owner(directory)
    (directory / "tmp").mkdir(mode=0o700, exist_ok=True)
    return directory


def create_private_file(path: Path) -> Path:
    """Create the file at `path` if it is missing, restrict it to its owner, and return `path`."""
    path.touch(mode=0o600)
    _restrict_to_owner(path)
    return path


def get_or_create_secret_key(data_directory: Path) -> str:
    path = data_directory / "secret-key"
    with FileLock(data_directory / "tmp" / "secret-key.lock"):
        create_private_file(path)
        if not path.read_text():
            path.write_text(secrets.token_urlsafe(50))
    return path.read_text()


def _restrict_to_owner(path: Path) -> None:
    mode = stat.S_IMODE(path.stat().st_mode)
    if not mode & GROUP_AND_OTHER_PERMISSIONS:
        return
    message = f"Others can open {path}. Set CHARTREVIEW_HOME to a folder of your own, which may be a new one."
    # The sticky bit marks a shared directory such as /tmp. Restricting it would break other programs.
    if mode & stat.S_ISVTX:
        raise ImproperlyConfigured(message)
    try:
        path.chmod(mode & ~GROUP_AND_OTHER_PERMISSIONS)
    except PermissionError as error:
        raise ImproperlyConfigured(message) from error
