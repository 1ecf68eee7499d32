"""The directories and environment variables that the other settings modules build on."""

import tempfile
from pathlib import Path

import environ

from chartreview.lib.data_directory import prepare_data_directory

env = environ.Env()

HOME = prepare_data_directory()
# Uploads and exports pass through temporary files, and patient data must stay in the private data directory.
tempfile.tempdir = str(HOME / "tmp")

# A wheel has templates/ and static/ inside the package. A source checkout has them beside it.
_package_directory = Path(__file__).parents[1]
RESOURCE_DIRECTORY = _package_directory if (_package_directory / "templates").is_dir() else _package_directory.parent

# HTTPS is terminated either by `serve`, with a certificate, or by a proxy in front of it.
TLS_CERTIFICATE: str = env.str("CHARTREVIEW_TLS_CERTIFICATE", "")
TLS_KEY: str = env.str("CHARTREVIEW_TLS_KEY", "")
BEHIND_TLS_PROXY: bool = env.bool("CHARTREVIEW_BEHIND_TLS_PROXY", False)
HTTPS = bool(TLS_CERTIFICATE) or BEHIND_TLS_PROXY
