"""The users and charts that a round can have, and other lookups about rounds."""

from itertools import count

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotations.labels.models import Label, LabelSource
from annotations.rounds.models import Round, RoundItem, RoundPurpose
from chartreview.lib.exceptions import UserError
from chartreview.notes.models import Chart, Split
from chartreview.notes.queries import get_published_charts
from chartreview.studies.models import Role, Study, User


def get_users_with_role(study: Study, role: Role) -> QuerySet[User]:
    """Return the active users who have `role` in `study`, ordered by username."""
    users = User.objects.filter(is_active=True, memberships__study=study, **{f"memberships__{role}": True})
    return users.order_by("username")


def get_member_by_username(study: Study, username: str) -> User:
    """Return the member of `study` with this `username` in any letter case, or raise `UserError`."""
    user = User.objects.filter(memberships__study=study, username__iexact=username).first()
    if user is None:
        raise UserError(f"{username} is not in this study.")
    return user


def suggest_round_name(study: Study, prefix: str, first_number: int) -> str:
    """Return `prefix` with the lowest number from `first_number` that gives an unused name."""
    used_names = set(study.rounds.values_list("name", flat=True))
    names = (f"{prefix} {number}" for number in count(first_number))
    return next(name for name in names if name not in used_names)


def get_reserved_items() -> QuerySet[RoundItem]:
    """Return the main-round items whose charts no other main round may sample: the round is open, or rating began."""
    return RoundItem.objects.filter(Q(round__open=True) | Q(questions__isnull=False), round__purpose=RoundPurpose.MAIN)


def get_eligible_charts(study: Study, purpose: str, *, include_labelled: bool = False) -> QuerySet[Chart]:
    """Return the charts from which a new round with this `purpose` may sample."""
    charts = get_published_charts(study)
    if purpose != RoundPurpose.MAIN:
        # Raters discuss pilot and qualifying charts afterwards, which would unblind a test chart.
        return charts.filter(patient__split=Split.TRAIN)
    charts = charts.filter(~Exists(get_reserved_items().filter(chart=OuterRef("pk"))))
    if include_labelled:
        return charts
    labels = Label.objects.filter(chart=OuterRef("pk"), phenotype__retired=False, current=True)
    return charts.filter(~Exists(labels.exclude(source=LabelSource.REVIEW)))


def is_round_used(round: Round) -> bool:
    """Return whether a submitted rating or a label refers to `round`. Drafts do not count."""
    return round.submissions.exists() or Label.objects.filter(round=round).exists()
