"""Which corrections are active, which training may use, and which a user may see."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter

from django.db.models import F, QuerySet

from annotations.blinding import READER_ROLES, build_unblinded_filter, record_reveal
from annotations.phenotypes.models import Phenotype
from chartreview.notes.duplicates.queries import has_test_duplicate
from chartreview.notes.models import Split
from chartreview.records.scope import WHOLE_CHART_SCOPE, NoteScope
from chartreview.studies.access import Actor
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import Study
from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.queries import get_active_models
from phenotyping.corrections.models import Correction


def get_active_corrections(study: Study) -> QuerySet[Correction]:
    """Return the corrections that are not revoked and were made under their phenotype's current meaning."""
    return Correction.objects.filter(
        phenotype__study=study, revocation=None, definition__meaning=F("phenotype__definition__meaning")
    )


def get_trainable_corrections(study: Study) -> QuerySet[Correction]:
    """Return the active corrections of training charts, except those whose note now has a duplicate in a test chart."""
    is_duplicated_in_test_set = has_test_duplicate(study, "note", "note__digest")
    return get_active_corrections(study).filter(~is_duplicated_in_test_set, chart__patient__split=Split.TRAIN)


def list_training_corrections(phenotype: Phenotype, scope: NoteScope) -> list[Correction]:
    """Return the corrections for training a model of `phenotype` on the notes in `scope`.

    They are ordered by external id, so that the model does not depend on the database's primary keys.
    """
    corrections = (
        get_trainable_corrections(phenotype.study)
        .filter(phenotype=phenotype)
        .select_related("chart__patient")
        .annotate(note_external_id=F("note__external_id"))
    )
    return filter_in_scope(scope, phenotype.study, sorted(corrections, key=attrgetter("note_external_id", "start")))


def filter_in_scope(scope: NoteScope, study: Study, corrections: Iterable[Correction]) -> list[Correction]:
    corrections = list(corrections)
    excluded_note_ids = scope.find_excluded_notes(study, {correction.chart_id for correction in corrections})
    return [correction for correction in corrections if correction.note_id not in excluded_note_ids]


def find_pending_correction_ids(
    model: TrainedModel | None, study: Study, trainable_corrections: Iterable[Correction]
) -> set[int]:
    """Return the ids of the corrections that retraining `model` would add or remove."""
    scope = model.scope if model else WHOLE_CHART_SCOPE
    current_ids = {correction.pk for correction in filter_in_scope(scope, study, trainable_corrections)}
    learned_ids = set(model.correction_ids if model else ())
    return current_ids ^ learned_ids


def count_pending_corrections(study: Study) -> dict[int, int]:
    """Return how many corrections a retraining would add or remove, by phenotype id. Counts of 0 are omitted."""
    corrections_by_phenotype = defaultdict[int, list[Correction]](list)
    for correction in get_trainable_corrections(study):
        corrections_by_phenotype[correction.phenotype_id].append(correction)
    model_by_phenotype = {model.phenotype_id: model for model in get_active_models(study)}
    counts = {}
    for phenotype_id in {*corrections_by_phenotype, *model_by_phenotype}:
        model = model_by_phenotype.get(phenotype_id)
        if pending_ids := find_pending_correction_ids(model, study, corrections_by_phenotype[phenotype_id]):
            counts[phenotype_id] = len(pending_ids)
    return counts


def describe_statuses(study: Study, corrections: Sequence[Correction]) -> list[str]:
    """Return, for each correction, whether its phenotype's active model has learned it, or why training excludes it."""
    trainable = get_trainable_corrections(study).filter(pk__in=[correction.pk for correction in corrections])
    trainable_ids = set(trainable.values_list("pk", flat=True))
    model_by_correction = {pk: model for model in get_active_models(study) for pk in model.correction_ids}
    statuses = []
    for correction in corrections:
        model = model_by_correction.get(correction.pk)
        if correction.pk in trainable_ids:
            statuses.append(f"Learned by v{model.version}" if model else "Not learned yet")
        else:
            suffix = f"; v{model.version} still has it" if model else ""
            statuses.append(_describe_exclusion(correction) + suffix)
    return statuses


def get_visible_corrections(actor: Actor) -> QuerySet[Correction]:
    """Return the corrections that `actor` may see, revoked or not. Pass those shown to `record_corrections_shown`."""
    actor.require_role(*READER_ROLES)
    corrections = Correction.objects.filter(build_unblinded_filter(actor), phenotype__study=actor.study)
    return corrections.select_related(
        "phenotype__definition", "definition", "chart", "note", "author", "revocation__author"
    )


def record_corrections_shown(actor: Actor, corrections: Iterable[Correction]) -> None:
    """Audit the display of `corrections`, which quote notes and reveal model output and a reviewer's judgement."""
    if chart_ids := {correction.chart_id for correction in corrections}:
        record_event(actor, "notes.read", charts=chart_ids)
        record_reveal(actor, "corrections", chart_ids)


def _describe_exclusion(correction: Correction) -> str:
    if revocation := getattr(correction, "revocation", None):
        verb = "Replaced" if revocation.replaced else "Undone"
        return f"{verb} by {revocation.author or 'the operator'}"
    if correction.definition.meaning != correction.phenotype.current_definition.meaning:
        return "Made under an earlier definition"
    return "A test chart has a copy of its note"
