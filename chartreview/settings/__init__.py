"""The Django settings of every deployment. DATABASE_URL and REDIS_URL replace the embedded SQLite defaults."""

from chartreview.settings.api import *
from chartreview.settings.environment import *
from chartreview.settings.security import *
from chartreview.settings.services import *
from chartreview.settings.static_files import *

TIME_ZONE = env.str("CHARTREVIEW_TIME_ZONE", "UTC")
LANGUAGE_CODE = "en-gb"
USE_I18N = False
DEMO = False

MAX_UPLOAD_BYTES = env.int("CHARTREVIEW_MAX_UPLOAD_MB", 500) * 2**20
MAX_UNPACKED_BYTES = env.int("CHARTREVIEW_MAX_UNPACKED_MB", 50_000) * 2**20
MAX_NOTE_LENGTH = 10_000_000
IMPORT_FOLDER = env.str("CHARTREVIEW_IMPORT_FOLDER", "")

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "drf_spectacular_sidecar",
    "chartreview",
    "chartreview.studies",
    "chartreview.jobs",
    "chartreview.notes",
    "chartreview.notes.duplicates",
    "chartreview.notes.search",
    "chartreview.records",
    "annotations",
    "phenotyping",
    "phenotyping.active_learning",
    "phenotyping.cohorts",
    "phenotyping.corrections",
    "phenotyping.erasure",
    "phenotyping.keywords",
    "phenotyping.prevalence",
]
ROOT_URLCONF = "chartreview.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [RESOURCE_DIRECTORY / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
                "chartreview.lib.web.static_files",
                "chartreview.lib.web.downloads",
                "chartreview.lib.formatting",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "chartreview.studies.context_processors.get_page_context",
            ],
        },
    }
]
FORM_RENDERER = "chartreview.lib.web.forms.FormRenderer"
COMPARISON_PARSER = "phenotyping.keywords.comparisons.parse_measurement_comparison"
