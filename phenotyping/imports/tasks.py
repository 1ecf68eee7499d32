"""The handler of the undo job. It works from the rows that remain, so a retry resumes where it stopped."""

from collections import Counter
from functools import partial
from itertools import batched

from django.db.models import Exists, OuterRef, Q

from annotations.importing.created_phenotypes import delete_created_phenotypes
from annotations.importing.repeats import find_charts_with_repeats, transfer_repeated_answers
from annotations.labels.models import Label
from annotations.rounds.models import RoundItem
from chartreview.jobs.progress import ProgressStage
from chartreview.jobs.runner import JobRun
from chartreview.lib.batching import batch_by_weight
from chartreview.lib.db.bulk import delete_rows, delete_with_dependants
from chartreview.lib.db.expressions import ValueList
from chartreview.lib.formatting import format_count
from chartreview.notes.duplicates.indexing import update_duplicates
from chartreview.notes.models import Import, ImportContent
from chartreview.notes.patients import unlink_charts_from_roster
from chartreview.notes.splits import restore_default_splits
from chartreview.records.criteria import find_decidable_charts
from chartreview.records.importing.undo import remove_facts, remove_repeated_facts, remove_roster_entries
from chartreview.records.models import Encounter
from chartreview.records.signals import records_changed
from chartreview.studies.models import Study
from phenotyping.classifiers.models import TrainedModel, Vectors
from phenotyping.cohorts.actions.reviews import restore_review_labels
from phenotyping.corrections.models import Correction
from phenotyping.engine.api import list_kinds
from phenotyping.erasure import steps
from phenotyping.erasure.checkpoints import add_remarks, add_removed_counts, open_step_transaction
from phenotyping.erasure.completion import finish_removal, resume_after_removal
from phenotyping.erasure.removal import RemovalSet
from phenotyping.erasure.search_index import COMPACTION_STAGE_NAME, SearchIndexCompactor
from phenotyping.imports.undo_summary import (
    REPEATS_KEPT_MESSAGE,
    check_can_undo,
    describe_final_splits,
    get_vocabulary_models,
    is_repeated_later,
)

ANSWERS_PER_STEP = 5000
RECORDS_PER_STEP = 5000


@resume_after_removal
def run_import_undo(run: JobRun) -> None:
    source = run.job.study.imports.defer("skipped").get(pk=run.job.arguments["import"])
    check_can_undo(source)
    if is_repeated_later(source):
        with open_step_transaction(run):
            add_remarks(run, [REPEATS_KEPT_MESSAGE])
    match source.content:
        case ImportContent.NOTES:
            _undo_notes(run, source)
        case ImportContent.LABELS:
            _undo_answers(run, source)
        case ImportContent.VOCABULARY:
            _undo_vocabulary(run, source)
        case _:
            _undo_records(run, source)
    remarks = run.job.arguments.get("remarks", [])
    if not remarks and not run.job.arguments.get("removed"):
        remarks = ["It had added nothing that was still in the study."]
    finish_removal(run, source, "import.undone", remarks=remarks, content=source.content)


def _undo_notes(run: JobRun, source: Import) -> None:
    removal = RemovalSet.for_import(source)
    compactor = SearchIndexCompactor()
    _remove_dependent_models(run, removal)
    steps.remove_notes(ProgressStage(run, "Removing notes", 0.1, 0.9), removal, compactor)
    update_duplicates(run)
    compactor.compact_index(partial(run.report_progress, COMPACTION_STAGE_NAME, 0.9))
    with open_step_transaction(run):
        delete_rows(source.split_assignments.all())
        add_remarks(run, _restore_patients(run.job.study))
        restore_review_labels(source.study)


def _undo_answers(run: JobRun, source: Import) -> None:
    # Repeated answers are transferred first, since a model that was trained only on those can stay.
    for chart_ids in batched(find_charts_with_repeats(source), steps.ROWS_PER_STEP):
        run.report_progress("Keeping the answers that later files repeated", 0)
        with open_step_transaction(run):
            transfer_repeated_answers(source, chart_ids)
    _remove_dependent_models(run, RemovalSet.for_import(source))
    _remove_answers(ProgressStage(run, "Removing answers", 0.1), source)
    with open_step_transaction(run):
        restore_review_labels(source.study)
        add_remarks(run, delete_created_phenotypes(actor=run.job.actor, source=source))
        source.phenotype_links.all().delete()


