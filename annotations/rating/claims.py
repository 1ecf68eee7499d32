"""Assigns charts to raters.

A claim reserves one of an item's remaining ratings for `CLAIM_DURATION`, and each saved draft renews it. Claims are
made under the study's lock, so two raters never reserve the same rating.
"""

from datetime import datetime, timedelta

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.http import Http404
from django.utils import timezone

from annotations.blinding import build_revealed_chart_filter, get_reveals, select_seen_charts
from annotations.rating.models import Submission
from annotations.rounds.models import Participant, Round, RoundItem, Worksheet
from chartreview.lib.db.compiled_queries import compiled_query
from chartreview.lib.db.expressions import ValueList
from chartreview.notes.models import Chart, Split
from chartreview.studies.access import Actor
from chartreview.studies.actions import lock_study
from chartreview.studies.audit import recorder
from chartreview.studies.models import Role, Study, User

CLAIM_DURATION = timedelta(minutes=30)
RATING_ROLES = (Role.RATER, Role.SENIOR)  # a senior rates the charts of a qualifying round


def get_rater(actor: Actor) -> User:
    """Return the actor's user. Raise `PermissionDenied` for the operator, or without a role that rates."""
    actor.require_role(*RATING_ROLES)
    if actor.user is None:
        raise PermissionDenied("Only a person can rate.")
    return actor.user


def list_open_rounds(actor: Actor) -> list[Round]:
    """Return the rounds in which `actor` may rate, with pilot and qualifying rounds first.

    A candidate gets no main round until they have passed their latest qualifying round.
    """
    user = get_rater(actor)
    participations = _fetch_participations(user, actor.study)
    rounds = [participant.round for participant in participations if participant.round.open]
    candidacy = find_latest_candidacy(participations)
    if candidacy and not candidacy.passed:
        rounds = [round for round in rounds if not round.is_main]
    if not actor.has_role(Role.RATER):
        rounds = [round for round in rounds if round.senior_id == user.pk]
    return sorted(rounds, key=lambda round: round.is_main)


def list_rounds_with_work(actor: Actor) -> list[tuple[Round, int]]:
    """Return each open round that could still assign items to `actor`, with the number of those items."""
    rounds_with_counts = []
    for round in list_open_rounds(actor):
        item_count = round.items.filter(remaining__gt=0).count() - count_ineligible_items(get_rater(actor), round)
        if item_count:
            rounds_with_counts.append((round, item_count))
    return rounds_with_counts


def get_latest_candidacy(actor: Actor) -> Participant | None:
    return find_latest_candidacy(_fetch_participations(get_rater(actor), actor.study))


def find_latest_candidacy(participations: list[Participant]) -> Participant | None:
    """Return the row that decides whether a user may rate in main rounds, from their rows in order of round id.

    A qualifying round that was closed before the user got a verdict is ignored.
    """
    for participant in reversed(participations):
        is_candidate = participant.round.senior_id not in (None, participant.user_id)
        if is_candidate and (participant.round.open or participant.passed is not None):
            return participant
    return None


def count_ineligible_items(user: User, round: Round) -> int:
    return get_ineligible_items(user, round).count()


def get_ineligible_items(user: User, round: Round) -> QuerySet[RoundItem]:
    """Return the unfinished items of `round` that `user` may not rate."""
    # Only a chart that the user rated or saw can be ineligible, and those are few, so this condition comes first.
    known_chart_ids = user.submissions.values("chart").union(*select_seen_charts(user), all=True)
    is_eligible = _build_eligibility_filter(user, is_main=round.is_main, is_strictly_blind=round.is_strictly_blind)
    return round.items.filter(chart__in=known_chart_ids, remaining__gt=0).filter(~is_eligible)


def filter_claimable_items(
    items: QuerySet[RoundItem], user: User, *, claims_after: datetime | None
) -> QuerySet[RoundItem]:
    """Keep the `items` that need more ratings than other users have claimed.

    Only claims that expire later than `claims_after` count. If it is None, expired claims count too.
    """
    claims = Worksheet.objects.filter(item=OuterRef("pk"), claimed_until__isnull=False).exclude(rater=user)
    if claims_after:
        claims = claims.filter(claimed_until__gt=claims_after)
    claim_count = claims.values("item").annotate(count=Count("pk")).values("count")
    return items.alias(claim_count=Coalesce(Subquery(claim_count), 0)).filter(remaining__gt=F("claim_count"))


def get_own_worksheets(actor: Actor) -> QuerySet[Worksheet]:
    return _get_worksheets(get_rater(actor), actor.study)


def get_own_worksheet(actor: Actor, worksheet_id: int, *, locked: bool = False) -> Worksheet:
    """Return the actor's worksheet, with a row lock if `locked`. Raise `Http404` if it is not theirs."""
    worksheets = _fetch_worksheets(get_rater(actor), actor.study, worksheet_id, lookup_field="pk", locked=locked)
    if not worksheets:
        raise Http404("You have no such worksheet.")
    return worksheets[0]


