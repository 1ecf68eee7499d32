"""Decides who may see a chart's ratings, labels and model output, and records each time that they do.

A user is blinded to a chart while an open round could still assign it to them. Every page, endpoint and export that
shows such data starts from `get_unblinded_charts` or `build_unblinded_filter`, and calls `record_reveal`.

An exact or near duplicate of a chart discloses that chart's answer, so each rule covers duplicates too.
"""

from collections.abc import Iterable
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotations.rounds.models import RoundItem, RoundPurpose, Worksheet
from chartreview.lib.db.compiled_queries import compiled_query
from chartreview.notes.duplicates.queries import has_duplicate_among, select_chart_and_duplicates, select_duplicates
from chartreview.notes.models import Chart, Split
from chartreview.notes.queries import get_published_charts
from chartreview.studies.access import Actor
from chartreview.studies.audit import recorder
from chartreview.studies.models import AuditedChart, Role, Study, User

READER_ROLES = (Role.REVIEWER, Role.ADMIN)
"""The roles that may read charts together with their labels and model output."""
LEAD_ROLES = (Role.SENIOR, Role.ADMIN)
"""The roles that may see agreement, and which rater gave which rating."""

# A reveal is an audit event whose action is this prefix and a subject. These strings are stored and must not change.
REVEAL_ACTION_PREFIX = "revealed."
HIGHLIGHTS_SUBJECT = "highlights"
ANSWER_SUBJECTS = ("agreement", "disputes", "labels", "overruled", "ratings")
"""The subjects that disclose only people's answers. Any other subject counts as model output."""


def get_pending_items(user: User) -> QuerySet[RoundItem]:
    """Return the items that an open round could still assign to `user`. Others' claims can expire, so are ignored."""
    submitted_worksheets = Worksheet.objects.filter(item=OuterRef("pk"), rater=user, submitted_at__isnull=False)
    return RoundItem.objects.filter(
        ~Exists(submitted_worksheets), round__open=True, round__participants__user=user, remaining__gt=0
    )


def is_blinded(actor: Actor) -> bool:
    """Return whether `actor` is blinded to any chart of their study."""
    return actor.user is not None and bool(_fetch_first_pending_item_id(actor.user, actor.study))


@compiled_query
def _fetch_first_pending_item_id(user: User, study: Study) -> QuerySet[RoundItem, int]:
    return get_pending_items(user).filter(round__study=study).values_list("pk", flat=True)[:1]


def get_unblinded_charts(actor: Actor, *, many: bool = False) -> QuerySet[Chart]:
    """Return the charts to which `actor` is not blinded, whatever their roles.

    Pass `many` when reading many charts: one more query then skips the filter if `actor` is blinded to none.
    """
    charts = get_published_charts(actor.study)
    if actor.user is None or (many and not is_blinded(actor)):
        return charts
    return charts.filter(build_unblinded_filter(actor, "pk"))


def build_unblinded_filter(actor: Actor, chart_field: str = "chart") -> Q:
    """Match the rows whose `chart_field` names a chart to which `actor` is not blinded."""
    if actor.user is None:
        return Q()
    pending_items = get_pending_items(actor.user)
    is_pending = Exists(pending_items.filter(chart=OuterRef(chart_field)))
    has_pending_duplicate = has_duplicate_among(chart_field, pending_items.values("chart"))
    return Q(~is_pending, ~has_pending_duplicate)


def get_charts_with_named_ratings(actor: Actor) -> QuerySet[Chart]:
    """Return the charts whose ratings `actor` may see with the raters' names.

    A senior adjudicates anonymised ratings, so they see names only once a chart is fully rated and decided.
    """
    actor.require_role(*LEAD_ROLES)
    charts = get_unblinded_charts(actor)
    if actor.has_role(Role.ADMIN):
        return charts
    unfinished_items = RoundItem.objects.filter(chart=OuterRef("pk"), round__purpose=RoundPurpose.MAIN, remaining__gt=0)
    return charts.filter(~Exists(unfinished_items)).exclude(disputes__open=True)


def must_hide_model_output(user: User, chart: Chart) -> bool:
    """Return whether an assisted round must hide output, because `chart` or a duplicate awaits a blind rating."""
    pending_items = get_pending_items(user).filter(chart__in=select_chart_and_duplicates(chart.pk))
    return pending_items.filter(Q(round__assisted=False) | Q(chart__patient__split=Split.TEST)).exists()


def record_reveal(actor: Actor, subject: str, chart_ids: Iterable[int], **detail: object) -> None:
    """Record that `actor` saw `subject` for `chart_ids`, so that their later ratings of those count as assisted.

    Pass only the charts that had something to show.
    """
    distinct_chart_ids = set(chart_ids)
    if distinct_chart_ids:
        recorder.record_event(actor, REVEAL_ACTION_PREFIX + subject, charts=distinct_chart_ids, **detail)


def get_reveals(user: User, subject: str = "") -> QuerySet[AuditedChart]:
    """Return a row for each chart of each reveal to `user`, optionally only those of one `subject`."""
    return AuditedChart.objects.filter(event__user=user, event__action__startswith=REVEAL_ACTION_PREFIX + subject)


def get_model_output_reveals() -> QuerySet[AuditedChart]:
    """Return a row for each chart of each reveal of model output, to any user."""
    reveals = AuditedChart.objects.filter(event__action__startswith=REVEAL_ACTION_PREFIX)
    return reveals.exclude(event__action__in=[REVEAL_ACTION_PREFIX + subject for subject in ANSWER_SUBJECTS])


def build_audited_chart_filter(chart_id: int | OuterRef) -> Q:
    """Match the `AuditedChart` rows that name this chart or a duplicate of it."""
    nested_id = OuterRef(chart_id) if isinstance(chart_id, OuterRef) else chart_id
    return Q(chart_id__in=select_chart_and_duplicates(nested_id))


def build_revealed_chart_filter(reveals: QuerySet[AuditedChart], chart_field: str = "chart") -> Q:
    """Match the rows whose `chart_field` names a chart in `reveals`, or a duplicate of one."""
    is_revealed = Exists(reveals.filter(chart_id=OuterRef(chart_field)))
    has_revealed_duplicate = has_duplicate_among(chart_field, reveals.values("chart_id"))
    return Q(is_revealed) | Q(has_revealed_duplicate)


def select_seen_charts(user: User) -> list[QuerySet[Any, Any]]:
    """Return subqueries whose union is the charts that were revealed to `user`, and their duplicates."""
    revealed_chart_ids = get_reveals(user).values("chart_id")
    return [revealed_chart_ids, select_duplicates(revealed_chart_ids).values("chart")]
