"""The invariants that must hold after any fault. Each function yields a message for each violation."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from benchmarks.operations.cluster import Cluster
from tests.support import files

MODEL_TABLE = "phenotyping_trainedmodel"
# Each query returns rows only if its invariant is violated. One statement reads one snapshot, so jobs may keep running.
VIOLATION_QUERIES = {
    "A chart was submitted twice": "SELECT worksheet_id FROM annotations_submission WHERE worksheet_id IS NOT NULL "
    "GROUP BY worksheet_id HAVING count(*) > 1",
    "A training did not leave one model for each phenotype, or none if it failed": "SELECT id FROM jobs_job job "
    f"WHERE kind = 'train' AND ended_at IS NOT NULL AND (SELECT count(*) FROM {MODEL_TABLE} WHERE job_id = job.id) "
    f"<> CASE state WHEN 'done' THEN {len(files.EVIDENCE_PHRASES)} ELSE 0 END",
    "A version was skipped": f"SELECT phenotype_id FROM {MODEL_TABLE} GROUP BY phenotype_id "
    "HAVING max(version) <> count(version)",
    "The audit trail disagrees with the models": f"SELECT 1 WHERE (SELECT count(version) FROM {MODEL_TABLE}) "
    "<> (SELECT count(*) FROM studies_auditevent WHERE action = 'model.trained')",
    "A job left intermediate rows behind": "SELECT id FROM jobs_job WHERE ended_at IS NOT NULL AND id IN "
    "(SELECT job_id FROM jobs_subtask UNION SELECT job_id FROM phenotyping_trial "
    "UNION SELECT job_id FROM jobs_stagedchunk)",
    "An import that ended is neither finished nor removed": "SELECT id FROM notes_import WHERE NOT finished "
    "AND job_id IN (SELECT id FROM jobs_job WHERE ended_at IS NOT NULL)",
    "A job started before an earlier one in its lane had ended": "SELECT later.id FROM jobs_job later "
    "JOIN jobs_job earlier ON earlier.study_id = later.study_id AND earlier.lane = later.lane "
    "AND earlier.id < later.id WHERE later.started_at < earlier.ended_at",
    "A phenotype has no active model": "SELECT id FROM annotations_phenotype "
    f"WHERE id NOT IN (SELECT phenotype_id FROM {MODEL_TABLE} WHERE active)",
    "An active model has not scored a chart that is older than it": f"SELECT model.id FROM {MODEL_TABLE} model "
    "JOIN notes_import source ON source.study_id = 1 AND source.finished AND source.created_at < model.created_at "
    "JOIN notes_note note ON note.source_id = source.id WHERE model.active AND NOT EXISTS "
    "(SELECT 1 FROM phenotyping_prediction WHERE model_id = model.id AND chart_id = note.chart_id)",
}


def find_lost_ratings(
    fetch_rows: Callable[[str], list[tuple[Any, ...]]], confirmed: dict[int, dict[int, str]]
) -> Iterator[str]:
    stored: dict[int, dict[int, str]] = defaultdict(dict)
    for worksheet, definition, answer in fetch_rows(
        "SELECT worksheet_id, definition_id, answer FROM annotations_rating rating "
        "JOIN annotations_submission submission ON submission.id = submission_id WHERE rating.current"
    ):
        stored[worksheet][definition] = answer
    if lost := [worksheet for worksheet, answers in confirmed.items() if stored[worksheet] != answers]:
        yield f"Confirmed ratings were lost: worksheets {lost}"


def find_invariant_violations(cluster: Cluster, imports: dict[int, int]) -> Iterator[str]:
    for description, statement in VIOLATION_QUERIES.items():
        if rows := cluster.fetch_rows(statement):
            yield f"{description}: {rows[:5]}"
    for job, state, notes in cluster.fetch_rows(
        "SELECT job.id, state, count(note.id) FROM jobs_job job LEFT JOIN notes_import source ON job_id = job.id "
        "LEFT JOIN notes_note note ON source_id = source.id WHERE kind = 'import_notes' GROUP BY job.id"
    ):
        if job in imports and notes != (imports[job] if state == "done" else 0):
            yield f"Import {job} is {state}, and left {notes} notes"


def find_unexpected_errors(errors: list[str], allowed: tuple[str, ...]) -> Iterator[str]:
    for message in set(errors):
        if not any(fragment in message for fragment in allowed):
            yield f"Unexpected error: {message}"