@transaction.atomic
def claim_next_worksheet(*, actor: Actor, preferred_round_id: int | None = None) -> Worksheet | None:
    """Claim the actor's next item and return its worksheet, or None if no open round has an item for them."""
    user = get_rater(actor)
    claimed_until = timezone.now() + CLAIM_DURATION
    lock_study(actor.study)
    unsubmitted_rows = _fetch_unsubmitted_worksheet_rows(user)
    started_ids = [item_id for item_id, deferred_at in unsubmitted_rows if not deferred_at]
    deferred_ids = [item_id for item_id, deferred_at in unsubmitted_rows if deferred_at]
    for round in sorted(list_open_rounds(actor), key=lambda round: round.pk != preferred_round_id):
        item_id = _find_next_item_id(user, round, started_ids, deferred_ids)
        if item_id is None:
            continue
        if item_id in started_ids or item_id in deferred_ids:
            user.worksheets.filter(item=item_id).update(claimed_until=claimed_until, deferred_at=None)
        else:
            Worksheet.objects.create(item_id=item_id, rater=user, claimed_until=claimed_until)
        return _fetch_worksheets(user, actor.study, item_id, lookup_field="item")[0]
    return None


@transaction.atomic
def defer_worksheet(*, actor: Actor, worksheet: Worksheet) -> None:
    """Release the claim on `worksheet`. If its item still needs a rating, it comes back last, with its draft."""
    unsubmitted_worksheet = get_own_worksheets(actor).filter(pk=worksheet.pk, submitted_at=None)
    updated_count = unsubmitted_worksheet.update(claimed_until=None, deferred_at=timezone.now())
    if updated_count:
        recorder.record_event(actor, "chart.put_off", charts=[worksheet.item.chart_id])


def _find_next_item_id(user: User, round: Round, started_ids: list[int], deferred_ids: list[int]) -> int | None:
    """Return the first claimable item, trying in turn: started, unclaimed, with an expired claim, and deferred."""

    def find_first(item_ids: list[int], *, exclude: bool = False, override_expired: bool = True) -> int | None:
        claimable_ids = _fetch_first_claimable_item_id(
            user,
            round,
            item_ids,
            timezone.now(),
            exclude=exclude,
            override_expired=override_expired,
            is_main=round.is_main,
            is_strictly_blind=round.is_strictly_blind,
        )
        return claimable_ids[0] if claimable_ids else None

    item_id = find_first(started_ids) if started_ids else None
    # Expired claims are overridden late, so that a rater who was interrupted usually keeps their chart.
    item_id = item_id or find_first(deferred_ids, exclude=True, override_expired=False)
    item_id = item_id or find_first(deferred_ids, exclude=True)
    return item_id or next((deferred_id for deferred_id in deferred_ids if find_first([deferred_id])), None)


def _build_eligibility_filter(user: User, *, is_main: bool, is_strictly_blind: bool) -> Q:
    """Match the items that `user` may rate: not rated by them already, and never revealed to them if a test chart."""
    is_submitted = Exists(Worksheet.objects.filter(item=OuterRef("pk"), rater=user, submitted_at__isnull=False))
    is_blind_enough = ~build_revealed_chart_filter(get_reveals(user))
    if not is_strictly_blind:
        # This subquery is rarely evaluated, whereas a join would run for every item.
        is_blind_enough |= Q(Exists(Chart.objects.filter(pk=OuterRef("chart"), patient__split=Split.TRAIN)))
    is_eligible = Q(~is_submitted, is_blind_enough)
    if is_main:
        has_imported_rating = Exists(Submission.objects.filter(chart=OuterRef("chart"), rater=user, round=None))
        is_eligible &= Q(follow_up=True) | Q(~has_imported_rating)
    return is_eligible


def _get_worksheets(user: User, study: Study) -> QuerySet[Worksheet]:
    worksheets = Worksheet.objects.filter(rater=user, item__round__study=study)
    return worksheets.select_related("item__round", "item__chart__patient")


@compiled_query
def _fetch_worksheets(
    user: User, study: Study, lookup_value: int, *, lookup_field: str, locked: bool = False
) -> QuerySet[Worksheet]:
    worksheets = _get_worksheets(user, study).filter(**{lookup_field: lookup_value})
    return worksheets.select_for_update(of=("self",), no_key=True) if locked else worksheets


@compiled_query
def _fetch_unsubmitted_worksheet_rows(user: User) -> QuerySet[Worksheet, tuple[int, datetime | None]]:
    worksheets = Worksheet.objects.filter(rater=user, submitted_at=None)
    return worksheets.order_by("deferred_at").values_list("item", "deferred_at")


@compiled_query
def _fetch_participations(user: User, study: Study) -> QuerySet[Participant]:
    return Participant.objects.filter(user=user, round__study=study).select_related("round").order_by("round")


@compiled_query
def _fetch_first_claimable_item_id(
    user: User,
    round: Round,
    item_ids: list[int],
    now: datetime,
    *,
    exclude: bool,
    override_expired: bool,
    is_main: bool,
    is_strictly_blind: bool,
) -> QuerySet[RoundItem, int]:
    """Search among `item_ids`, or among all other items of `round` if `exclude` is true."""
    is_listed = Q(pk__in=ValueList(item_ids))
    is_eligible = _build_eligibility_filter(user, is_main=is_main, is_strictly_blind=is_strictly_blind)
    items = RoundItem.objects.filter(is_eligible, ~is_listed if exclude else is_listed, round=round, remaining__gt=0)
    claimable_items = filter_claimable_items(items, user, claims_after=now if override_expired else None)
    return claimable_items.order_by("position", "pk").values_list("pk", flat=True)[:1]
