"""The API's representations of notes and of a chart's text."""

from collections.abc import Collection
from typing import Any

from rest_framework import serializers

from chartreview.notes.models import Chart, Note
from chartreview.notes.queries import list_note_texts
from chartreview.studies.access import Actor
from chartreview.studies.audit.recorder import record_event


class NoteSerializer(serializers.ModelSerializer[Note]):
    note_id = serializers.CharField(source="external_id")
    chart_id = serializers.CharField(source="chart.external_id")
    patient_id = serializers.CharField(source="chart.patient.external_id")

    class Meta:
        model = Note
        fields = ["id", "note_id", "chart_id", "patient_id", "text"]


class NoteFilterSerializer(serializers.Serializer[Any]):
    note_id = serializers.CharField(source="external_id", required=False)
    chart_id = serializers.CharField(source="chart__external_id", required=False)
    patient_id = serializers.CharField(source="chart__patient__external_id", required=False)


class UploadSerializer(serializers.Serializer[Any]):
    file = serializers.FileField()


class NoteTextSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    text = serializers.CharField()


class ChartTextSerializer(serializers.Serializer[Any]):
    chart_id = serializers.CharField()
    last_note_id = serializers.IntegerField()
    notes = NoteTextSerializer(many=True)


def serialize_chart_text(actor: Actor, chart: Chart, excluded: Collection[int]) -> dict[str, Any]:
    """Return the data of `ChartTextSerializer` without the notes in `excluded`, and audit the read."""
    record_event(actor, "notes.read", charts=[chart.pk])
    texts = list_note_texts(chart, chart.last_note_id, excluded)
    return {
        "chart_id": chart.external_id,
        "last_note_id": chart.last_note_id,
        "notes": [{"id": note_id, "text": text} for note_id, text in texts],
    }
