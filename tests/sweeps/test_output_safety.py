"""Escaping and auditing, on every page, endpoint and export."""

import csv
import io
import json
import re
from base64 import b64decode
from html.parser import HTMLParser

import openpyxl
from django.core.management import get_commands

from chartreview.lib.logs import PROJECT_PACKAGES
from chartreview.lib.tabular.csv_files import unescape_formula
from chartreview.notes.models import Chart
from chartreview.studies.models import AuditedChart, AuditEvent
from tests.support import hostile
from tests.support.studies import export_rows

NUMBER = re.compile(r"-?[\d.]+(e[-+]?\d+)?")
# These suggest single words from the whole study's vocabulary, which no chart is attached to.
VOCABULARY_URLS = {"keywords", "await-related", "api-keywords-related", "derived-terms", "api-terms-list"}


class InjectionDetector(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.injections = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.injections += [name for name in (tag, *dict(attributes)) if "planted" in name]
        for _, value in attributes:
            if download := re.fullmatch(r"data:(.*);base64,(.*)", value or ""):
                self.injections += find_injections(download[1], b64decode(download[2]))


def read_cells(workbook):
    sheets = openpyxl.load_workbook(io.BytesIO(workbook)).worksheets
    return [cell for sheet in sheets for row in sheet.iter_rows() for cell in row]


def find_injections(content_type, body):
    if "spreadsheetml" in content_type:
        return [cell.value for cell in read_cells(body) if cell.data_type == "f"]
    if "html" in content_type or "svg" in content_type:
        return InjectionDetector(body.decode()).injections
    if "csv" in content_type:
        cells = (cell for row in csv.reader(io.StringIO(body.decode("utf-8-sig"), newline="")) for cell in row)
        return [cell for cell in cells if cell.startswith(tuple("=+-@\t\r")) and not NUMBER.fullmatch(cell)]
    if "ndjson" in content_type:
        return [line for line in body.decode().splitlines() if not isinstance(json.loads(line), dict)]
    return []


def find_patient_markers(content_type, body):
    if "spreadsheetml" in content_type:
        body = repr([cell.value for cell in read_cells(body)]).encode()
    return set(hostile.PATIENT_MARKER.findall(body))


def test_hostile_text_stays_text_and_no_patient_is_shown_without_an_audit_row(operator, create_client):
    ada, url_arguments = hostile.create_study(operator)
    charts = Chart.objects.values_list("pk", "external_id")
    patient_by_chart = {key: mark[1] for key, name in charts if (mark := hostile.PATIENT_MARKER.search(name.encode()))}
    injections = {}
    unaudited = {}
    urls_with_hostile_text = set()
    urls_with_patients = set()

    last_event_id = AuditEvent.objects.latest("pk").pk
    for name, response in hostile.request_all_urls(create_client(ada), url_arguments):
        content_type = response.get("Content-Type", "")
        assert response["Cache-Control"] == "no-store", name
        assert "default-src 'self'" in response["Content-Security-Policy"], name
        if matches := find_injections(content_type, response.body):
            injections[name] = matches[0]
        if b"planted" in response.body:
            urls_with_hostile_text.add(name)

        audited_chart_ids = AuditedChart.objects.filter(event__gt=last_event_id, event__user=ada.user).values_list(
            "chart_id", flat=True
        )
        shown_patients = find_patient_markers(content_type, response.body)
        last_event_id = AuditEvent.objects.latest("pk").pk
        if name not in VOCABULARY_URLS and (
            missing := shown_patients - {patient_by_chart.get(chart) for chart in audited_chart_ids}
        ):
            unaudited[name] = len(missing)
        if shown_patients:
            urls_with_patients.add(name)

    assert (injections, unaudited) == ({}, {})
    assert urls_with_hostile_text >= {
        "chart",
        "worksheet",
        "chart-history",
        "overruled",
        "report",
        "export ratings",
        "tokens",
    }
    assert urls_with_patients >= {
        "charts",
        "search",
        "my-ratings",
        "learned",
        "cohort",
        "export dataset",
        "api-search-list",
    }
    assert not hostile.PATIENT_MARKER.search(repr(list(AuditEvent.objects.values())).encode())
    assert hostile.build_note_text(7) in [unescape_formula(row["text"]) for row in export_rows(operator, "notes")]


def test_the_detector_finds_unescaped_text():
    assert find_injections("text/html", f'<p title="{hostile.HOSTILE_TEXT}">'.encode())
    assert find_injections("text/csv", b"fine,-1.5,=1+1") == ["=1+1"]


def test_every_command_is_known_to_show_no_patient_or_to_be_audited():
    """Add a new command to one of these sets. `export` writes the tables that the first test checks."""
    audited = {"export", "export_model", "backup"}
    show_no_patient = {
        *("audit", "create_user", "recover_account", "demo", "serve", "worker", "reconcile", "restore"),
        *("train", "score", "import_labels", "import_model", "import_notes", "import_records", "import_vocabulary"),
        "import_phenotypes",
    }
    product_commands = {name for name, app in get_commands().items() if app.startswith(PROJECT_PACKAGES)}
    assert product_commands - audited - show_no_patient == set()
