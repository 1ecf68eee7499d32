"""A round's progress, the status of its raters, and an estimate of the remaining time."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from math import ceil
from statistics import median
from typing import NamedTuple

from django.db.models import Count, Exists, OuterRef, Q, TextChoices
from django.utils import timezone

from annotations.labels.queries import get_open_disputes
from annotations.phenotypes.models import Phenotype
from annotations.qualifying.queries import list_retry_candidates
from annotations.rating.claims import find_latest_candidacy, get_ineligible_items
from annotations.rating.models import Submission
from annotations.rounds.follow_ups import count_outdated_charts
from annotations.rounds.models import Participant, Round, RoundPurpose
from chartreview.studies.models import Member, User

PACE_WINDOW = timedelta(days=7)
"""The recent period from which the rate of ratings per day is estimated."""


class RaterStatus(TextChoices):
    ACTIVE = "active", "Active"
    LEFT = "left", "Left"
    REMOVED = "removed", "No longer a rater"
    QUALIFYING = "qualifying", "Still qualifying"
    NOT_ADMITTED = "not_admitted", "Not admitted"


class SubmissionTiming(NamedTuple):
    rater_id: int
    seconds: float | None
    created_at: datetime


@dataclass
class RaterProgress:
    user: User
    participant: Participant | None
    """None for a user who has left the round."""
    status: RaterStatus
    candidacy: Participant | None
    """In a main round, the user's row in their latest qualifying round."""
    rating_count: int
    median_seconds: float | None
    """The active time per chart."""

    @property
    def median_minutes(self) -> float | None:
        return None if self.median_seconds is None else self.median_seconds / 60


@dataclass
class RoundProgress:
    round: Round
    chart_count: int
    rating_count: int
    required_rating_count: int
    median_seconds: float | None
    """The active time per chart."""
    ratings_per_day: float
    raters: list[RaterProgress]
    blocked_item_count: int
    """The number of items that need more ratings than the active raters may give."""

    @property
    def members(self) -> list[User]:
        return [rater.user for rater in self.raters if rater.participant]

    @property
    def completed_fraction(self) -> float:
        return self.rating_count / self.required_rating_count if self.required_rating_count else 1

    @property
    def remaining_rating_count(self) -> int:
        return self.required_rating_count - self.rating_count

    @property
    def remaining_seconds(self) -> float | None:
        """The estimated active time, summed over all raters."""
        if self.is_stalled or self.median_seconds is None:
            return None
        return self.median_seconds * self.remaining_rating_count

    @property
    def remaining_days(self) -> int | None:
        if self.is_stalled or not self.ratings_per_day:
            return None
        return ceil(self.remaining_rating_count / self.ratings_per_day)

    @property
    def is_stalled(self) -> bool:
        """Whether the round needs ratings that none of its raters may give."""
        return self.round.open and self.blocked_item_count > 0

    @property
    def is_finished(self) -> bool:
        """Whether no rating, repeated rating or adjudication is outstanding."""
        return self.completed_fraction == 1 and not self.outdated_chart_counts and not self.disputed_chart_count

    @cached_property
    def outdated_chart_counts(self) -> list[tuple[Phenotype, int]]:
        return count_outdated_charts(self.round)

    @cached_property
    def disputed_chart_count(self) -> int:
        if not self.round.is_main:
            return 0
        disputes = get_open_disputes(self.round.study).filter(chart__items__round=self.round)
        return disputes.values("chart").distinct().count()

    @cached_property
    def retry_candidates(self) -> list[User]:
        return list_retry_candidates(self.round) if self.round.is_qualifying else []


def compute_round_progress(round: Round) -> RoundProgress:
    item_groups = round.items.values("remaining").annotate(
        item_count=Count("pk"), chart_count=Count("pk", filter=Q(follow_up=False))
    )
    item_counts = {group["remaining"]: group["item_count"] for group in item_groups}
    remaining_rating_count = sum(remaining * item_count for remaining, item_count in item_counts.items())
    submissions = _list_first_submissions(round)
    raters = _list_raters(round, submissions)
    active_users = [rater.user for rater in raters if rater.status == RaterStatus.ACTIVE]
    return RoundProgress(
        round=round,
        chart_count=sum(group["chart_count"] for group in item_groups),
        rating_count=len(submissions),
        required_rating_count=len(submissions) + remaining_rating_count,
        median_seconds=_compute_median_seconds(submissions),
        ratings_per_day=_compute_ratings_per_day(round, submissions),
        raters=raters,
        blocked_item_count=_count_blocked_items(round, active_users, item_counts),
    )


