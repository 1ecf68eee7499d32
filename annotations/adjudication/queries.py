"""The disputes and decisions that a senior may see or change. A decision is a label whose source is adjudication."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import cycle
from string import ascii_uppercase
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from annotations.blinding import build_audited_chart_filter, build_unblinded_filter, get_model_output_reveals
from annotations.labels.models import Dispute, Label, LabelSource
from annotations.labels.queries import get_open_disputes
from annotations.phenotypes.queries import filter_current_meaning
from annotations.rating.claims import get_rater
from annotations.rating.models import Rating, Submission
from annotations.rounds.models import Round, RoundPurpose, SelectionMethod
from annotations.rounds.queries import get_users_with_role
from chartreview.notes.models import Chart, Split
from chartreview.studies.access import Actor
from chartreview.studies.models import Role


class AnonymisedRating(NamedTuple):
    rater_alias: str
    rating: Rating
    comment: str


def get_available_disputes(actor: Actor) -> QuerySet[Dispute]:
    """Return the open disputes that `actor` may decide, except on charts that another senior has claimed."""
    is_eligible = build_eligibility_filter(actor)
    claims = Dispute.objects.filter(chart=OuterRef("chart"), open=True, claimed_until__gt=timezone.now())
    return get_open_disputes(actor.study).filter(is_eligible, ~Exists(claims.exclude(senior=actor.user)))


def build_eligibility_filter(actor: Actor) -> Q:
    """Match rows whose `chart` the actor may adjudicate: not blinded, and impartial unless no senior is.

    A senior is not impartial on a chart that they rated. On a test chart, or one in a prevalence round, they are also
    not impartial once they have seen model output for it.
    """
    actor.require_role(Role.SENIOR)
    user = get_rater(actor)
    chart = OuterRef(OuterRef("chart"))
    senior = OuterRef("pk")
    has_rated = Exists(Submission.objects.filter(is_counted=True, chart=chart, rater=senior))
    has_seen_output = Exists(get_model_output_reveals().filter(build_audited_chart_filter(chart), event__user=senior))
    is_test_or_prevalence = Q(patient__split=Split.TEST) | Q(items__round__selection=SelectionMethod.STRATIFIED)
    must_be_blind = Exists(Chart.objects.filter(is_test_or_prevalence, pk=chart))
    seniors = get_users_with_role(actor.study, Role.SENIOR)
    impartial_seniors = seniors.filter(~has_rated, ~must_be_blind | ~has_seen_output)
    return Q(build_unblinded_filter(actor), Exists(impartial_seniors.filter(pk=user.pk)) | ~Exists(impartial_seniors))


def get_visible_decisions(actor: Actor) -> QuerySet[Label]:
    """Return the study's decisions, superseded ones included, on charts to which `actor` is not blinded."""
    actor.require_role(Role.SENIOR)
    decisions = Label.objects.filter(
        build_unblinded_filter(actor), phenotype__study=actor.study, source=LabelSource.ADJUDICATION
    )
    return decisions.select_related("chart", "phenotype__definition", "author")


def get_current_decisions(actor: Actor) -> QuerySet[Label]:
    """Return the visible decisions that can still be amended."""
    return get_visible_decisions(actor).filter(current=True, phenotype__retired=False)


def get_own_decisions(actor: Actor) -> QuerySet[Label]:
    """Return the actor's current decisions, newest first."""
    return get_current_decisions(actor).filter(author=actor.user).order_by("-pk")


def find_main_round(chart: Chart) -> Round | None:
    return Round.objects.filter(purpose=RoundPurpose.MAIN, items__chart=chart).first()


def get_excluded_note_ids(actor: Actor, chart: Chart) -> set[int]:
    """Return the notes outside the scope of the chart's round, so that a senior reads the same notes as its raters."""
    round = find_main_round(chart)
    return round.scope.find_excluded_notes(actor.study, [chart.pk]) if round else set()


def list_anonymised_ratings(question: Dispute | Label) -> list[AnonymisedRating]:
    """Return the current ratings for the chart and phenotype of `question`, ordered by rater alias."""
    comments = _get_comments_by_rater(question.chart)
    aliases = _assign_aliases(question.chart_id, comments.keys())
    ratings = question.phenotype.ratings.filter(
        submission__chart=question.chart_id, submission__is_counted=True, current=True
    )
    anonymised_ratings = []
    for rating in filter_current_meaning(ratings).select_related("submission"):
        rater_id = rating.submission.rater_id
        anonymised_ratings.append(AnonymisedRating(aliases[rater_id], rating, comments[rater_id]))
    return sorted(anonymised_ratings, key=lambda anonymised: anonymised.rater_alias)


def _assign_aliases(chart_id: int, rater_ids: Iterable[int]) -> dict[int, str]:
    """Assign letters in an order that is stable for a chart but differs between charts, so none identifies a rater."""

    def compute_sort_key(rater_id: int) -> bytes:
        return salted_hmac("adjudication", f"{chart_id} {rater_id}", algorithm="sha256").digest()

    shuffled_ids = sorted(rater_ids, key=compute_sort_key)
    return {rater_id: f"Rater {letter}" for rater_id, letter in zip(shuffled_ids, cycle(ascii_uppercase))}


def _get_comments_by_rater(chart: Chart) -> dict[int, str]:
    """Join each rater's comments on `chart`: the latest of each worksheet, since a follow-up has its own worksheet."""
    submissions = chart.submissions.filter(is_counted=True).order_by("pk")
    comments_by_rater: dict[int, dict[int | None, str]] = defaultdict(dict)
    for rater_id, worksheet_id, comment in submissions.values_list("rater", "worksheet", "comment"):
        comments_by_rater[rater_id][worksheet_id] = comment
    return {rater_id: "\n\n".join(filter(None, comments.values())) for rater_id, comments in comments_by_rater.items()}
