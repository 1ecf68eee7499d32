"""Judges candidates by their Cohen's kappa with the senior, and admits them to the main rounds."""

from collections import Counter

from django.db import transaction

from annotations.agreement.coefficients import compute_cohen_kappa
from annotations.labels.models import Question
from annotations.phenotypes.queries import filter_current_meaning
from annotations.rating.models import Rating
from annotations.rounds.actions import lock_round
from annotations.rounds.models import Participant, Round, RoundPurpose
from chartreview.lib.exceptions import UserError
from chartreview.studies.access import Actor
from chartreview.studies.audit import recorder
from chartreview.studies.models import Role, User


def judge_candidates(actor: Actor, round: Round, *, include_failed: bool = False) -> None:
    """Judge each candidate without a verdict, once neither they nor the senior has an item left to rate.

    With `include_failed`, also recompute the verdicts of those who did not pass. Call it under the study's lock.
    """
    if _has_unrated_items(round, round.senior_id):
        return
    candidates = round.participants.exclude(user=round.senior_id).exclude(passed=True)
    if not include_failed:
        candidates = candidates.filter(passed=None)
    for candidate in candidates:
        if not _has_unrated_items(round, candidate.user_id):
            _judge_candidate(actor, round, candidate)


def update_verdicts(actor: Actor) -> None:
    """Recompute verdicts in open qualifying rounds after answers stopped counting. An admission is never revoked."""
    for round in actor.study.rounds.filter(purpose=RoundPurpose.QUALIFYING, open=True):
        judge_candidates(actor, round, include_failed=True)


@transaction.atomic
def admit_candidate(*, actor: Actor, round: Round, user: User) -> None:
    """Admit a candidate who did not pass `round`. The measured kappa is kept, and a repeated call is a no-op."""
    actor.require_role(Role.ADMIN)
    lock_round(round)
    candidate = round.participants.filter(user=user, passed__isnull=False).first()
    if candidate is None:
        raise UserError(f"{user} has no result in {round}, so there is nothing to overrule.")
    if candidate.passed:
        return
    candidate.passed = True
    candidate.save(update_fields=["passed"])
    _join_main_rounds(actor, user)
    recorder.record_event(actor, "rater.admitted", round=round.name, person=user.username)


def _has_unrated_items(round: Round, user_id: int | None) -> bool:
    rated_items = round.items.filter(worksheets__rater=user_id, worksheets__submitted_at__isnull=False)
    return round.items.filter(remaining__gt=0).exclude(pk__in=rated_items.values("pk")).exists()


def _judge_candidate(actor: Actor, round: Round, candidate: Participant) -> None:
    kappa = _compute_kappa(round, candidate)
    passed = kappa is not None and kappa >= (round.pass_kappa or 0)
    if passed == candidate.passed and kappa == candidate.kappa:
        return
    candidate.passed = passed
    candidate.kappa = kappa
    candidate.save()
    if passed:
        _join_main_rounds(actor, candidate.user)
    recorder.record_event(actor, "rater.judged", round=round.name, person=candidate.user.username, passed=passed)


def _compute_kappa(round: Round, candidate: Participant) -> float | None:
    """Return Cohen's kappa with the senior, or None if the senior's answers are all in one category.

    In that case kappa is 0 or undefined for every candidate. All phenotypes are pooled, and unsure is a category of
    its own, since a candidate could otherwise pass by answering unsure on every difficult chart.
    """
    candidate_sides = _get_first_sides(round, candidate.user_id)
    senior_sides = _get_first_sides(round, round.senior_id)
    questions = candidate_sides.keys() & senior_sides.keys()
    if len({senior_sides[question] for question in questions}) < 2:
        return None
    pair_counts = Counter((candidate_sides[question], senior_sides[question]) for question in questions)
    return compute_cohen_kappa(pair_counts).estimate["value"]


def _get_first_sides(round: Round, user_id: int | None) -> dict[Question, str]:
    """Map each question to the side of the user's first answer under the current meaning."""
    ratings = Rating.objects.filter(
        submission__round=round, submission__rater=user_id, first=True, phenotype__retired=False
    )
    rows = filter_current_meaning(ratings).values_list("submission__chart", "phenotype", "side")
    return {(chart_id, phenotype_id): side for chart_id, phenotype_id, side in rows}


def _join_main_rounds(actor: Actor, user: User) -> None:
    for main_round in actor.study.rounds.filter(purpose=RoundPurpose.MAIN, open=True):
        main_round.participants.get_or_create(user=user)
