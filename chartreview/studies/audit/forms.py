"""The filters of the audit trail page."""

from datetime import date, datetime, time, timedelta

from django import forms
from django.db.models import QuerySet
from django.http import QueryDict
from django.utils import timezone

from chartreview.studies.models import AuditEvent, Study, User

ACTION_PATTERNS_BY_CATEGORY = {
    "Sign-ins and accounts": r"^(account|member|second_factor|token)\.",
    "Failed sign-ins": r"^account\.(sign_in_failed|locked_out)$",
    "Charts seen": r"^revealed\.|\.(read|listed)$",
    "Searches": r"\.searched$",
    "Exports": r"\.(exported|downloaded|backed_up)$",
}
CATEGORY_CHOICES = [("", "Everything"), *((category, category) for category in ACTION_PATTERNS_BY_CATEGORY)]
# Dates are clamped to this range, since a time zone conversion overflows near `date.min` and `date.max`.
MIN_DATE = date(2000, 1, 1)
MAX_DATE = date(9000, 1, 1)


class AuditFilterForm(forms.Form):
    who = forms.ModelChoiceField(User.objects.none(), required=False, empty_label="Anyone")
    what = forms.ChoiceField(choices=CATEGORY_CHOICES, required=False)
    first = forms.DateField(label="From", required=False, widget=forms.DateInput(attrs={"type": "date"}))
    last = forms.DateField(label="To", required=False, widget=forms.DateInput(attrs={"type": "date"}))

    def __init__(self, study: Study, data: QueryDict) -> None:
        super().__init__(data)
        users = User.objects.filter(memberships__study=study).order_by("username")
        self.fields["who"].queryset = users  # type: ignore[attr-defined]

    def filter_events(self, events: QuerySet[AuditEvent]) -> QuerySet[AuditEvent]:
        """Filter `events` by each valid field. An invalid field shows its error and filters nothing."""
        self.is_valid()
        if user := self.cleaned_data.get("who"):
            events = events.filter(user=user)
        if category := self.cleaned_data.get("what"):
            events = events.filter(action__regex=ACTION_PATTERNS_BY_CATEGORY[category])
        if first_day := self.cleaned_data.get("first"):
            events = events.filter(at__gte=_get_start_of_day(first_day))
        if last_day := self.cleaned_data.get("last"):
            events = events.filter(at__lt=_get_start_of_day(last_day) + timedelta(days=1))
        return events


def _get_start_of_day(day: date) -> datetime:
    clamped_day = min(max(day, MIN_DATE), MAX_DATE)
    return timezone.make_aware(datetime.combine(clamped_day, time.min))
