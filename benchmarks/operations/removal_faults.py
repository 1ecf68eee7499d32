"""Faults that interrupt an undo or an erasure. It must then remove all of its target, once, and nothing else."""

import signal
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from benchmarks.operations.injections import IMPORT_STUDY_ID, NOTES_PER_IMPORT, POLL_SECONDS, Fault, Injector
from tests.support import files
from tests.support.servers import wait_until

NOTES_PER_PATIENT = 2500  # several steps of a removal
MAX_ATTEMPTS = 10


@dataclass(frozen=True)
class Removal:
    request_path: str
    request_body: dict[str, object]
    audit_action: str
    note_count: int
    count_target_rows: str
    """SQL that counts the import's or the patient's own row."""
    initial_note_count: int
    """The study's notes before the removal."""


def kill_in_undo(injector: Injector) -> None:
    _interrupt_removal(injector, _prepare_undo, _kill_worker)


def kill_in_erasure(injector: Injector) -> None:
    _interrupt_removal(injector, _prepare_erasure, _kill_worker)


def cancel_and_repeat_undo(injector: Injector) -> None:
    _interrupt_removal(injector, _prepare_undo, _cancel_and_repeat)


def cancel_and_repeat_erasure(injector: Injector) -> None:
    _interrupt_removal(injector, _prepare_erasure, _cancel_and_repeat)


def _prepare_undo(injector: Injector) -> Removal:
    """Undo an import that an earlier fault left, if there is one, so that the database stays small."""
    large_imports = (
        f"SELECT source_id, count(*) FROM notes_note WHERE study_id = {IMPORT_STUDY_ID} "
        f"GROUP BY source_id HAVING count(*) > 1"
    )
    if not injector.cluster.fetch_rows(large_imports):
        injector.import_notes(NOTES_PER_IMPORT)
        injector.cluster.wait_for_jobs()
    import_id, note_count = injector.cluster.fetch_rows(large_imports)[0]
    injector.imports.pop(injector.cluster.fetch_value(f"SELECT job_id FROM notes_import WHERE id = {import_id}"), None)
    count_imports = f"SELECT count(*) FROM notes_import WHERE id = {import_id}"
    path = f"imports/{import_id}/undo"
    return Removal(path, {"confirmed": True}, "import.undone", note_count, count_imports, injector.count_notes())


def _prepare_erasure(injector: Injector) -> Removal:
    numbers = injector.take_numbers(NOTES_PER_PATIENT)
    patient_id = f"erased{numbers[0]}"
    rows = ([f"n{number}", patient_id, files.build_note_text(number)] for number in numbers)
    injector.cluster.post(
        "notes", study=IMPORT_STUDY_ID, files={"file": files.build_csv(["note_id", "patient_id", "text"], *rows)}
    )
    injector.cluster.wait_for_jobs()
    count_patients = f"SELECT count(*) FROM notes_patient WHERE external_id = '{patient_id}'"
    body: dict[str, object] = {"patient_id": patient_id}
    return Removal(
        "erasures/patient", body, "patient.erased", NOTES_PER_PATIENT, count_patients, injector.count_notes()
    )


def _interrupt_removal(
    injector: Injector, prepare: Callable[[Injector], Removal], interrupt: Callable[[Injector, Removal, int], bool]
) -> None:
    """A removal that ends before `interrupt` takes effect is checked too, and then another is started."""
    cluster = injector.cluster
    for _ in range(MAX_ATTEMPTS):
        removal = prepare(injector)
        count_events = f"SELECT count(*) FROM studies_auditevent WHERE action = '{removal.audit_action}'"
        event_count = cluster.fetch_value(count_events)
        expected_note_count = removal.initial_note_count - removal.note_count
        threshold = expected_note_count + injector.rng.randrange(1, removal.note_count + 500)
        job_id = _request_removal(injector, removal)
        has_progressed = partial(_has_progressed, injector, job_id, threshold)
        wait_until(has_progressed, f"job {job_id} to remove notes", interval=POLL_SECONDS)
        was_interrupted = interrupt(injector, removal, job_id)
        cluster.wait_for_jobs()
        assert injector.count_notes() == expected_note_count, f"Expected {expected_note_count} notes to remain."
        assert not cluster.fetch_value(removal.count_target_rows), f"The target of {removal.request_path} remains."
        assert cluster.fetch_value(count_events) == event_count + 1, f"Expected one {removal.audit_action} event."
        if was_interrupted:
            return
    raise AssertionError(f"The removal ended before its interruption {MAX_ATTEMPTS} times.")


def _request_removal(injector: Injector, removal: Removal) -> int:
    return int(injector.cluster.post(removal.request_path, study=IMPORT_STUDY_ID, json=removal.request_body)["id"])


def _has_progressed(injector: Injector, job_id: int, note_count: int) -> bool:
    state = injector.cluster.fetch_value(f"SELECT state FROM jobs_job WHERE id = {job_id}")
    return injector.count_notes() <= note_count if state == "running" else bool(state != "queued")


def _kill_worker(injector: Injector, removal: Removal, job_id: int) -> bool:
    return injector.signal_worker(f"id = {job_id}", signal.SIGKILL) is not None


def _cancel_and_repeat(injector: Injector, removal: Removal, job_id: int) -> bool:
    cluster = injector.cluster
    response = cluster.request_api("POST", f"jobs/{job_id}/cancel", study=IMPORT_STUDY_ID)
    if not response.ok:
        assert "already ended" in response.text, f"Cancelling gave status {response.status_code}."
        return False
    report = " ".join(response.json()["report"])
    cluster.wait_for_jobs()
    removed_count = removal.initial_note_count - injector.count_notes()
    expected_words = f"{removed_count:,} notes" if removed_count else "Nothing was changed"
    assert expected_words in report, f"{removed_count} notes were removed, but the job reports: {report}"
    if cluster.fetch_value(removal.count_target_rows):
        _request_removal(injector, removal)
    return True


FAULTS = [
    Fault(kill_in_undo),
    Fault(kill_in_erasure),
    Fault(cancel_and_repeat_undo, weight=4),
    Fault(cancel_and_repeat_erasure, weight=4),
]
