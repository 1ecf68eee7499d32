"""Creating, updating and deleting rounds, and adding and removing their raters."""

import random
from collections.abc import Collection, Iterable
from typing import NamedTuple

from django.db import transaction
from django.db.models import F
from django.db.models.functions import Greatest

from annotations.rounds import options
from annotations.rounds.models import MAX_ROUND_NAME_LENGTH, Participant, Round, RoundItem, RoundPurpose, Worksheet
from annotations.rounds.queries import get_eligible_charts, get_users_with_role, is_round_used
from annotations.rounds.sampling import ChartSample, Enrichment, draw_fraction, draw_sample
from annotations.rounds.signals import round_deleting
from annotations.rounds.weights import store_inclusion_probabilities
from chartreview.lib.db.bulk import delete_with_dependants, insert_rows
from chartreview.lib.db.postgresql import update_planner_statistics
from chartreview.lib.exceptions import ConflictError, UserError
from chartreview.notes.models import Patient
from chartreview.records.scope import WHOLE_CHART_SCOPE, NoteScope
from chartreview.studies.access import Actor
from chartreview.studies.actions import lock_study
from chartreview.studies.audit import recorder
from chartreview.studies.models import Role, Study, User


class NewRoundItem(NamedTuple):
    """The column values of a `RoundItem` to insert."""

    chart_id: int
    needed: int
    position: int
    picked: bool


@transaction.atomic
def create_round(
    *,
    actor: Actor,
    name: str,
    raters: Collection[User],
    purpose: str = RoundPurpose.MAIN,
    size: int | None = None,
    seed: int = options.DEFAULT_SEED,
    include_labelled: bool = False,
    ratings_per_chart: int = options.DEFAULT_RATINGS_PER_CHART,
    share_rated_twice: float = 0,
    assisted: bool = False,
    keywords: bool = True,
    senior: User | None = None,
    pass_kappa: float = options.DEFAULT_PASS_KAPPA,
    enrichment: Enrichment | None = None,
    scope: NoteScope = WHOLE_CHART_SCOPE,
    sample: ChartSample | None = None,
) -> Round:
    """Create an open round of `size` eligible charts in random order, or of all of them if `size` is None.

    `share_rated_twice` applies only if `ratings_per_chart` is 1. `senior` and `pass_kappa` apply only to a qualifying
    round, whose `raters` are the candidates. A caller that holds the study's lock may pass its own `sample`.
    """
    actor.require_role(Role.ADMIN)
    _validate_name(name)
    options.RATINGS_PER_CHART.validate(ratings_per_chart)
    options.SHARE_RATED_TWICE.validate(share_rated_twice)
    options.SEED.validate(seed)
    options.PASS_KAPPA.validate(pass_kappa)
    if size is not None:
        options.SIZE.validate(size)
    if enrichment:
        options.RULE_FRACTION.validate(enrichment.rule_fraction)

    lock_study(actor.study)
    _validate_raters(actor.study, raters)
    participants = set(raters)
    is_qualifying = purpose == RoundPurpose.QUALIFYING
    if is_qualifying:
        participants.add(_validate_senior(actor.study, senior, raters))
        ratings_per_chart = len(participants)
    if ratings_per_chart > 1:
        share_rated_twice = 0
    _validate_rater_count(len(participants), ratings_per_chart, share_rated_twice)
    _check_has_phenotype(actor.study)

    rng = random.Random(seed)
    if sample is None:
        eligible_charts = get_eligible_charts(actor.study, purpose, include_labelled=include_labelled)
        if is_qualifying:
            eligible_charts = eligible_charts.exclude(submissions__rater__in=raters)
        sample = draw_sample(actor.study, eligible_charts, size, enrichment, scope, rng)

    round = actor.study.rounds.create(
        name=name,
        purpose=purpose,
        ratings_per_chart=ratings_per_chart,
        share_rated_twice=share_rated_twice,
        seed=seed,
        selection=sample.selection,
        size=len(sample.chart_ids) - len(sample.picked_chart_ids),
        assisted=assisted and not is_qualifying,
        keywords=keywords,
        enrichment=enrichment.to_json() if enrichment else None,
        note_scope=scope.to_json(),
        senior=senior if is_qualifying else None,
        pass_kappa=pass_kappa if is_qualifying else None,
    )
    _add_sampled_items(round, sample, rng)
    Participant.objects.bulk_create(Participant(round=round, user=user) for user in participants)
    if round.is_main:
        store_inclusion_probabilities(round, sample)
    recorder.record_event(actor, "round.created", round=name, purpose=purpose, size=len(sample.chart_ids), seed=seed)
    return round


def _add_sampled_items(round: Round, sample: ChartSample, rng: random.Random) -> None:
    twice_rated_ids = draw_fraction(sample.chart_ids, round.share_rated_twice, rng)
    items = [
        NewRoundItem(
            chart_id=chart_id,
            needed=2 if chart_id in twice_rated_ids else round.ratings_per_chart,
            position=position,
            picked=chart_id in sample.picked_chart_ids,
        )
        for position, chart_id in enumerate(sample.chart_ids)
    ]
    add_round_items(round, sorted(items))  # by chart id, since an index fills fastest in key order
    update_planner_statistics(RoundItem)