def _undo_vocabulary(run: JobRun, source: Import) -> None:
    stage = ProgressStage(run, "Removing the models that use it", end=0.8)
    steps.remove_models(stage, get_vocabulary_models(source), Vectors.objects.none())
    with open_step_transaction(run):
        vocabularies = source.study.vocabularies.filter(import_link__source=source)
        add_removed_counts(run, {"vocabulary": vocabularies.count()})
        delete_with_dependants(vocabularies)


def _undo_records(run: JobRun, source: Import) -> None:
    removers = (
        (remove_roster_entries, source.roster_entries),
        (remove_facts, source.facts),
        (remove_repeated_facts, source.repeated_facts),
    )
    batches = [
        (remove_rows, row_ids)
        for remove_rows, rows in removers
        for row_ids in batched(rows.order_by("pk").values_list("pk", flat=True), RECORDS_PER_STEP)
    ]
    for index, (remove_rows, row_ids) in enumerate(batches):
        run.report_progress("Removing structured data", 0.9 * index / len(batches))
        with open_step_transaction(run):
            add_removed_counts(run, remove_rows(source, row_ids))
            # Sent in the first step, so that a cancelled undo is scored too. The scoring waits for this job to end.
            if index == 0:
                records_changed.send(Encounter, actor=run.job.actor)
    if source.content == ImportContent.ENCOUNTERS:
        with open_step_transaction(run):
            add_remarks(run, _restore_patients(run.job.study))
            _delete_orphaned_rule_predictions(run.job.study)


def _remove_dependent_models(run: JobRun, removal: RemovalSet) -> None:
    stage = ProgressStage(run, "Removing the models that learned from it", end=0.1)
    steps.remove_models(stage, removal.models, removal.vectors)


def _remove_answers(stage: ProgressStage, source: Import) -> None:
    removal = RemovalSet.for_import(source)
    row_counts_by_chart: Counter[int] = Counter()
    for rows in (removal.labels, removal.submissions, removal.disputes):
        row_counts_by_chart.update(rows.values_list("chart", flat=True))
    weighted_charts = sorted(row_counts_by_chart.items())
    batches = list(batch_by_weight(weighted_charts, max_size=steps.ROWS_PER_STEP, max_weight=ANSWERS_PER_STEP))
    for index, chart_ids in enumerate(batches):
        stage(index / len(batches))
        steps.remove_chart_data(stage.run, RemovalSet.for_import(source, chart_ids))


def _delete_orphaned_rule_predictions(study: Study) -> None:
    """Delete a rule's predictions for charts that lost their input. It skips those, so nothing would replace them."""
    rule_kinds = list_kinds(lambda capabilities: not capabilities.reads_notes)
    for model in TrainedModel.objects.filter(phenotype__study=study, kind__in=rule_kinds):
        scored_chart_ids = set(model.predictions.values_list("chart", flat=True))
        orphaned_chart_ids = scored_chart_ids - find_decidable_charts(study, model.settings["conditions"], model.scope)
        delete_rows(model.predictions.filter(chart__in=ValueList(orphaned_chart_ids)))


def _restore_patients(study: Study) -> list[str]:
    """Restore the patients of charts and the splits of patients that the removed rows had set. Return remarks."""
    chart = OuterRef("pk")
    is_chart_used = (
        Q(Exists(RoundItem.objects.filter(chart=chart)))
        | Q(Exists(Label.objects.filter(chart=chart)))
        | Q(Exists(Correction.objects.filter(chart=chart)))
    )
    remarks = []
    if unlinked_count := unlink_charts_from_roster(study, is_chart_used):
        remarks.append(f"No longer given the roster’s patient: {format_count(unlinked_count, 'chart')}.")
    restored_count, final_count = restore_default_splits(study)
    if restored_count:
        remarks.append(f"Restored the earlier split of {format_count(restored_count, 'patient')}.")
    if final_count:
        remarks.append(describe_final_splits(final_count))
    return remarks
