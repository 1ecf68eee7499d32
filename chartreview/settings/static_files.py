"""Settings for static files, which are served from their sources with no build or `collectstatic` step.

Every file is under one URL prefix that contains a hash of them all. Relative `import` and `@import` URLs inherit that
prefix, so browsers can cache every file permanently without any file being rewritten.
"""

import hashlib
from importlib.metadata import version
from pathlib import Path

from chartreview.settings.environment import RESOURCE_DIRECTORY

PACKAGES_WITH_STATIC_FILES = ("django-htmx", "drf-spectacular-sidecar")


def compute_static_hash(directory: Path) -> str:
    """Return a hash of the files in `directory` and of the versions of PACKAGES_WITH_STATIC_FILES."""
    digest = hashlib.sha256()
    for package in PACKAGES_WITH_STATIC_FILES:
        digest.update(f"{version(package)}\0".encode())
    for path in sorted(directory.rglob("*")):
        if path.is_file():
            digest.update(f"{path.relative_to(directory)}\0".encode())
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


STATIC_DIRECTORY = RESOURCE_DIRECTORY / "static"
STATICFILES_DIRS = [STATIC_DIRECTORY]
STATIC_URL = f"/static/{compute_static_hash(STATIC_DIRECTORY)}/"
WHITENOISE_USE_FINDERS = True
WHITENOISE_IMMUTABLE_FILE_TEST = f"^{STATIC_URL}"
