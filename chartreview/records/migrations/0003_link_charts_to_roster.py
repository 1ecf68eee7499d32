"""Earlier releases gave a note with no patient column a patient of its own, even if the roster listed its encounter.

Erasing the roster's patient then missed the note. This moves each such chart to that patient.
"""

from collections import defaultdict

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import Count, Exists, F, OuterRef, Subquery

NO_PATIENT_COLUMN = "The file has no patient column"


def link_charts_to_roster(apps: Apps, schema_editor: object = None) -> None:
    chart_model = apps.get_model("notes", "Chart")
    import_model = apps.get_model("notes", "Import")
    note_model = apps.get_model("notes", "Note")
    patient_model = apps.get_model("notes", "Patient")
    marker_model = apps.get_model("notes", "ImportWithoutPatients")
    encounter_model = apps.get_model("records", "Encounter")

    reports = import_model.objects.filter(content="notes").values_list("pk", "report")
    marker_model.objects.bulk_create(
        marker_model(source_id=key)
        for key, report in reports
        if any(sentence.startswith(NO_PATIENT_COLUMN) for sentence in report)
    )

    notes = note_model.objects.filter(chart=OuterRef("pk"))
    encounters = encounter_model.objects.filter(study=OuterRef("study"), external_id=OuterRef("encounter_id"))
    charts = (
        chart_model.objects.filter(
            pk__in=note_model.objects.filter(source__without_patients__isnull=False).values("chart")
        )
        .filter(~Exists(notes.filter(source__without_patients=None, source__finished=True)))
        .annotate(encounter_id=Subquery(notes.values("encounter_id")[:1]))
        .annotate(roster_patient=Subquery(encounters.values("patient")[:1]))
        .filter(roster_patient__isnull=False)
        .exclude(patient=F("roster_patient"))
    )
    chart_keys, final_splits, placeholder_keys = defaultdict(list), defaultdict(set), set()
    for key, patient_key, placeholder_key, split, is_final in charts.values_list(
        "pk", "roster_patient", "patient", "patient__split", "patient__split_is_final"
    ):
        chart_keys[patient_key].append(key)
        placeholder_keys.add(placeholder_key)
        if is_final:
            final_splits[patient_key].add(split)

    test_counts = chart_model.objects.filter(patient__split="test").values_list("study").annotate(Count("pk"))
    initial_test_counts = dict(test_counts) if chart_keys else {}
    linked_counts = dict(
        chart_model.objects.filter(pk__in=charts.values("pk")).values_list("study").annotate(Count("pk"))
    )
    for patient_key, keys in chart_keys.items():
        chart_model.objects.filter(pk__in=keys).update(patient=patient_key)
        if splits := final_splits.get(patient_key):
            patient = patient_model.objects.filter(pk=patient_key)
            splits.update(patient.filter(split_is_final=True).values_list("split", flat=True))
            # A patient whom a model may have been trained on must never be tested.
            patient.update(split="train" if "train" in splits else "test", split_is_final=True)

    final_test_counts = dict(test_counts.all()) if chart_keys else {}
    for study_key, linked_count in linked_counts.items():
        detail = {
            "linked": linked_count,
            "before": initial_test_counts.get(study_key, 0),
            "after": final_test_counts.get(study_key, 0),
        }
        event_model = apps.get_model("studies", "AuditEvent")
        event_model.objects.create(study_id=study_key, via="command", action="roster.linked", detail=detail)

    empty_keys = patient_model.objects.filter(charts=None, encounters=None).values_list("pk", flat=True)
    unused_keys = sorted(placeholder_keys.intersection(empty_keys))
    for start in range(0, len(unused_keys), 500):
        patient_model.objects.filter(pk__in=unused_keys[start : start + 500]).delete()


class Migration(migrations.Migration):
    dependencies = [("records", "0002_undoable_imports"), ("studies", "0002_append_only")]

    operations = [migrations.RunPython(link_charts_to_roster)]
