"""Storing, filtering and formatting audit events."""

import io
import json

import pytest
from django.core.management import call_command
from django.db import IntegrityError, connection

from chartreview.jobs.runner import attempt_job
from chartreview.studies.actions import get_or_create_study_operator
from chartreview.studies.audit.formatting import format_event
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import AuditedChart, AuditEvent
from phenotyping.erasure.actions import erase_study
from tests.support.accounts import create_member_with_password, sign_in_with_password
from tests.support.studies import create_member

REJECTED_STATEMENTS = [
    "DELETE FROM studies_auditevent",
    "DELETE FROM studies_auditedchart",
    "UPDATE studies_auditedchart SET chart_id = 0",
    "UPDATE studies_auditevent SET study_id = (SELECT max(id) FROM studies_study)",
    *(
        f'UPDATE studies_auditevent SET "{field.column}" = "{field.column}"'
        for field in AuditEvent._meta.concrete_fields
        if field.name != "study"
    ),
]
REJECTED_POSTGRESQL_STATEMENTS = ["TRUNCATE studies_auditedchart", "TRUNCATE studies_study CASCADE"]


@pytest.fixture
def list_events(operator, create_client):
    """A function that returns the events on an admin's audit page, for the given filters."""
    client = create_client(create_member(operator, "ada", "admin"))
    return lambda **filters: client.get(f"/studies/{operator.study.pk}/audit/", filters).context["events"]


def test_the_database_rejects_every_change_to_the_audit_trail(operator):
    record_event(operator, "notes.read", charts=[1])
    statements = list(REJECTED_STATEMENTS)
    if connection.vendor == "postgresql":
        statements += REJECTED_POSTGRESQL_STATEMENTS
    for statement in statements:
        with pytest.raises(IntegrityError, match="append-only"), connection.cursor() as cursor:
            cursor.execute(statement)


def test_the_audit_command_prints_the_events_of_an_erased_study(operator):
    record_event(operator, "notes.read", charts=[7])
    attempt_job(erase_study(actor=operator, name="Trial").pk)
    stdout = io.StringIO()
    call_command("audit", after=AuditEvent.objects.earliest("pk").pk, stdout=stdout)
    events = [json.loads(line) for line in stdout.getvalue().splitlines()]
    assert [(event["action"], event["charts"]) for event in events] == [
        ("notes.read", [7]),
        ("job.requested", []),
        ("study.erased", []),
    ]
    assert AuditedChart.objects.count() == 1


def test_an_admin_sees_the_failed_sign_ins_of_their_own_members_only(operator, list_events):
    create_member_with_password(operator, "ann", "rater")
    create_member_with_password(get_or_create_study_operator("Other"), "bob", "rater")
    for username in ("ann", "bob"):
        sign_in_with_password(username, "guess", "192.0.2.7")
    events = list_events(what="Failed sign-ins", last="9999-12-31")
    assert [(event.user.username, event.address) for event in events] == [("ann", "192.0.2.7")]


def test_the_first_date_filter_excludes_earlier_events(list_events):
    assert list_events()
    assert not list_events(first="2999-01-01")


@pytest.mark.parametrize(
    ("action", "detail", "expected_message"),
    [
        (
            "member.roles_set",
            {"person": "{ann}", "roles": ["rater", "admin"]},
            "Set the roles of {ann} to rater, admin",
        ),
        ("member.roles_set", {"person": "ann", "roles": []}, "Set the roles of ann to none"),
        ("account.recovered", {"person": "ann", "kept": True}, "Recovered the account of ann (kept: yes)"),
        ("round.closed", {}, "Round closed"),
        ("thing.not_known", {"how_many": 2}, "Thing not known (how many: 2)"),
    ],
)
def test_an_event_is_formatted_as_a_sentence_with_every_detail(action, detail, expected_message):
    assert format_event(AuditEvent(action=action, detail=detail)) == expected_message
