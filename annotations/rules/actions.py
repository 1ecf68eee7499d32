"""Saves a rule together with its phenotypes, which `chartreview.records` cannot import."""

from collections.abc import Collection, Sequence

from django.db import transaction

from annotations.phenotypes.models import Phenotype
from chartreview.notes.search.measurements import request_value_indexing
from chartreview.records.actions import save_rule
from chartreview.records.criteria import RuleCondition, list_comparisons
from chartreview.records.models import Rule
from chartreview.studies.access import Actor


@transaction.atomic
def save_rule_with_phenotypes(
    *,
    actor: Actor,
    name: str,
    conditions: Sequence[RuleCondition],
    phenotypes: Collection[Phenotype],
    rule: Rule | None = None,
) -> Rule:
    """Create or update `rule`, and make it the baseline with which the models of `phenotypes` are compared."""
    rule = save_rule(actor=actor, name=name, conditions=conditions, rule=rule)
    rule.phenotypes.set(phenotypes)
    # A round is drawn while the study is locked, so the notes should have been read by then.
    request_value_indexing(actor, list_comparisons(rule.conditions))
    return rule
