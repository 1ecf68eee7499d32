"""Saving, renaming, refreshing and deleting cohorts."""

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from annotations.blinding import is_blinded
from chartreview.lib.db.bulk import delete_rows, insert_rows
from chartreview.lib.exceptions import ConflictError, UserError
from chartreview.studies.access import Actor
from chartreview.studies.actions import lock_study
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import Role
from phenotyping.cohorts.criteria import CohortCriteria
from phenotyping.cohorts.models import MAX_NAME_LENGTH, Cohort, CohortChart
from phenotyping.cohorts.provenance import serialize_states
from phenotyping.cohorts.selection import ChartSelection


def can_edit_cohort(actor: Actor, cohort: Cohort) -> bool:
    return actor.has_role(Role.ADMIN) or cohort.author == actor.user


def save_cohort(*, actor: Actor, name: str, criteria: CohortCriteria, cohort: Cohort | None = None) -> Cohort:
    """Create a cohort, or change `cohort`. An existing cohort is refreshed only if `criteria` differ from its own."""
    if cohort and criteria.is_equivalent(CohortCriteria.from_json(cohort.criteria)):
        _rename_cohort(actor, cohort, name)
        return cohort
    cohort = cohort or Cohort(study=actor.study, author=actor.user)
    _fill_cohort(actor, cohort, name, criteria)
    return cohort


def refresh_cohort(*, actor: Actor, cohort: Cohort) -> None:
    """Replace the charts of `cohort` with those that meet its criteria now."""
    _fill_cohort(actor, cohort, cohort.name, CohortCriteria.from_json(cohort.criteria))


@transaction.atomic
def delete_cohort(*, actor: Actor, cohort: Cohort) -> None:
    """Delete `cohort`. Its reviews remain, because they belong to the charts."""
    _require_editor(actor, cohort)
    record_event(actor, "cohort.deleted", cohort=cohort.pk)
    cohort.delete()


@transaction.atomic
def _rename_cohort(actor: Actor, cohort: Cohort, name: str) -> None:
    _require_editor(actor, cohort)
    lock_study(actor.study)
    name = _validate_name(cohort, name)
    if name != cohort.name:
        cohort.name = name
        cohort.save(update_fields=["name"])
        record_event(actor, "cohort.renamed", cohort=cohort.pk)


def _fill_cohort(actor: Actor, cohort: Cohort, name: str, criteria: CohortCriteria) -> None:
    """Save `cohort` with the charts that meet `criteria` now."""
    _require_editor(actor, cohort)
    is_partial = is_blinded(actor)
    if cohort.pk and is_partial and not cohort.partial:
        raise ConflictError("This would drop the charts that you are blind to. Finish or leave your round first.")
    selection = ChartSelection(actor, criteria)
    chart_ids = list(selection.get_chart_ids())  # A search may be slow, so it runs before the lock is taken.
    with transaction.atomic():
        lock_study(actor.study)
        cohort.name = _validate_name(cohort, name)
        cohort.criteria = criteria.to_json()
        cohort.filled_at = timezone.now()
        cohort.partial = is_partial
        cohort.phenotype_states = serialize_states(selection.phenotype_states)
        cohort.search_outdated = False
        cohort.save()
        delete_rows(cohort.cohort_charts.all())
        rows = ((cohort.pk, rank, chart_id) for rank, chart_id in enumerate(chart_ids))
        insert_rows(CohortChart, ["cohort_id", "rank", "chart_id"], rows)
        # The event omits the name and size, which could identify a patient or unblind a reader of the audit trail.
        record_event(actor, "cohort.saved", cohort=cohort.pk)


def _validate_name(cohort: Cohort, name: str) -> str:
    """Return `name` without surrounding spaces if `cohort` can take it. Call it under the study's lock."""
    cohorts = cohort.study.cohorts
    if cohort.pk and not cohorts.filter(pk=cohort.pk).exists():
        raise ConflictError("Not saved: this cohort has been deleted.")
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise UserError(f"A cohort's name needs 1 to {MAX_NAME_LENGTH} characters.")
    if cohorts.filter(name__iexact=name).exclude(pk=cohort.pk).exists():
        raise UserError("Another cohort has this name.")
    return name


def _require_editor(actor: Actor, cohort: Cohort) -> None:
    if not can_edit_cohort(actor, cohort):
        raise PermissionDenied("Only its author or an admin changes a cohort.")
