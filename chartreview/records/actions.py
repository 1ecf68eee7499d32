"""Saving a rule."""

from collections.abc import Sequence

from django.db import transaction

from chartreview.lib.exceptions import UserError
from chartreview.records.criteria import MAX_CONDITIONS, RuleCondition
from chartreview.records.models import Rule
from chartreview.studies.access import Actor
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import Role


@transaction.atomic
def save_rule(*, actor: Actor, name: str, conditions: Sequence[RuleCondition], rule: Rule | None = None) -> Rule:
    """Update `rule`, or create one if it is None. Rounds and models are unaffected, since they copy the conditions."""
    actor.require_role(Role.ADMIN)
    if not 0 < len(conditions) <= MAX_CONDITIONS:
        raise UserError(f"A rule needs 1 to {MAX_CONDITIONS} conditions.")
    rule = rule or Rule(study=actor.study)
    rule.name = name
    rule.conditions = [condition.to_json() for condition in conditions]
    rule.save()
    record_event(actor, "rule.saved", rule=name)
    return rule
