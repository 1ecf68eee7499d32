"""The `audit` command."""

import json
from typing import Any

from django.core.management.base import CommandParser
from django.core.serializers.json import DjangoJSONEncoder

from chartreview.lib.commands import ChartReviewCommand
from chartreview.studies.access import get_study_operator
from chartreview.studies.audit.queries import iterate_event_records
from chartreview.studies.models import AuditEvent


class Command(ChartReviewCommand):
    help = "Print the audit trail as JSON lines, oldest first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--study", help="only this study's events")
        parser.add_argument("--after", type=int, default=0, metavar="ID", help="only events after this one")

    def handle(self, study: str | None, after: int, **_: Any) -> None:
        events = get_study_operator(study).study.events.all() if study else AuditEvent.objects.all()
        for record in iterate_event_records(events, after_id=after):
            self.stdout.write(json.dumps(record, cls=DjangoJSONEncoder))
