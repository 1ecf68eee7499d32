"""Describes what undoing an import would change, for the admin to confirm."""

from dataclasses import replace

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotations.importing.created_phenotypes import get_created_phenotypes
from annotations.importing.models import RepeatedAnswer
from annotations.importing.repeats import filter_repeats_of
from annotations.importing.undo import build_derived_label_filter
from annotations.rating.models import Rating
from chartreview.lib.exceptions import UserError
from chartreview.lib.formatting import format_count
from chartreview.notes.models import Import, ImportContent, Note
from chartreview.notes.splits import filter_overridden_patients, get_active_assignments
from chartreview.records.importing.undo import count_removable_records, count_shared_encounters
from phenotyping.classifiers.models import TrainedModel
from phenotyping.concepts.models import VocabularyImport
from phenotyping.erasure.removal import RemovalSet

REPEATS_KEPT_MESSAGE = "What a later file repeated stays until that import is undone too."


def is_repeated_later(source: Import) -> bool:
    """Return whether a later import holds any of the answers or facts that `source` stored."""
    return filter_repeats_of(source).exists() or source.facts.filter(repeats__isnull=False).exists()


def check_can_undo(source: Import) -> None:
    """Raise `UserError` if `source` is cTAKES output that a later import has copied into its own vocabulary."""
    if later_import := VocabularyImport.objects.filter(base__import_link__source=source).first():
        raise UserError(f"Import {later_import.pk} includes this cTAKES output. Undo that import first.")


def get_vocabulary_models(source: Import) -> QuerySet[TrainedModel]:
    """Return the models that read notes with the vocabulary that `source` stored."""
    return TrainedModel.objects.filter(vocabulary__import_link__source=source)


def count_removals(source: Import) -> dict[str, int]:
    """Count, by noun, what undoing `source` would delete."""
    if source.content == ImportContent.NOTES:
        return RemovalSet.for_import(source).counts
    if source.content == ImportContent.LABELS:
        return _exclude_repeated_answers(source, RemovalSet.for_import(source)).counts
    if source.content == ImportContent.VOCABULARY:
        counts = {"vocabulary": 1}
        if model_count := get_vocabulary_models(source).count():
            counts["model"] = model_count
        return counts
    return count_removable_records(source)


def describe_other_effects(source: Import) -> list[str]:
    """Return sentences on what undoing `source` would do besides deleting the rows of `count_removals`."""
    effects = []
    if source.content == ImportContent.NOTES:
        effects += _describe_splits(source)
        if source.study.imports.filter(content=ImportContent.NOTES, pk__gt=source.pk).exists():
            effects.append("A note goes even if a later file repeated it. Import that file again to bring it back.")
    if names := ", ".join(get_created_phenotypes(source).values_list("name", flat=True)):
        effects.append(f"These phenotypes were created by importing, and go too unless used or edited since: {names}.")
    if source.content == ImportContent.LABELS:
        effects.append("The answers that it replaced are in force again.")
    if is_repeated_later(source):
        effects.append(REPEATS_KEPT_MESSAGE)
    if shared_count := count_shared_encounters(source):
        effects.append(f"Kept, with the details that other rosters give: {format_count(shared_count, 'encounter')}.")
    if source.content == ImportContent.VOCABULARY:
        effects.append("The study then uses the latest vocabulary that is left, or else the open vocabularies.")
    return effects


def _describe_splits(source: Import) -> list[str]:
    """Return sentences on the patients who outlast the undo and whose split only `source` had set."""
    other_notes = Note.objects.filter(chart__patient=OuterRef("pk")).exclude(source=source)
    is_rostered = Exists(source.study.encounters.filter(patient=OuterRef("pk")))
    other_assignments = get_active_assignments().exclude(source=source)
    patients = filter_overridden_patients(source.study, other_assignments).filter(
        Exists(other_notes) | is_rostered, pk__in=source.split_assignments.values("chart__patient")
    )
    effects = []
    if restored_count := patients.filter(split_is_final=False).count():
        effects.append(f"It restores the earlier split of {format_count(restored_count, 'patient')}.")
    if final_count := patients.filter(split_is_final=True).count():
        effects.append(describe_final_splits(final_count))
    return effects


def describe_final_splits(patient_count: int) -> str:
    return (
        f"The file’s split stays for {format_count(patient_count, 'patient')}, "
        "whose charts have since been drawn for a round, trained on or tested."
    )


def _exclude_repeated_answers(source: Import, removal: RemovalSet) -> RemovalSet:
    """Return `removal` without the answers that a later import repeated, which the undo transfers to that import."""
    if not filter_repeats_of(source).exists():
        return removal
    unrepeated_ratings = Rating.objects.filter(submission=OuterRef("pk"), repeats=None)
    submissions = removal.submissions.filter(Exists(unrepeated_ratings))
    is_repeated = Exists(RepeatedAnswer.objects.filter(label=OuterRef("pk")))
    labels = removal.labels.filter(Q(~is_repeated, imported=source) | build_derived_label_filter(submissions))
    return replace(removal, labels=labels, submissions=submissions)
