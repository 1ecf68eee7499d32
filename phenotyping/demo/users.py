"""The accounts that a visitor can choose on the demo's sign-in page."""

from typing import NamedTuple

from chartreview.studies.models import Role


class DemoUser(NamedTuple):
    username: str
    roles: tuple[Role, ...]
    description: str


DEMO_USERS = (
    DemoUser("demo-reviewer", (Role.REVIEWER,), "Read charts with the decisive phrases highlighted."),
    DemoUser("demo-rater", (Role.RATER,), "Label charts, blind to other raters and to the models."),
    DemoUser("demo-senior", (Role.SENIOR,), "Settle the charts on which raters disagree."),
    DemoUser("demo-admin", (Role.ADMIN, Role.REVIEWER), "Import notes, manage people and retrain the models."),
)
