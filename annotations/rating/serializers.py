"""The JSON that the labelling page and the worksheet endpoints exchange with a rater."""

from typing import Any

from rest_framework import serializers

from chartreview.notes.serializers import ChartTextSerializer

MAX_EVIDENCE_COUNT = 50


class AnswerSerializer(serializers.Serializer[Any]):
    """A question with its answer, so that a script can fill in the question that it received and send it back."""

    phenotype = serializers.CharField(read_only=True)
    options = serializers.ListField(
        child=serializers.ListField(child=serializers.CharField()), read_only=True, help_text="Answer and side."
    )
    default = serializers.CharField(read_only=True, help_text="What the page submits for an untouched question.")
    meaning_key = serializers.CharField(read_only=True, help_text="Identifies the question across rewordings.")
    definition = serializers.IntegerField(min_value=1, help_text="The definition that the rater was shown.")
    answer = serializers.CharField(allow_blank=True, max_length=100, help_text="May be blank only in a draft.")
    evidence = serializers.ListField(
        child=serializers.ListField(child=serializers.IntegerField(min_value=0), min_length=3, max_length=3),
        max_length=MAX_EVIDENCE_COUNT,
        default=list,
        help_text="Spans of [note id, start, end], with offsets in code points.",
    )


class SheetSerializer(serializers.Serializer[Any]):
    """A rater's answers for a worksheet, as a draft or a submission."""

    revision = serializers.IntegerField(help_text="The worksheet's revision when it was opened.")
    last_note_id = serializers.IntegerField(min_value=1, help_text="As given with the worksheet.")
    editor = serializers.CharField(
        allow_blank=True, max_length=64, default="", help_text="An id that lets one client write repeatedly."
    )
    sequence = serializers.IntegerField(
        min_value=0, max_value=2**31 - 1, default=0, help_text="Orders that editor's writes."
    )
    predecessors = serializers.DictField(
        child=serializers.IntegerField(min_value=0),
        default=dict,
        help_text="By editor, the last sequence of the earlier pages whose answers this page restored after a reload.",
    )
    answers = serializers.ListField(child=AnswerSerializer(), max_length=200)
    comment = serializers.CharField(allow_blank=True, max_length=5000, default="")
    unusable = serializers.BooleanField(default=False, help_text="Sends the whole chart to a senior.")
    seconds = serializers.FloatField(
        min_value=0, max_value=86_400, default=None, allow_null=True, help_text="Active time."
    )


class WorksheetSerializer(ChartTextSerializer):
    """A worksheet with its chart's notes and its questions."""

    id = serializers.IntegerField()
    revision = serializers.IntegerField()
    submitted = serializers.BooleanField()
    comment = serializers.CharField()
    unusable = serializers.BooleanField()
    drafted = serializers.BooleanField()
    seconds = serializers.FloatField(allow_null=True)
    last_editor = serializers.CharField()
    last_sequence = serializers.IntegerField()
    questions = AnswerSerializer(many=True)
