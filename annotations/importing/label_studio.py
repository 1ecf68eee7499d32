"""Reads Label Studio's exports, and selects the annotations that count.

A JSON export has a row for each task, with a list of annotations. CSV and JSON-MIN have a row for each annotation.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from annotations.importing.answer_words import SIDE_BY_VALUE, normalize_value
from annotations.importing.columns import ANNOTATIONS_MEANING
from annotations.importing.label_studio_results import ParsedResults, find_questions, parse_results, read_answers
from annotations.importing.rows import AnswerRecord, RowReader
from annotations.phenotypes.scales import AnswerSide
from chartreview.notes.columns import normalize_name
from chartreview.notes.skipped_rows import SkippedRows
from chartreview.notes.tables import TableRow

NO_ANNOTATION_REASON = "Skipped for having no annotation"
CANCELLED_REASON = "Skipped a cancelled annotation"
REJECTED_REASON = "Skipped an annotation that a reviewer rejected"
PREDICTION_REASON = "Skipped an annotation that is a model’s unchanged prediction"
REPEATED_REASON = "Skipped an annotation, because the same person made a later one"
GROUND_TRUTH_REASON = "Skipped an annotation, because the task’s ground truth replaces it"
RELATION_REASON = "Relations between regions were not imported"
UNREAD_RESULT_REASON = "Results that are not choices, labels or a taxonomy were not imported"
REASON_BY_LAST_ACTION = {"skipped": CANCELLED_REASON, "rejected": REJECTED_REASON, "prediction": PREDICTION_REASON}
ACTIONS_THAT_CLEAR_REJECTION = ("accepted", "fixed_and_accepted", "updated")


class Annotation(NamedTuple):
    record: AnswerRecord
    task_id: str
    version: tuple[float, int]
    """Orders the annotations of one person."""
    is_ground_truth: bool


def read_task_annotations(row_reader: RowReader) -> list[Annotation]:
    """Return the valid annotations of a JSON export."""
    [column] = row_reader.list_columns(ANNOTATIONS_MEANING)
    parsed_annotations: list[tuple[Annotation, ParsedResults]] = []
    for row in row_reader.rows:
        try:
            parsed_annotations += _parse_task(row, column, row_reader)
        except ValueError, KeyError, TypeError, AttributeError, RecursionError:
            cause = f"the column “{row_reader.table.header[column]}” is not as Label Studio writes it"
            raise row.build_error(cause) from None

    questions = find_questions((results for _, results in parsed_annotations), row_reader.values)
    annotations = []
    for annotation, results in parsed_annotations:
        answers, marks = read_answers(results, questions, row_reader.values)
        record = annotation.record._replace(names=list(answers), cells=list(answers.values()), marks=marks)
        annotations.append(annotation._replace(record=record))
    return annotations


def read_flat_annotations(row_reader: RowReader) -> list[Annotation]:
    """Return the valid annotations of a CSV or JSON-MIN export."""
    skipped = row_reader.table.skipped
    columns = {normalize_name(name): column for column, name in enumerate(row_reader.table.header)}
    annotations = []
    for row in row_reader.rows:
        record = row_reader.require_rater(row_reader.read_record(row))
        annotation_id = row.get_value(columns.get("annotationid"))
        if _is_true(row.get_value(columns.get("wascancelled"))):
            skipped.add(CANCELLED_REASON, row.number)
        elif record.is_empty and not annotation_id:
            skipped.add(NO_ANNOTATION_REASON, row.number)
        else:
            timestamp = row.get_value(columns.get("updatedat")) or row.get_value(columns.get("createdat"))
            annotation = Annotation(
                record._replace(rater=record.rater and _format_rater(record.rater)),
                task_id=row.get_value(columns.get("id")),
                version=_parse_version(timestamp, annotation_id),
                is_ground_truth=_is_true(row.get_value(columns.get("groundtruth"))),
            )
            annotations.append(annotation)
    return annotations


def select_records(
    annotations: Iterable[Annotation], skipped: SkippedRows, *, rater: str, keeps_raters: bool
) -> list[AnswerRecord]:
    """Return each person's latest annotation of each task or, unless `rater` is set, the task's ground truth.

    The records name their raters if two people annotated one id, if `rater` is one of them, or if `keeps_raters` is
    true. Ground truth is a settled label, and names none.
    """
    tasks = defaultdict(list)
    for annotation in annotations:
        tasks[annotation.task_id, annotation.record.external_id].append(annotation)
    records = []
    for task_annotations in tasks.values():
        if not rater and any(annotation.is_ground_truth for annotation in task_annotations):
            records += _select_ground_truth(task_annotations, skipped)
        else:
            records += _select_latest(task_annotations, skipped)

    rated_ids = {(record.external_id, record.rater) for record in records if record.rater}
    has_overlap = len(rated_ids) > len({external_id for external_id, _ in rated_ids})
    has_named_rater = any(name.casefold() == rater.casefold() for _, name in rated_ids)
    if keeps_raters or has_overlap or has_named_rater:
        return records
    return [record._replace(rater="") for record in records]


def _select_ground_truth(annotations: Sequence[Annotation], skipped: SkippedRows) -> list[AnswerRecord]:
    for annotation in annotations:
        if not annotation.is_ground_truth:
            skipped.add(GROUND_TRUTH_REASON, annotation.record.row.number)
    return [annotation.record._replace(rater="") for annotation in annotations if annotation.is_ground_truth]


def _select_latest(annotations: Sequence[Annotation], skipped: SkippedRows) -> list[AnswerRecord]:
    """An annotation with no rater is never replaced, since the two could be by different people."""
    latest_records: dict[str, AnswerRecord] = {}
    for annotation in sorted(annotations, key=lambda annotation: annotation.version):
        record = annotation.record
        if earlier_record := latest_records.get(record.rater):
            skipped.add(REPEATED_REASON, earlier_record.row.number)
        if record.rater:
            latest_records[record.rater] = record
    return [*latest_records.values(), *(annotation.record for annotation in annotations if not annotation.record.rater)]


def _parse_task(row: TableRow, column: int, row_reader: RowReader) -> list[tuple[Annotation, ParsedResults]]:
    skipped = row_reader.table.skipped
    json_annotations = json.loads(row.cells[column] or "[]")
    if not json_annotations:
        skipped.add(NO_ANNOTATION_REASON, row.number)
    parsed_annotations = []
    for fields in json_annotations:
        if reason := _find_reason_to_skip(fields):
            skipped.add(reason, row.number)
            continue
        results = parse_results(fields["result"], row_reader.values)
        if results.has_relations:
            skipped.add(RELATION_REASON, row.number)
        if results.has_unread_results:
            skipped.add(UNREAD_RESULT_REASON, row.number)
        record = AnswerRecord(row, row_reader.read_id(row), _get_rater(fields.get("completed_by")), (), ())
        annotation = Annotation(record, str(row.number), _get_version(fields), bool(fields.get("ground_truth")))
        parsed_annotations.append((annotation, results))
    return parsed_annotations


def _find_reason_to_skip(fields: Mapping[str, Any]) -> str | None:
    if fields.get("was_cancelled") or fields.get("skipped"):
        return CANCELLED_REASON
    last_action = fields.get("last_action") or ""
    reviews = sorted(fields.get("reviews") or (), key=_get_version)
    if reviews and reviews[-1].get("accepted") is False and last_action not in ACTIONS_THAT_CLEAR_REJECTION:
        return REJECTED_REASON
    return REASON_BY_LAST_ACTION.get(last_action)


def _get_version(fields: Mapping[str, Any]) -> tuple[float, int]:
    return _parse_version(str(fields.get("updated_at") or fields.get("created_at")), str(fields.get("id")))


def _parse_version(timestamp: str, identifier: str) -> tuple[float, int]:
    """Ids increase over time, so they decide if `timestamp` is missing or a spreadsheet has rewritten it."""
    number = int(identifier) if identifier.isdecimal() else 0
    try:
        time = datetime.fromisoformat(timestamp)
    except ValueError:
        return 0, number
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp(), number


def _get_rater(completed_by: object) -> str:
    """`completed_by` is a user id, a user object in a full export, or None."""
    if isinstance(completed_by, dict):
        completed_by = completed_by.get("email") or completed_by.get("id")
    return "label-studio-unknown" if completed_by is None else _format_rater(str(completed_by))


def _format_rater(annotator: str) -> str:
    return f"label-studio-{annotator}" if annotator.isdecimal() else annotator


def _is_true(cell: str) -> bool:
    return SIDE_BY_VALUE.get(normalize_value(cell)) == AnswerSide.POSITIVE
