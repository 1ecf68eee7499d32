"""Stores imported answers as labels. An imported label never replaces one from raters or a senior."""

from collections import Counter
from itertools import batched

from annotations.importing.cells import AnswerCell
from annotations.importing.outcomes import AnswerOutcome
from annotations.importing.repeats import record_repeats
from annotations.labels.actions import NewLabel, create_disputes, insert_labels
from annotations.labels.models import LabelSource
from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.queries import filter_current_meaning
from annotations.phenotypes.scales import AnswerSide
from chartreview.notes.models import Import
from chartreview.notes.queries import QUERY_BATCH_SIZE, get_published_charts

CONFLICT_CAUSE = "Imported as both present and absent"


def store_imported_labels(source: Import, phenotype: Phenotype, cells: list[AnswerCell]) -> Counter[AnswerOutcome]:
    """Store a label for each chart in `cells`, or a dispute if its cells conflict, and count the outcomes."""
    answers, conflicting_ids, unsure_count = _merge_cells(phenotype, cells)
    outranked_ids = _get_outranked_chart_ids(phenotype)
    _store_conflicts(source, phenotype, conflicting_ids, outranked_ids)

    # The outcomes compare with earlier imports only, so that the report discloses no rating or adjudication.
    imported_labels = filter_current_meaning(phenotype.labels.filter(source=LabelSource.IMPORT)).order_by("pk")
    earlier_answers = dict(imported_labels.values_list("chart", "positive"))
    earlier_label_ids = dict(imported_labels.values_list("chart", "pk"))
    new_answers = {
        chart_id: positive for chart_id, positive in answers.items() if earlier_answers.get(chart_id) != positive
    }
    record_repeats(
        source, "label", (earlier_label_ids[chart_id] for chart_id in answers if chart_id not in new_answers)
    )
    _insert_answers(source, phenotype, new_answers, outranked_ids)

    changed_count = len(new_answers.keys() & earlier_answers.keys())
    return Counter(
        {
            AnswerOutcome.ADDED: len(new_answers) - changed_count,
            AnswerOutcome.CHANGED: changed_count,
            AnswerOutcome.UNCHANGED: len(answers) - len(new_answers),
            AnswerOutcome.UNSURE: unsure_count,
            AnswerOutcome.CONFLICTING: len(conflicting_ids),
        }
    )


def _merge_cells(phenotype: Phenotype, cells: list[AnswerCell]) -> tuple[dict[int, bool], set[int], int]:
    """Return `positive` by chart id, the ids of the charts whose cells conflict, and the number of unsure cells."""
    scale = phenotype.current_definition.scale
    answers: dict[int, bool] = {}
    conflicting_ids = set()
    unsure_count = 0
    for cell in cells:
        side = cell.parse_answer(phenotype.name, scale).side
        if side == AnswerSide.SENIOR:
            unsure_count += 1
            continue
        positive = side == AnswerSide.POSITIVE
        first_positive = answers.setdefault(cell.chart_id, positive)
        if positive != first_positive:
            conflicting_ids.add(cell.chart_id)
    for chart_id in conflicting_ids:
        del answers[chart_id]
    return answers, conflicting_ids, unsure_count


def _get_outranked_chart_ids(phenotype: Phenotype) -> set[int]:
    """Return the charts with an open dispute, or with a current label whose source takes precedence over an import."""
    labels = phenotype.labels.filter(current=True).exclude(source__in=LabelSource.IMPORT.list_equal_or_lower())
    disputes = phenotype.disputes.filter(open=True)
    return {*labels.values_list("chart", flat=True), *disputes.values_list("chart", flat=True)}


def _store_conflicts(source: Import, phenotype: Phenotype, conflicting_ids: set[int], outranked_ids: set[int]) -> None:
    """Open a dispute for each conflict, or record a repeat if an earlier import's dispute is still open."""
    dispute_rows = phenotype.disputes.filter(open=True, imported__isnull=False).values_list("chart", "pk")
    repeated_ids = [dispute_id for chart_id, dispute_id in dispute_rows if chart_id in conflicting_ids]
    record_repeats(source, "dispute", repeated_ids)
    create_disputes(phenotype, sorted(conflicting_ids - outranked_ids), CONFLICT_CAUSE, imported=source)


def _insert_answers(source: Import, phenotype: Phenotype, answers: dict[int, bool], outranked_ids: set[int]) -> None:
    """Insert a label for each of `answers`. On an outranked chart it is stored, but is not current."""
    definition_id = phenotype.current_definition.pk
    for chart_ids in batched(answers, QUERY_BATCH_SIZE):
        phenotype.labels.filter(current=True, chart__in=set(chart_ids) - outranked_ids).update(current=False)
        charts = get_published_charts(source.study).filter(pk__in=chart_ids)
        insert_labels(
            NewLabel(
                chart_id=chart_id,
                phenotype_id=phenotype.pk,
                definition_id=definition_id,
                positive=answers[chart_id],
                source=LabelSource.IMPORT,
                last_note_id=last_note_id,
                author_id=source.user_id,
                imported_id=source.pk,
                current=chart_id not in outranked_ids,
            )
            for chart_id, last_note_id in charts.values_list("pk", "last_note_id")
        )