def add_round_items(round: Round, items: Iterable[NewRoundItem]) -> None:
    """Insert `items`, whose charts must be eligible. The caller holds the study's lock."""
    columns = ["round_id", "remaining", *NewRoundItem._fields]
    insert_rows(RoundItem, columns, ((round.pk, item.needed, *item) for item in items))
    # A chart's split decides who may rate it and whether they see model output, so it must not change afterwards.
    Patient.objects.filter(charts__items__round=round, split_is_final=False).update(split_is_final=True)
    if round.is_main:
        # This round takes over the charts that a closed round left unrated.
        closed_items = RoundItem.objects.filter(round__purpose=RoundPurpose.MAIN, round__open=False)
        closed_items.exclude(round=round).filter(chart__in=round.items.values("chart")).delete()


@transaction.atomic
def update_round(
    *,
    actor: Actor,
    round: Round,
    name: str | None = None,
    is_open: bool | None = None,
    added_rater: User | None = None,
    removed_rater: User | None = None,
) -> None:
    """Apply each change whose argument is not None. If one of them is rejected, none is applied."""
    if name is not None:
        rename_round(actor=actor, round=round, name=name)
    if is_open is not None:
        set_round_open(actor=actor, round=round, is_open=is_open)
    if added_rater is not None:
        add_rater(actor=actor, round=round, user=added_rater)
    if removed_rater is not None:
        remove_rater(actor=actor, round=round, user=removed_rater)


@transaction.atomic
def rename_round(*, actor: Actor, round: Round, name: str) -> None:
    actor.require_role(Role.ADMIN)
    lock_round(round)
    _validate_name(name)
    if name == round.name:
        return
    if actor.study.rounds.filter(name=name).exists():
        raise UserError(f"Another round is named “{name}”.")
    recorder.record_event(actor, "round.renamed", round=name, previous_name=round.name)
    round.name = name
    round.save(update_fields=["name"])


@transaction.atomic
def set_round_open(*, actor: Actor, round: Round, is_open: bool) -> None:
    actor.require_role(Role.ADMIN)
    lock_round(round)
    if is_open == round.open:
        return
    if is_open:
        _check_has_phenotype(actor.study)
    round.open = is_open
    round.save(update_fields=["open"])
    recorder.record_event(actor, "round.reopened" if is_open else "round.closed", round=round.name)


@transaction.atomic
def delete_round(*, actor: Actor, round: Round) -> None:
    """Delete an unused `round` with its items and drafts, which makes its charts eligible for other rounds."""
    actor.require_role(Role.ADMIN)
    lock_round(round)
    if is_round_used(round):
        raise ConflictError(f"{round} has ratings or labels, so it cannot be deleted. Close it instead.")
    round_deleting.send(Round, actor=actor, round=round)
    delete_with_dependants(Round.objects.filter(pk=round.pk))
    recorder.record_event(actor, "round.deleted", round=round.name)


@transaction.atomic
def add_rater(*, actor: Actor, round: Round, user: User) -> None:
    actor.require_role(Role.ADMIN)
    lock_round(round)
    _validate_raters(actor.study, [user])
    if round.is_qualifying:
        raise UserError("Create a new qualifying round for a new candidate.")
    round.participants.get_or_create(user=user)
    recorder.record_event(actor, "round.rater_added", round=round.name, person=user.username)


@transaction.atomic
def remove_rater(*, actor: Actor, round: Round, user: User) -> None:
    """Remove `user` from `round` and release their claims. Users may remove themselves, except when qualifying."""
    if user != actor.user or round.is_qualifying:
        actor.require_role(Role.ADMIN)
    lock_round(round)
    deleted_count, _ = round.participants.filter(user=user).delete()
    if not deleted_count:
        return
    worksheets = Worksheet.objects.filter(item__round=round, rater=user)
    if round.is_qualifying and user.pk != round.senior_id:
        # Each item of a qualifying round needs one rating from every participant.
        unrated_items = round.items.exclude(pk__in=worksheets.filter(submitted_at__isnull=False).values("item"))
        unrated_items.update(needed=F("needed") - 1, remaining=Greatest(F("remaining") - 1, 0))
    worksheets.update(claimed_until=None)
    recorder.record_event(actor, "round.rater_left", round=round.name, person=user.username)


def lock_round(round: Round) -> None:
    """Take the study's lock and reload `round`. Raise `ConflictError` if another request has deleted it."""
    lock_study(round.study)
    try:
        round.refresh_from_db()
    except Round.DoesNotExist:
        raise ConflictError(f"{round} has been deleted.") from None


def _validate_name(name: str) -> None:
    if not 0 < len(name) <= MAX_ROUND_NAME_LENGTH:
        raise UserError(f"A round's name needs 1 to {MAX_ROUND_NAME_LENGTH} characters.")


def _validate_raters(study: Study, raters: Collection[User]) -> None:
    if not raters or not set(raters) <= set(get_users_with_role(study, Role.RATER)):
        raise UserError("Choose people who have the rater role in this study.")


def _validate_senior(study: Study, senior: User | None, candidates: Collection[User]) -> User:
    if senior is None or senior not in get_users_with_role(study, Role.SENIOR) or senior in candidates:
        raise UserError("A qualifying round needs a senior, other than the candidates, to compare them with.")
    return senior


def _validate_rater_count(rater_count: int, ratings_per_chart: int, share_rated_twice: float) -> None:
    min_rater_count = 2 if share_rated_twice else ratings_per_chart
    if rater_count < min_rater_count:
        raise UserError(
            f"Each of a chart's ratings comes from a different person, so choose {min_rater_count} raters or more."
        )


def _check_has_phenotype(study: Study) -> None:
    if not study.phenotypes.exists():
        raise UserError("Define a phenotype first, so that there is something to ask.")
