"""Creation of the demo study, through the same action functions as a real one."""

import csv
import io
from collections.abc import Iterable, Sequence

from annotations.importing.actions import import_labels
from annotations.phenotype_management.actions import create_phenotype
from chartreview.jobs.foreground import run_in_foreground
from chartreview.notes.importing.actions import request_note_import
from chartreview.studies.actions import add_member, get_or_create_study_operator
from phenotyping.demo.simulated_round import simulate_round
from phenotyping.demo.synthetic.conditions import CONDITIONS
from phenotyping.demo.synthetic.summaries import DischargeSummary, generate_summaries
from phenotyping.demo.users import DEMO_USERS
from phenotyping.training.actions import request_training

STUDY_NAME = "Synthetic discharge summaries"
NOTE_COUNT = 600
LABELLED_NOTE_COUNT = 360


def create_demo_study() -> None:
    actor = get_or_create_study_operator(STUDY_NAME)
    for user in DEMO_USERS:
        add_member(actor=actor, username=user.username, roles=user.roles)
    for condition in CONDITIONS:
        create_phenotype(actor=actor, name=condition.name, text=condition.definition, keywords=condition.keywords)
    summaries = list(generate_summaries(NOTE_COUNT))
    run_in_foreground(request_note_import(actor=actor, upload=[build_notes_csv(summaries)], send=False))
    import_labels(actor=actor, file=io.BytesIO(build_labels_csv(summaries[:LABELLED_NOTE_COUNT])))
    simulate_round(actor, summaries)
    run_in_foreground(request_training(actor=actor, send=False), quiet=True)


def build_notes_csv(summaries: Iterable[DischargeSummary]) -> bytes:
    rows = (
        (summary.note_id, summary.patient_id, summary.encounter_id, summary.date, summary.text) for summary in summaries
    )
    return _build_csv(["note_id", "patient_id", "encounter_id", "date", "text"], rows)


def build_labels_csv(summaries: Iterable[DischargeSummary]) -> bytes:
    names = [condition.name for condition in CONDITIONS]
    rows = []
    for summary in summaries:
        labels = [int(name in summary.evidence) for name in names]
        rows.append([summary.note_id, *labels])
    return _build_csv(["note_id", *names], rows)


def _build_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    output = io.StringIO()
    csv.writer(output).writerows([header, *rows])
    return output.getvalue().encode()