def _list_first_submissions(round: Round) -> list[SubmissionTiming]:
    """Return the first submission of each worksheet, since an amendment is not a further rating."""
    rows = Submission.objects.filter(round=round).order_by("pk")
    submissions: dict[int | None, SubmissionTiming] = {}
    for worksheet_id, rater_id, seconds, created_at in rows.values_list("worksheet", "rater", "seconds", "created_at"):
        submissions.setdefault(worksheet_id, SubmissionTiming(rater_id, seconds, created_at))
    return list(submissions.values())


def _compute_median_seconds(submissions: Sequence[SubmissionTiming]) -> float | None:
    durations = [submission.seconds for submission in submissions if submission.seconds]
    return median(durations) if durations else None


def _compute_ratings_per_day(round: Round, submissions: Sequence[SubmissionTiming]) -> float:
    now = timezone.now()
    window_start = now - PACE_WINDOW
    day_count = max(1, min(PACE_WINDOW, now - round.created_at) / timedelta(days=1))
    return sum(submission.created_at > window_start for submission in submissions) / day_count


def _list_raters(round: Round, submissions: Sequence[SubmissionTiming]) -> list[RaterProgress]:
    """Return the round's current raters, and the former ones who have `submissions`, ordered by username."""
    submissions_by_user = defaultdict(list)
    for submission in submissions:
        submissions_by_user[submission.rater_id].append(submission)

    is_relevant = Q(round=round) | Q(round__study=round.study_id, round__purpose=RoundPurpose.QUALIFYING)
    participations_by_user = defaultdict(list)
    participant_by_user = {}
    for participation in Participant.objects.filter(is_relevant).select_related("round").order_by("round"):
        participations_by_user[participation.user_id].append(participation)
        if participation.round_id == round.pk:
            participant_by_user[participation.user_id] = participation

    has_rating_role = Q(rater=True) | Q(senior=True, user=round.senior_id)
    memberships = Member.objects.filter(has_rating_role, study=round.study_id, user=OuterRef("pk"))
    users = User.objects.filter(pk__in={*participant_by_user, *submissions_by_user})
    raters = []
    for user in users.annotate(has_role=Exists(memberships)).order_by("username"):
        participant = participant_by_user.get(user.pk)
        candidacy = find_latest_candidacy(participations_by_user[user.pk]) if round.is_main else None
        raters.append(
            RaterProgress(
                user=user,
                participant=participant,
                status=_get_status(participant, candidacy, has_role=user.has_role and user.is_active),
                candidacy=candidacy,
                rating_count=len(submissions_by_user[user.pk]),
                median_seconds=_compute_median_seconds(submissions_by_user[user.pk]),
            )
        )
    return raters


def _get_status(participant: Participant | None, candidacy: Participant | None, *, has_role: bool) -> RaterStatus:
    if participant is None:
        return RaterStatus.LEFT
    if not has_role:
        return RaterStatus.REMOVED
    if candidacy is None or candidacy.passed:
        return RaterStatus.ACTIVE
    return RaterStatus.QUALIFYING if candidacy.passed is None else RaterStatus.NOT_ADMITTED


def _count_blocked_items(round: Round, users: list[User], item_counts: dict[int, int]) -> int:
    """Count the items that need more ratings than `users` may give. `item_counts` is keyed by `RoundItem.remaining`."""
    blocked_count = sum(item_count for remaining, item_count in item_counts.items() if remaining > len(users))
    ineligible_user_counts = Counter[tuple[int, int]]()
    for user in users:
        ineligible_user_counts.update(get_ineligible_items(user, round).values_list("pk", "remaining"))
    for (_, remaining), ineligible_count in ineligible_user_counts.items():
        if len(users) - ineligible_count < remaining <= len(users):
            blocked_count += 1
    return blocked_count
