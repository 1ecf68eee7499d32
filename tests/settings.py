"""Django settings for in-process tests. Each process gets a temporary data directory."""

import atexit
import os
import shutil
import tempfile

os.environ["CHARTREVIEW_HOME"] = tempfile.mkdtemp(prefix="chartreview-tests-")
atexit.register(shutil.rmtree, os.environ["CHARTREVIEW_HOME"], ignore_errors=True)
# A developer's own DATABASE_URL and REDIS_URL are never used.
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")
os.environ["REDIS_URL"] = ""
for name in ("TLS_CERTIFICATE", "TLS_KEY", "BEHIND_TLS_PROXY", "OIDC_ISSUER"):
    os.environ.pop(f"CHARTREVIEW_{name}", None)

from chartreview.settings import *

if not os.environ["DATABASE_URL"]:
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or every test client would scan the static files
IDLE_SECONDS = 24 * 3600  # or a slow test would count the write that notes activity once a minute
