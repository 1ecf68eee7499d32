"""What must hold for every POST form, whenever it was added. The forms are found by rendering every page."""

from django.apps import apps
from django.db import connection, transaction
from django.urls import resolve

from chartreview.studies.models import FormSubmission
from tests.support import hostile
from tests.support.files import build_notes_csv
from tests.support.forms import clone_browser, create_browser, parse_forms
from tests.support.urls import build_url, list_routes

TYPED_TEXT = "Typed-text"
TEXT_INPUTS = (
    ".//input[@name and not(@readonly) and (not(@type) or @type='text' or @type='search')] | .//textarea[@name]"
)
# A duplicate that is rejected or only reads runs again, so it is audited and throttled again.
EXCLUDED_MODELS = {"AuditEvent", "AuditedChart", "Attempt", "Session"}


def find_forms(browser, url_arguments):
    """Return one form for each pair of a target view and a set of field names."""
    forms = {}
    for name, route in list_routes():
        url = build_url(name, route, url_arguments)
        if not url.startswith("/api/"):
            response = browser.get(url)
            if response.status_code == 200 and "html" in response["Content-Type"] and response.content.strip():
                for form in parse_forms(response.text, url):
                    forms.setdefault((resolve(form.url.partition("?")[0]).url_name, *form.fields), form)
    return forms


def fill_form(form):
    """Return fields that fill each required text input, tick each checkbox group and press the first button."""
    checkboxes = form.element.xpath(".//fieldset//input[@type='checkbox']")
    fields = {checkbox.name: checkbox.get("value") for checkbox in checkboxes if checkbox.name not in form.fields}
    for field in form.element.xpath(TEXT_INPUTS):
        if "required" in field.attrib or field.name == "name":
            fields[field.name] = TYPED_TEXT
    for button in form.element.xpath("(.//button[not(@type)])[1][@name]"):
        fields[button.get("name")] = button.get("value", "")
    return fields


def count_rows():
    models = [model for model in apps.get_models() if model.__name__ not in EXCLUDED_MODELS]
    counts = [f"(SELECT COUNT(*) FROM {connection.ops.quote_name(model._meta.db_table)})" for model in models]
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {', '.join(counts)}")
        return dict(zip(models, cursor.fetchone(), strict=True))


def test_a_duplicate_of_any_form_adds_no_row_and_gets_the_same_response(operator):
    actor, url_arguments = hostile.create_study(operator)
    browser = create_browser(actor.user)
    changing_views = set()
    for (view_name, *_), form in find_forms(browser, url_arguments).items():
        assert "csrfmiddlewaretoken" in form.fields or view_name == "correct", view_name  # a script sends that one
        fields = fill_form(form)
        files = {field.name: build_notes_csv([90]) for field in form.element.xpath(".//input[@type='file']")}
        with transaction.atomic():
            initial_counts = count_rows()
            first = form.submit(clone_browser(browser), files, **fields)
            counts = count_rows()
            duplicate = form.submit(clone_browser(browser), files, **fields)
            assert count_rows() == counts, view_name
            transaction.set_rollback(True)
        assert (duplicate.status_code, duplicate.get("Location")) == (first.status_code, first.get("Location"))
        if any(count > initial_counts[model] for model, count in counts.items() if model is not FormSubmission):
            changing_views.add(view_name)
        if first.status_code == 200 and "html" in first["Content-Type"] and counts == initial_counts:
            typed_names = {name for name, value in fields.items() if value == TYPED_TEXT}
            kept_names = {
                name
                for rendered in parse_forms(first.text, form.url)
                for name, values in rendered.fields.items()
                if TYPED_TEXT in values
            }
            assert typed_names <= kept_names, view_name
    assert changing_views >= {"new-study", "tokens", "members", "upload", "new-phenotype", "new-round", "new-cohort"}
