"""Split assignments: splits that override a patient's default one, and that an undo can withdraw."""

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet

from chartreview.notes.models import Patient, Split, SplitAssignment
from chartreview.studies.models import Study


def get_active_assignments() -> QuerySet[SplitAssignment]:
    """Return every assignment except those of unfinished imports."""
    return SplitAssignment.objects.filter(Q(source=None) | Q(source__finished=True))


def count_split_conflicts(patients: QuerySet[Patient]) -> int:
    """Count the `patients` who are assigned both splits, or a split other than their final one."""
    assignments = get_active_assignments().filter(chart__patient__in=patients.values("pk"))
    contradicts_final = Q(chart__patient__split_is_final=True) & ~Q(split=F("chart__patient__split"))
    counts_by_patient = assignments.values("chart__patient").annotate(
        split_count=Count("split", distinct=True), contradiction_count=Count("pk", filter=contradicts_final)
    )
    return counts_by_patient.filter(Q(split_count__gt=1) | Q(contradiction_count__gt=0)).count()


def apply_split_assignments(patients: QuerySet[Patient]) -> None:
    """Give each of `patients` their assigned split, unless their split is final."""
    for split in Split:
        is_assigned = Exists(get_active_assignments().filter(chart__patient=OuterRef("pk"), split=split))
        changed_patients = patients.filter(is_assigned, split_is_final=False).exclude(split=split)
        changed_patients.filter(default_split="").update(default_split=F("split"))
        changed_patients.update(split=split)


def filter_overridden_patients(study: Study, assignments: QuerySet[SplitAssignment]) -> QuerySet[Patient]:
    """Return the patients whose split was overridden and is supported by none of `assignments`."""
    is_assigned = Exists(assignments.filter(chart__patient=OuterRef("pk")))
    return study.patients.filter(~is_assigned).exclude(default_split="")


def restore_default_splits(study: Study) -> tuple[int, int]:
    """Reset the split of each patient who has no assignment left.

    Return how many were reset, and how many keep their split because it is final.
    """
    overridden = filter_overridden_patients(study, get_active_assignments())
    restored_count = overridden.filter(split_is_final=False).update(split=F("default_split"), default_split="")
    return restored_count, overridden.update(default_split="")
