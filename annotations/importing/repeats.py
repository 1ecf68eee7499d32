"""Answers that several imported files hold. Each is stored once, and stays until all of those imports are undone."""

from collections.abc import Collection, Iterable
from copy import copy
from typing import Literal

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce

from annotations.importing.models import RepeatedAnswer
from annotations.labels.models import Dispute, Label
from annotations.rating.models import Rating, Submission
from chartreview.lib.db.bulk import insert_rows
from chartreview.lib.db.expressions import Unindexed, ValueList
from chartreview.notes.importing.repeats import pop_earliest_repeats
from chartreview.notes.models import Import


def record_repeats(source: Import, target: Literal["label", "rating", "dispute"], row_ids: Iterable[int]) -> None:
    """Record that `source` repeats the labels, ratings or disputes with `row_ids`."""
    insert_rows(RepeatedAnswer, ["source_id", f"{target}_id"], ((source.pk, row_id) for row_id in row_ids))


def filter_repeats_of(source: Import) -> QuerySet[RepeatedAnswer]:
    """Return the later imports' repeats of the answers that `source` stored."""
    repeats = RepeatedAnswer.objects.filter(source__study=source.study_id)
    return repeats.filter(
        Q(label__imported=source) | Q(dispute__imported=source) | Q(rating__submission__imported=source)
    )


def find_charts_with_repeats(source: Import) -> list[int]:
    """Return the ids of the charts in which a later import repeats an answer of `source`."""
    chart_id = Coalesce("label__chart", "dispute__chart", "rating__submission__chart")
    return sorted(set(filter_repeats_of(source).values_list(chart_id, flat=True)))


def transfer_repeated_answers(source: Import, chart_ids: Collection[int]) -> None:
    """Reassign each answer of `source` in `chart_ids` to the earliest later import that repeats it."""
    label_repeats = _get_repeats(source, chart_ids, "label")
    for successor, label_ids in pop_earliest_repeats(label_repeats, "label").items():
        Label.objects.filter(pk__in=ValueList(label_ids)).update(imported=successor, author=successor.user_id)
    dispute_repeats = _get_repeats(source, chart_ids, "dispute")
    for successor, dispute_ids in pop_earliest_repeats(dispute_repeats, "dispute").items():
        Dispute.objects.filter(pk__in=ValueList(dispute_ids)).update(imported=successor)
    rating_repeats = _get_repeats(source, chart_ids, "rating__submission")
    for successor, rating_ids in pop_earliest_repeats(rating_repeats, "rating").items():
        _transfer_ratings(set(rating_ids), successor)


def _get_repeats(source: Import, chart_ids: Collection[int], lookup: str) -> QuerySet[RepeatedAnswer]:
    """Return the repeats whose row at `lookup` belongs to `source` and to one of `chart_ids`."""
    repeats = RepeatedAnswer.objects.alias(owner=Unindexed(f"{lookup}__imported"))
    return repeats.filter(Q((f"{lookup}__chart__in", ValueList(chart_ids))), owner=source.pk)


def _transfer_ratings(rating_ids: set[int], successor: Import) -> None:
    """Reassign the submissions of `rating_ids`. One that also has other ratings is first split in two."""
    ratings = Rating.objects.filter(pk__in=ValueList(rating_ids))
    submissions = Submission.objects.filter(pk__in=ratings.values("submission"))
    sibling_rows = Rating.objects.filter(submission__in=submissions).values_list("pk", "submission")
    mixed_ids = {submission_id for rating_id, submission_id in sibling_rows if rating_id not in rating_ids}
    for submission in submissions.filter(pk__in=ValueList(mixed_ids)):
        duplicate = copy(submission)
        duplicate.pk = None
        duplicate.save(force_insert=True)
        ratings.filter(submission=submission).update(submission=duplicate)
    submissions.update(imported=successor)  # evaluated again, so it selects the duplicates
