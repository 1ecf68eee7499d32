"""A rater's own ratings that differ from a senior's decision."""

from collections.abc import Sequence

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from annotations.blinding import build_unblinded_filter, record_reveal
from annotations.labels.models import Label, LabelSource
from annotations.phenotypes.scales import AnswerSide
from annotations.rating.models import Rating
from annotations.rating.queries import get_counted_ratings
from chartreview.notes.models import Split
from chartreview.studies.access import Actor

IS_ON_TEST_CHART = Q(submission__chart__patient__split=Split.TEST)
"""A rater who sees a test chart's label may never rate that chart again, so these are shown only on request."""


def get_overruled_ratings(actor: Actor) -> QuerySet[Rating]:
    """Return the actor's overruled ratings, latest decision first, each annotated with that label's `decision_id`."""
    decisions = Label.objects.filter(phenotype__study=actor.study, current=True, source=LabelSource.ADJUDICATION)
    decision = decisions.filter(chart=OuterRef("submission__chart"), phenotype=OuterRef("phenotype"))
    return (
        get_counted_ratings(actor.study)
        .filter(build_unblinded_filter(actor, "submission__chart"), submission__rater=actor.user, current=True)
        .filter(Exists(decision), submission__chart__in=decisions.values("chart"))
        .exclude(Exists(decision.filter(positive=True)), side=AnswerSide.POSITIVE)
        .exclude(Exists(decision.filter(positive=False)), side=AnswerSide.NEGATIVE)
        .annotate(decision_id=Subquery(decision.values("pk")))
        .select_related("submission__chart", "phenotype")
        .order_by("-decision_id")
    )


def reveal_decisions(actor: Actor, ratings: Sequence[Rating]) -> None:
    """Set `decision` on each of `ratings`, which come from `get_overruled_ratings`, and record the reveal."""
    decisions = Label.objects.in_bulk([rating.decision_id for rating in ratings])  # type: ignore[attr-defined]
    record_reveal(actor, "overruled", [decision.chart_id for decision in decisions.values()])
    for rating in ratings:
        rating.decision = decisions[rating.decision_id]  # type: ignore[attr-defined]
