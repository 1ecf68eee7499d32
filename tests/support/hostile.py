"""A study with every kind of object, in which each text holds injection payloads and a marker of its patient."""

import io
import re
import zipfile

from django.apps import apps

from annotations.rounds import actions
from phenotyping.exports.registry import EXPORTS
from tests.access.roles import EVERYONE
from tests.support import files, studies
from tests.support.rating import decide_next_dispute, open_round, rate_next_chart
from tests.support.urls import build_url, get_url_arguments, list_routes, request_url

HOSTILE_TEXT = "=1+1\"'></script><planted onplanted=x>{{7}}%s&amp;\u202e\u2028\ufeff😀é"
PATIENT_MARKER = re.compile(rb"zq(\d+)qz")
FREE_TEXT_FIELDS = ("name", "comment", "reason", "title")


def build_marked_id(number, kind):
    return f"{HOSTILE_TEXT} {kind} zq{number}qz"


def build_note_text(number):
    return HOSTILE_TEXT + "\n" + files.build_note_text(number).replace(". ", f" zq{number}qz <planted>. ")


def build_notes_csv(numbers):
    rows = [
        [
            build_marked_id(number, "note"),
            build_marked_id(number, "patient"),
            "test" if number % 5 == 4 else "train",
            HOSTILE_TEXT,
            HOSTILE_TEXT,
            build_note_text(number),
        ]
        for number in numbers
    ]
    return files.build_csv(["note_id", "patient_id", "split", "note_type", HOSTILE_TEXT, "text"], *rows)


def build_zip(name, text):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(name, text)
    return data.getvalue()


def create_study(operator):
    """Return a member with every role, and the URL arguments. Some charts are left unscored."""
    studies.import_notes_csv(operator, build_notes_csv(range(80)))
    labels = (
        [build_marked_id(number, "note"), *map(int, files.get_true_labels(number).values())] for number in range(60)
    )
    studies.import_labels_csv(operator, files.build_csv(["note_id", *files.EVIDENCE_PHRASES], *labels))
    assert studies.train_models(operator).state == "done"
    ada = studies.create_member(operator, "@ada", *EVERYONE)
    bystander = studies.create_member(operator, "bystander", "rater", "senior")
    round = open_round(operator, ada, bystander, size=3)
    for settled in (True, False):
        rate_next_chart(ada, {"Alcohol": "present"}, comment=HOSTILE_TEXT)
        chart = rate_next_chart(bystander, comment=HOSTILE_TEXT).item.chart
        if settled:
            decide_next_dispute(studies.create_member(operator, "-sam", "senior"), "absent", HOSTILE_TEXT)
            adjudicated_chart = chart
    url_arguments = get_url_arguments(operator.study, adjudicated_chart)
    actions.remove_rater(actor=operator, round=round, user=ada.user)
    assert studies.import_notes_csv(operator, build_notes_csv(range(80, 84))).state == "done"
    archive = build_zip(HOSTILE_TEXT.replace("/", "") + ".txt", "Seen.")
    assert studies.import_notes_csv(operator, archive).state == "done"
    ada.user.tokens.create(name="Script", digest="")
    _overwrite_free_text_fields()
    return ada, url_arguments


def _overwrite_free_text_fields():
    """Select fields by name, so that a new model is covered as soon as it exists."""
    for model in apps.get_models():
        if not model.__module__.startswith("django.") and model.__name__ != "Worker":
            for field in {field.name for field in model._meta.concrete_fields}.intersection(FREE_TEXT_FIELDS):
                for pk in model.objects.values_list("pk", flat=True):
                    model.objects.filter(pk=pk).update(**{field: f"{HOSTILE_TEXT}{pk}"})
    apps.get_model("annotations.Definition").objects.update(text=HOSTILE_TEXT)


def request_all_urls(client, url_arguments):
    """Yield each URL's name and response: plain, with the filters that show more, and in each export format."""
    cell = {"a": "@ada", "b": "bystander", "row": "present", "column": "absent"}
    patient = {"patient_id": build_marked_id(7, "patient")}
    post_bodies = {"search": {"text": "planted"}, "api-search-list": {"search": "planted"}, "erase-patient": patient}
    filters = {"phenotype": url_arguments["phenotype"], "group": "found", "test": 1, **cell}
    extra_queries = {"charts": [filters, {"page": 2}], "api-sightings-list": [patient], "api-agreements-charts": [cell]}
    formats = [{"format": name} for name in ("csv", "xlsx", "jsonl")]
    for name, route in list_routes():
        if name in ("sign-out", "api-schema"):
            continue
        queries = [{}, *extra_queries.get(name, [] if name.startswith("api-") else [filters])]
        for table in EXPORTS if "table>" in route else [""]:
            url = build_url(name, route, url_arguments | {"table": table})
            for query in formats if "export" in name and name != "api-exports-list" else queries:
                yield f"{name} {table}".strip(), request_url(client, url, query)
        if name in post_bodies:
            response = client.post(url, post_bodies[name], follow=True)
            response.body = response.content
            yield name, response
