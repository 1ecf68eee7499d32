"""Imports a file of answers as labels, or as ratings if it names a rater."""

from collections import Counter, defaultdict
from typing import IO

from django.db import transaction
from django.db.models import QuerySet

from annotations.importing.answer_files import AnswerFile
from annotations.importing.cells import AnswerCell
from annotations.importing.columns import LabelImportOptions
from annotations.importing.jobs import IMPORT_LABELS_JOB
from annotations.importing.labels import store_imported_labels
from annotations.importing.models import ImportedPhenotype
from annotations.importing.outcomes import AnswerOutcome, format_outcomes
from annotations.importing.ratings import describe_single_ratings, store_imported_ratings
from annotations.phenotype_management.actions import create_phenotype
from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.queries import find_phenotype
from chartreview.jobs.kinds import JOB_KINDS
from chartreview.jobs.models import UNFINISHED_STATES, Job
from chartreview.lib.exceptions import ConflictError
from chartreview.notes.models import Import, ImportContent, Upload
from chartreview.notes.uploads.actions import enqueue_upload_import
from chartreview.studies.access import Actor
from chartreview.studies.actions import lock_study
from chartreview.studies.audit import recorder
from chartreview.studies.models import Role


def import_labels(*, actor: Actor, file: IO[bytes], options: LabelImportOptions | None = None) -> Import:
    """Import `file` in this process. If `options` or a column names a rater, the answers are that user's ratings."""
    actor.require_role(Role.ADMIN)
    options = options or LabelImportOptions()
    answer_file = AnswerFile(file, actor.study, options)
    cells_by_name = answer_file.read_cells()
    with transaction.atomic():
        lock_study(actor.study)
        # This is not a job, so it cannot queue behind a removal, which could delete the answers that it repeats.
        if get_unfinished_removals(actor).exists():
            raise ConflictError("An undo or erasure of this study is unfinished. Import the file when it has ended.")
        return store_answers(actor, answer_file, cells_by_name, options.rater)


def request_label_import(*, actor: Actor, upload: Upload, options: LabelImportOptions) -> Job:
    arguments = {"choices": options.to_json()}
    return enqueue_upload_import(actor=actor, upload=upload, kind=IMPORT_LABELS_JOB, arguments=arguments)


def get_unfinished_removals(actor: Actor) -> QuerySet[Job]:
    """Return the study's queued or running jobs that undo an import or erase data."""
    exclusive_kinds = [name for name, kind in JOB_KINDS.items() if kind.is_exclusive]
    return actor.study.jobs.filter(kind__in=exclusive_kinds, state__in=UNFINISHED_STATES)


@transaction.atomic
def store_answers(
    actor: Actor, answer_file: AnswerFile, cells_by_name: dict[str, list[AnswerCell]], rater: str
) -> Import:
    """Store the cells that were read from `answer_file`, and return the new `Import` with its report.

    A cell is a rating if it or `rater` names a rater, and otherwise a label.
    """
    rater = " ".join(rater.split())
    lock_study(actor.study)
    table = answer_file.table
    source = actor.study.imports.create(
        content=ImportContent.LABELS,
        user=actor.user,
        format=answer_file.format,
        skipped=table.skipped.runs,
        finished=True,
    )
    label_cells: dict[Phenotype, list[AnswerCell]] = defaultdict(list)
    rating_cells: dict[Phenotype, list[AnswerCell]] = defaultdict(list)
    for name, cells in cells_by_name.items():
        phenotype = _get_or_create_phenotype(actor, source, name)
        label_cells[phenotype] += [cell for cell in cells if not rater and not cell.rater]
        rating_cells[phenotype] += [cell for cell in cells if rater or cell.rater]

    report = []
    has_ratings = any(rating_cells.values())
    if has_ratings:
        outcome_counts = store_imported_ratings(actor, source, rating_cells, rater)
        report += _record_outcomes(actor, outcome_counts, "rating", len(rating_cells))
    if any(label_cells.values()) or not has_ratings:
        outcome_counts = Counter()
        for phenotype, cells in label_cells.items():
            outcome_counts += store_imported_labels(source, phenotype, cells)
        report += _record_outcomes(actor, outcome_counts, "label", len(label_cells))
    if has_ratings and not rater:
        report += describe_single_ratings(cells_by_name)
    source.report = [*report, *table.skipped.report, *answer_file.remarks]
    source.save()
    return source


def _record_outcomes(
    actor: Actor, outcome_counts: Counter[AnswerOutcome], noun: str, phenotype_count: int
) -> list[str]:
    """Record the audit event, and return the sentences for the report. `noun` is "label" or "rating"."""
    recorder.record_event(
        actor,
        f"{noun}s.imported",
        added=outcome_counts[AnswerOutcome.ADDED],
        changed=outcome_counts[AnswerOutcome.CHANGED],
    )
    return format_outcomes(outcome_counts, noun, phenotype_count)


def _get_or_create_phenotype(actor: Actor, source: Import, name: str) -> Phenotype:
    """Also link `source` to a phenotype that an import created, so that undoing all of those imports deletes it."""
    existing_phenotype = find_phenotype(actor.study, name)
    phenotype = existing_phenotype or create_phenotype(actor=actor, name=name)
    if existing_phenotype is None or existing_phenotype.import_links.exists():
        ImportedPhenotype.objects.get_or_create(source=source, phenotype=phenotype)
    return phenotype
