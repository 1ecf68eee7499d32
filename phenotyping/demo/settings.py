"""The only settings that allow sign-in without a password. Importing them always creates an empty data directory."""

import atexit
import os
import re
import shutil
import tempfile

_data_directory = tempfile.mkdtemp(prefix="chartreview-demo-")
atexit.register(shutil.rmtree, _data_directory, ignore_errors=True)
os.environ["CHARTREVIEW_HOME"] = _data_directory
# The demo must not connect to the services of a real installation or use its secrets.
for _name in list(os.environ):
    if re.fullmatch(r"DATABASE_URL|REDIS_URL|CHARTREVIEW_(SECRET_KEY|TLS_.*|BEHIND_TLS_PROXY|OIDC_.*)", _name):
        del os.environ[_name]

from chartreview.settings import *

DEMO = True
ROOT_URLCONF = "phenotyping.demo.urls"
LOGIN_URL = LOGOUT_REDIRECT_URL = "demo-entry"
SESSION_COOKIE_NAME = "chartreview-demo"  # Cookies ignore the port, so the name must differ from a real server's.
