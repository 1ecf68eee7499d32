"""The unclaimed round items that a model selected, and the candidate charts that may replace them."""

from collections.abc import Sequence

from django.db.models import Q, QuerySet

from annotations.blinding import REVEAL_ACTION_PREFIX, build_revealed_chart_filter
from annotations.rounds.actions import NewRoundItem, add_round_items
from annotations.rounds.models import Round, RoundItem, RoundPurpose
from annotations.rounds.queries import get_eligible_charts
from chartreview.notes.models import Chart, Split
from chartreview.notes.queries import get_published_charts
from chartreview.studies.models import AuditedChart


def get_replaceable_items(round: Round) -> QuerySet[RoundItem]:
    """Return the picked items that no rater has opened. A closed round has none.

    An item's `questions` is null until its first rating, and it has a worksheet once a rater has claimed it.
    """
    return round.items.filter(round__open=True, picked=True, questions__isnull=True, worksheets=None)


def get_candidate_charts(round: Round) -> QuerySet[Chart]:
    """Return the unassigned training charts, except those that have been revealed to a rater of `round`."""
    is_eligible = Q(pk__in=get_eligible_charts(round.study, RoundPurpose.MAIN))
    is_replaceable = Q(pk__in=get_replaceable_items(round).values("chart"))
    reveals = AuditedChart.objects.filter(
        event__user__participations__round=round, event__action__startswith=REVEAL_ACTION_PREFIX
    )
    return get_published_charts(round.study).filter(
        is_eligible | is_replaceable, ~build_revealed_chart_filter(reveals, "pk"), patient__split=Split.TRAIN
    )


def replace_picked_items(round: Round, ranked_chart_ids: Sequence[int]) -> int:
    """Assign `ranked_chart_ids` to the replaceable items in order, and return the number of those items.

    If too few of the charts are still candidates, the items' current charts fill the remainder.
    Call it under the study's lock.
    """
    items = list(get_replaceable_items(round).order_by("position"))
    candidate_ids = set(get_candidate_charts(round).values_list("pk", flat=True))
    new_chart_ids = [chart_id for chart_id in ranked_chart_ids if chart_id in candidate_ids]
    chart_ids = dict.fromkeys([*new_chart_ids, *(item.chart_id for item in items)])
    new_items = [
        NewRoundItem(chart_id, item.needed, item.position, picked=True)
        for item, chart_id in zip(items, chart_ids, strict=False)
    ]
    get_replaceable_items(round).delete()
    add_round_items(round, new_items)
    return len(items)
