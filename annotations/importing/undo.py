"""Removes answers that an undone import stored, or that rest on removed notes, and restores what they replaced."""

from collections import defaultdict

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from annotations.labels.models import Dispute, Label, LabelSource, Question
from annotations.phenotypes.models import Definition
from annotations.phenotypes.queries import filter_current_meaning, get_all_phenotypes
from annotations.rating.consensus import settle_questions
from annotations.rating.models import Rating, Submission
from annotations.rounds.models import RoundItem, Worksheet
from chartreview.lib.db.bulk import delete_with_dependants
from chartreview.lib.db.expressions import Unindexed, ValueList
from chartreview.studies.models import Study


def build_derived_label_filter(submissions: QuerySet[Submission]) -> Q:
    """Match the labels that consensus derived from a rating in `submissions`. An adjudicated label never matches."""
    contributing_submissions = submissions.alias(rated_phenotype=Unindexed("ratings__phenotype")).filter(
        chart=OuterRef("chart"), is_counted=True, rated_phenotype=OuterRef("phenotype")
    )
    return Q(Exists(contributing_submissions), source__in=[LabelSource.AGREEMENT, LabelSource.SINGLE_RATING])


def remove_answers(
    study: Study, labels: QuerySet[Label], submissions: QuerySet[Submission], disputes: QuerySet[Dispute]
) -> None:
    """Delete `labels`, `submissions` and the open `disputes`, and make what they had replaced current again.

    Call it under the study's lock, with the rows of a few hundred charts at most.
    """
    rated_questions = set(submissions.filter(is_counted=True).values_list("chart", "ratings__phenotype"))
    affected_questions = rated_questions.union(
        labels.values_list("chart", "phenotype"), disputes.values_list("chart", "phenotype")
    )
    decisions = labels.filter(source=LabelSource.ADJUDICATION, current=True)
    decided_questions = set(decisions.values_list("chart", "phenotype"))
    worksheet_ids = set(submissions.exclude(worksheet=None).values_list("worksheet", flat=True))

    _delete_labels(labels)
    delete_with_dependants(disputes.filter(open=True))
    disputes.update(imported=None)
    delete_with_dependants(submissions)
    _delete_emptied_worksheets(worksheet_ids)

    if affected_questions:
        _reset_rating_flags(rated_questions)
        _settle_again(study, rated_questions | decided_questions)
        _restore_imported_answers(affected_questions)


def _delete_labels(labels: QuerySet[Label]) -> None:
    """Delete `labels`. A deleted amendment passes its `current` value to the latest decision that is not deleted."""
    amendments = list(labels.exclude(amended_label_id=None).only("amended_label_id", "current", "revocation"))
    amended_ids = {amendment.pk: amendment.amended_label_id for amendment in amendments}
    delete_with_dependants(labels)
    for amendment in amendments:
        if not amendment.revocation:
            label_id = amendment.amended_label_id
            while label_id in amended_ids:
                label_id = amended_ids[label_id]
            Label.objects.filter(pk=label_id or 0).update(current=amendment.current, revocation="")


def _delete_emptied_worksheets(worksheet_ids: set[int]) -> None:
    """Delete those of `worksheet_ids` that have no submission left, so that their items need that rating again."""
    for worksheet in Worksheet.objects.filter(pk__in=ValueList(worksheet_ids), submissions=None).only("item"):
        RoundItem.objects.filter(pk=worksheet.item_id).update(remaining=F("remaining") + 1)
        worksheet.delete()


def _reset_rating_flags(questions: set[Question]) -> None:
    """Mark each rater's earliest remaining rating of each question as `first`, and their latest as `current`."""
    ratings = Rating.objects.filter(submission__chart__in=_list_chart_ids(questions), submission__is_counted=True)
    rows = filter_current_meaning(ratings).values_list("submission__chart", "phenotype", "submission__rater", "pk")
    first_ids: dict[tuple[int, int, int], int] = {}
    latest_ids = {}
    for chart_id, phenotype_id, rater_id, rating_id in rows.order_by("pk"):
        if (chart_id, phenotype_id) in questions:
            first_ids.setdefault((chart_id, phenotype_id, rater_id), rating_id)
            latest_ids[chart_id, phenotype_id, rater_id] = rating_id
    Rating.objects.filter(pk__in=ValueList(latest_ids.values()), current=False).update(current=True)
    Rating.objects.filter(pk__in=ValueList(first_ids.values()), first=False).update(first=True)


def _settle_again(study: Study, questions: set[Question]) -> None:
    """Derive the label or dispute of each of `questions` from its remaining ratings, unless a senior decided it."""
    dispute_ids = _get_latest_ids(Dispute.objects.filter(open=True, imported=None), questions)
    Dispute.objects.filter(pk__in=ValueList(dispute_ids.values())).delete()
    decision_ids = _get_latest_ids(Label.objects.filter(current=True, source=LabelSource.ADJUDICATION), questions)
    undecided_questions = questions - decision_ids.keys()
    phenotypes_by_charts = defaultdict(list)
    for phenotype in get_all_phenotypes(study):
        chart_ids = frozenset(
            chart_id for chart_id, phenotype_id in undecided_questions if phenotype_id == phenotype.pk
        )
        phenotypes_by_charts[chart_ids].append(phenotype)
    for chart_ids, phenotypes in phenotypes_by_charts.items():
        settle_questions(study, chart_ids, phenotypes)


def _restore_imported_answers(questions: set[Question]) -> None:
    """For each question with neither a label nor a dispute, restore an import's dispute or else its latest label."""
    unanswered_questions = questions.difference(
        _get_latest_ids(Label.objects.filter(current=True), questions),
        _get_latest_ids(Dispute.objects.filter(open=True), questions),
    )
    # A dispute records no definition, so its creation time tells whether it arose under the current meaning.
    earlier_definitions = Definition.objects.filter(
        phenotype=OuterRef("phenotype"),
        meaning=F("phenotype__definition__meaning"),
        created_at__lte=OuterRef("created_at"),
    )
    imported_disputes = Dispute.objects.filter(Exists(earlier_definitions), imported__isnull=False)
    dispute_ids = _get_latest_ids(imported_disputes, unanswered_questions)
    Dispute.objects.filter(pk__in=ValueList(dispute_ids.values())).update(open=True)

    imported_labels = filter_current_meaning(Label.objects.filter(source=LabelSource.IMPORT))
    label_ids = _get_latest_ids(imported_labels, unanswered_questions - dispute_ids.keys())
    Label.objects.filter(pk__in=ValueList(label_ids.values())).update(current=True)


def _get_latest_ids(queryset: QuerySet[Label] | QuerySet[Dispute], questions: set[Question]) -> dict[Question, int]:
    """Map each of `questions` that has a row in `queryset` to the highest id of those rows."""
    rows = queryset.filter(chart__in=_list_chart_ids(questions)).order_by("pk").values_list("chart", "phenotype", "pk")
    return {
        (chart_id, phenotype_id): row_id
        for chart_id, phenotype_id, row_id in rows
        if (chart_id, phenotype_id) in questions
    }


def _list_chart_ids(questions: set[Question]) -> ValueList:
    return ValueList({chart_id for chart_id, _ in questions})
