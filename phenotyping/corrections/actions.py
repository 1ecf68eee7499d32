"""Creating and undoing corrections."""

from collections.abc import Collection

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q

from annotations.blinding import READER_ROLES, get_unblinded_charts, record_reveal
from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.queries import check_not_retired, reload_phenotype
from chartreview.lib.exceptions import ConflictError, UserError
from chartreview.notes.duplicates.queries import has_test_duplicate
from chartreview.notes.models import Chart, Note, Patient, Split
from chartreview.studies.access import Actor
from chartreview.studies.actions import lock_study
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import Role
from phenotyping.corrections.models import Correction, CorrectionRevocation
from phenotyping.corrections.queries import get_active_corrections

MAX_SPAN_LENGTH = 300
MAX_CORRECTIONS_PER_PHENOTYPE = 10_000


def get_correction_restriction(chart: Chart) -> str:
    """Return the reason why `chart` cannot be corrected, or "" if it can."""
    if chart.patient.split == Split.TEST:
        return "This is a test chart, so it takes no corrections. A model must not learn from the charts that judge it."
    return ""


def can_undo_correction(actor: Actor, correction: Correction) -> bool:
    return actor.has_role(Role.ADMIN) or (actor.user is not None and correction.author_id == actor.user.pk)


@transaction.atomic
def create_correction(
    *,
    actor: Actor,
    phenotype: Phenotype,
    note: Note,
    start: int,
    end: int,
    is_evidence: bool,
    seen_correction_ids: Collection[int] | None = None,
) -> Correction:
    """Create a correction of `note.text[start:end]`, which replaces the active ones of `phenotype` that it overlaps.

    If the actor already has an identical active correction, return that one. Raise `ConflictError` if this would
    replace a differing correction that is not in `seen_correction_ids`. None disables that check.
    """
    actor.require_role(*READER_ROLES)
    if actor.user is None:
        raise PermissionDenied("Only a person can correct a model.")
    lock_study(actor.study)
    reload_phenotype(phenotype)
    check_not_retired(phenotype)
    _validate_note(actor, note)
    _validate_span(note, start, end)
    # The outcome tells the actor about the chart's other corrections.
    record_reveal(actor, "corrections", [note.chart_id])

    active_corrections = get_active_corrections(actor.study).filter(phenotype=phenotype)
    overlapping = active_corrections.filter(note=note, start__lt=end, end__gt=start)
    is_identical = Q(start=start, end=end, is_evidence=is_evidence)
    if existing := overlapping.filter(is_identical, author=actor.user).first():
        return existing
    differing_ids = set(overlapping.exclude(is_identical).values_list("pk", flat=True))
    if seen_correction_ids is not None and not differing_ids.issubset(seen_correction_ids):
        raise ConflictError("Not saved: these words have a correction that you have not seen. Read it and try again.")
    replaced_corrections = list(overlapping)
    if active_corrections.count() - len(replaced_corrections) >= MAX_CORRECTIONS_PER_PHENOTYPE:
        raise UserError(f"A phenotype can have {MAX_CORRECTIONS_PER_PHENOTYPE:,} corrections. Undo some first.")

    correction = phenotype.corrections.create(
        definition=phenotype.current_definition,
        chart_id=note.chart_id,
        note=note,
        start=start,
        end=end,
        is_evidence=is_evidence,
        author=actor.user,
    )
    CorrectionRevocation.objects.bulk_create(
        CorrectionRevocation(correction=replaced, author=actor.user, replaced=True, replaced_by=correction)
        for replaced in replaced_corrections
    )
    # Without this, a later import could move the patient to the test set.
    Patient.objects.filter(charts=note.chart_id).update(split_is_final=True)
    _record_correction_event(actor, "correction.made", correction, replaced=len(replaced_corrections))
    return correction


@transaction.atomic
def undo_correction(*, actor: Actor, correction: Correction) -> list[Correction]:
    """Revoke `correction`, and restore and return the corrections that it replaced. A repeated call changes nothing."""
    actor.require_role(*READER_ROLES)
    if not can_undo_correction(actor, correction):
        raise PermissionDenied("Only its author or an admin can undo a correction.")
    lock_study(actor.study)
    revocation, is_new = CorrectionRevocation.objects.get_or_create(
        correction=correction, defaults={"author": actor.user}
    )
    if revocation.replaced:
        raise ConflictError("Nothing was undone: a later correction has replaced this one.")
    correction.revocation = revocation
    if not is_new:
        return []
    restored_corrections = _restore_replaced_corrections(correction)
    restored_ids = [restored.pk for restored in restored_corrections]
    _record_correction_event(actor, "correction.undone", correction, restored=restored_ids)
    return restored_corrections


def _restore_replaced_corrections(undone: Correction) -> list[Correction]:
    """Restore and return the corrections that `undone` replaced.

    One that overlaps another active correction stays replaced, now by that one, so that undoing that one restores it.
    """
    active_corrections = undone.note.corrections.filter(
        phenotype=undone.phenotype_id, definition__meaning=undone.definition.meaning, revocation=None
    )
    restored_corrections = []
    for revocation in undone.replacements.select_related("correction").order_by("-pk"):
        replaced = revocation.correction
        if overlapping := active_corrections.filter(start__lt=replaced.end, end__gt=replaced.start).first():
            revocation.replaced_by = overlapping
            revocation.author = overlapping.author
            revocation.save()
        else:
            revocation.delete()
            restored_corrections.append(replaced)
    return restored_corrections


def _validate_note(actor: Actor, note: Note) -> None:
    chart = get_unblinded_charts(actor).select_related("patient").filter(pk=note.chart_id).first()
    if chart is None:
        raise ConflictError("Not saved: you may still be asked to rate this chart blind.")
    if restriction := get_correction_restriction(chart):
        raise UserError(restriction)
    if Note.objects.filter(has_test_duplicate(actor.study), pk=note.pk).exists():
        raise UserError("Not saved: a test chart has a copy of this note, so no model may learn from it.")


def _validate_span(note: Note, start: int, end: int) -> None:
    is_in_note = 0 <= start < end <= len(note.text)
    if not is_in_note or not any(map(str.isalnum, note.text[start:end])):
        raise UserError("Choose some words of the note.")
    if end - start > MAX_SPAN_LENGTH:
        raise UserError(f"Choose the few words that matter, {MAX_SPAN_LENGTH} characters at most.")


def _record_correction_event(actor: Actor, action: str, correction: Correction, **detail: object) -> None:
    phenotype_name = correction.phenotype.name
    record_event(
        actor, action, charts=[correction.chart_id], phenotype=phenotype_name, correction=correction.pk, **detail
    )
