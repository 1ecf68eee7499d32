"""Derives a label from a question's ratings if they agree, and otherwise a dispute."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

from django.db.models import QuerySet

from annotations.labels.actions import NewLabel, insert_labels, reopen_questions
from annotations.labels.models import Dispute, Label, LabelSource, Question
from annotations.labels.signals import labels_settled
from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.queries import filter_current_meaning
from annotations.phenotypes.scales import UNUSABLE_ANSWER, AnswerSide
from annotations.rating.models import Rating
from annotations.rating.queries import get_counted_ratings
from annotations.rounds.models import RoundItem, RoundPurpose
from chartreview.lib.db.compiled_queries import compiled_query
from chartreview.lib.db.expressions import ValueList
from chartreview.studies.models import Study

MIN_IMPORTED_RATING_COUNT = 2
"""The number of ratings that settles a question which no round asks."""


class Vote(NamedTuple):
    """The columns of one rater's current rating that consensus needs."""

    answer: str
    side: str
    definition_id: int
    last_note_id: int


def settle_questions(study: Study, chart_ids: Collection[int], phenotypes: list[Phenotype]) -> None:
    """Replace the label or dispute of each chart and phenotype that has all of its ratings.

    Call it under the study's lock, after those ratings have changed.
    """
    votes_by_question = _group_votes(study, chart_ids)
    items_by_chart = defaultdict(list)
    for item in _fetch_main_items(chart_ids):
        items_by_chart[item.chart_id].append(item)
    adjudicated_questions = set(_fetch_adjudicated_questions(chart_ids))

    settled_questions = set()
    labels = []
    disputes = []
    for phenotype in phenotypes:
        for chart_id in chart_ids:
            question = (chart_id, phenotype.pk)
            votes = list(votes_by_question[question].values())
            items = [item for item in items_by_chart[chart_id] if item.has_question(phenotype)]
            if not _has_enough_votes(votes, items):
                continue
            settled_questions.add(question)
            if cause := _find_dispute_cause(votes, was_adjudicated=question in adjudicated_questions):
                disputes.append(Dispute(chart_id=chart_id, phenotype=phenotype, cause=cause))
            else:
                labels.append(_build_label(question, votes, items))

    reopen_questions(settled_questions)
    insert_labels(labels)
    Dispute.objects.bulk_create(disputes)
    if settled_questions:
        labels_settled.send(Label, study=study, charts={chart_id for chart_id, _ in settled_questions})


def settle_unlabelled_charts(phenotype: Phenotype) -> None:
    """Settle the rated charts that have neither a label nor an open dispute. Call it under the study's lock."""
    ratings = get_counted_ratings(phenotype.study).filter(phenotype=phenotype, current=True)
    chart_ids = set(ratings.values_list("submission__chart", flat=True)).difference(
        phenotype.labels.filter(current=True).values_list("chart", flat=True),
        phenotype.disputes.filter(open=True).values_list("chart", flat=True),
    )
    settle_questions(phenotype.study, chart_ids, [phenotype])


def _group_votes(study: Study, chart_ids: Collection[int]) -> dict[Question, dict[int, Vote]]:
    """Return each question's votes by rater id. Only a rater's latest rating counts."""
    votes: dict[Question, dict[int, Vote]] = defaultdict(dict)
    for chart_id, phenotype_id, rater_id, *vote_columns in _fetch_vote_rows(study, chart_ids):
        votes[chart_id, phenotype_id][rater_id] = Vote(*vote_columns)
    return votes


def _has_enough_votes(votes: list[Vote], items: list[RoundItem]) -> bool:
    """Return whether a question that `items` ask is complete, by finishing those items or through imported ratings."""
    if items and not any(item.remaining for item in items):
        return bool(votes)
    return len(votes) >= max([MIN_IMPORTED_RATING_COUNT, *(item.needed for item in items)])


def _find_dispute_cause(votes: list[Vote], *, was_adjudicated: bool) -> str | None:
    sides = {vote.side for vote in votes}
    if any(vote.answer == UNUSABLE_ANSWER for vote in votes):
        return "A rater flagged the chart as unusable"
    if AnswerSide.SENIOR in sides:
        return "A rater was unsure"
    if len(sides) > 1:
        return "The raters disagree"
    if was_adjudicated:  # agreement never overrides an adjudication
        return "A rating changed after a senior had decided"
    return None


def _build_label(question: Question, votes: list[Vote], items: list[RoundItem]) -> NewLabel:
    chart_id, phenotype_id = question
    return NewLabel(
        chart_id=chart_id,
        phenotype_id=phenotype_id,
        definition_id=max(vote.definition_id for vote in votes),
        positive=votes[0].side == AnswerSide.POSITIVE,
        source=LabelSource.AGREEMENT if len(votes) > 1 else LabelSource.SINGLE_RATING,
        round_id=items[0].round_id if items else None,
        last_note_id=min(vote.last_note_id for vote in votes),  # the notes that every rater saw
    )


@compiled_query
def _fetch_vote_rows(study: Study, chart_ids: Collection[int]) -> QuerySet[Rating, Any]:
    ratings = get_counted_ratings(study).filter(submission__chart__in=ValueList(chart_ids), current=True)
    vote_columns = ("answer", "side", "definition", "submission__last_note_id")
    return ratings.order_by("pk").values_list("submission__chart", "phenotype", "submission__rater", *vote_columns)


@compiled_query
def _fetch_main_items(chart_ids: Collection[int]) -> QuerySet[RoundItem]:
    return RoundItem.objects.filter(chart__in=ValueList(chart_ids), round__purpose=RoundPurpose.MAIN).order_by("pk")


@compiled_query
def _fetch_adjudicated_questions(chart_ids: Collection[int]) -> QuerySet[Label, Question]:
    labels = Label.objects.filter(chart__in=ValueList(chart_ids), source=LabelSource.ADJUDICATION, revocation="")
    return filter_current_meaning(labels).values_list("chart", "phenotype")
