"""Keeps the questions of round items current when phenotypes are added, redefined, retired or deleted."""

from collections import defaultdict

from django.db import transaction
from django.db.models import Count, F, Q

from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.queries import check_not_retired, list_phenotypes
from annotations.rounds.models import Round, RoundItem, RoundPurpose
from chartreview.lib.db.bulk import delete_with_dependants
from chartreview.lib.db.expressions import ValueList
from chartreview.studies.access import Actor
from chartreview.studies.actions import lock_study
from chartreview.studies.audit import recorder
from chartreview.studies.models import Role, Study

UPDATE_BATCH_SIZE = 500


def list_charts_missing_question(phenotype: Phenotype) -> list[list[RoundItem]]:
    """Return the items, grouped by chart, of each main-round chart that no item asks about `phenotype`."""
    items = RoundItem.objects.filter(
        round__study=phenotype.study_id, round__purpose=RoundPurpose.MAIN, questions__isnull=False
    )
    items_by_chart = defaultdict(list)
    for item in items.select_related("round").order_by("pk"):
        items_by_chart[item.chart_id].append(item)
    return [
        chart_items
        for chart_items in items_by_chart.values()
        if not any(item.has_question(phenotype) for item in chart_items)
    ]


def count_outdated_charts(round: Round) -> list[tuple[Phenotype, int]]:
    """For each phenotype whose meaning changed, count the rated charts of `round` that no item asks about again."""
    if not round.is_main:
        return []
    phenotypes = [
        phenotype for phenotype in list_phenotypes(round.study) if phenotype.current_definition.has_earlier_meaning
    ]
    if not phenotypes:
        return []
    items = list(round.items.filter(questions__isnull=False).only("round", "chart", "questions"))
    chart_count = len({item.chart_id for item in items})
    outdated_counts = []
    for phenotype in phenotypes:
        asked_count = len({item.chart_id for item in items if item.has_question(phenotype)})
        if asked_count < chart_count:
            outdated_counts.append((phenotype, chart_count - asked_count))
    return outdated_counts


@transaction.atomic
def add_follow_up_questions(*, actor: Actor, phenotype: Phenotype) -> int:
    """Ask about `phenotype` on each chart that was rated without its current meaning, and return the chart count.

    The question joins the chart's last follow-up item if that has no rating yet. Otherwise it gets a new item.
    """
    actor.require_role(Role.ADMIN)
    check_not_retired(phenotype)
    lock_study(actor.study)
    questions = RoundItem.build_questions([phenotype])
    extended_items = []
    new_items = []
    for first_item, *follow_ups in list_charts_missing_question(phenotype):
        last_follow_up = follow_ups[-1] if follow_ups else None
        if last_follow_up and last_follow_up.remaining == last_follow_up.needed:
            last_follow_up.questions = (last_follow_up.questions or {}) | questions
            extended_items.append(last_follow_up)
        else:
            new_items.append(_build_follow_up_item(first_item, questions))
    RoundItem.objects.bulk_update(extended_items, ["questions"], batch_size=UPDATE_BATCH_SIZE)
    RoundItem.objects.bulk_create(new_items)
    chart_count = len(extended_items) + len(new_items)
    if chart_count:
        recorder.record_event(actor, "phenotype.reopened", phenotype=phenotype.name, reopened=chart_count)
    return chart_count


def _build_follow_up_item(first_item: RoundItem, questions: dict[str, int]) -> RoundItem:
    return RoundItem(
        round_id=first_item.round_id,
        chart_id=first_item.chart_id,
        needed=first_item.needed,
        remaining=first_item.needed,
        questions=questions,
        position=first_item.position + first_item.round.size,  # after the round's other charts
        follow_up=True,
    )


def drop_outdated_questions(study: Study) -> None:
    """Set `remaining` to 0 on each item whose every question is retired, deleted or has changed its meaning."""
    phenotypes = list_phenotypes(study)
    unfinished_items = RoundItem.objects.filter(round__study=study, remaining__gt=0, questions__isnull=False)
    outdated_items = [item for item in unfinished_items if not any(map(item.has_question, phenotypes))]
    for item in outdated_items:
        item.remaining = 0
    RoundItem.objects.bulk_update(outdated_items, ["remaining"], batch_size=UPDATE_BATCH_SIZE)


def resume_questions(phenotype: Phenotype) -> None:
    """Reset `remaining` on the items that `drop_outdated_questions` ended while `phenotype` was retired."""
    ended_items = RoundItem.objects.filter(round__study=phenotype.study_id, remaining=0, questions__isnull=False)
    rating_count = Count("worksheets", filter=Q(worksheets__submitted_at__isnull=False))
    incomplete_items = ended_items.annotate(rating_count=rating_count).filter(rating_count__lt=F("needed"))
    resumed_items = [item for item in incomplete_items if item.has_question(phenotype)]
    for item in resumed_items:
        item.remaining = item.needed - item.rating_count
    RoundItem.objects.bulk_update(resumed_items, ["remaining"], batch_size=UPDATE_BATCH_SIZE)


def delete_follow_up_items(phenotype: Phenotype) -> None:
    """Delete the follow-up items whose only question is `phenotype`, which must have no ratings."""
    follow_ups = RoundItem.objects.filter(round__study=phenotype.study_id, follow_up=True)
    item_ids = [
        item_id
        for item_id, questions in follow_ups.values_list("pk", "questions")
        if set(questions or ()) == {str(phenotype.pk)}
    ]
    unrated_items = RoundItem.objects.filter(pk__in=ValueList(item_ids)).exclude(worksheets__submitted_at__isnull=False)
    delete_with_dependants(unrated_items)
