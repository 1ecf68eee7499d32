"""Random sequences of a study's operations, compared after each step with a reference model.

STATEFUL_STEP_COUNT sets the number of steps, and STATEFUL_SEED the seed.
"""

import io
import os
from collections import Counter, defaultdict
from contextlib import suppress
from copy import deepcopy
from functools import wraps
from itertools import count, cycle

import hypothesis
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from annotations.adjudication.actions import amend_decisions, claim_disputes, decide_disputes, undo_decisions
from annotations.adjudication.queries import get_own_decisions
from annotations.importing.actions import import_labels
from annotations.phenotype_management.actions import create_phenotype, update_phenotype
from annotations.rating import claims, queries
from annotations.rounds import follow_ups
from annotations.rounds.queries import get_eligible_charts
from chartreview.backups.backup import create_backup
from chartreview.backups.restore import restore_backup
from chartreview.jobs.queue import NOTHING_CHANGED_MESSAGE
from chartreview.lib.exceptions import UserError
from chartreview.notes.actions import set_chart_unit
from chartreview.notes.importing import actions
from chartreview.notes.importing import tasks as note_import
from chartreview.studies.actions import get_or_create_study_operator
from phenotyping.classifiers.queries import get_active_models
from phenotyping.erasure.actions import erase_patient
from phenotyping.erasure.purging import purge_deleted_rows
from phenotyping.evaluation.actions import evaluate_on_test_set, set_threshold_target
from phenotyping.imports.actions import undo_import
from phenotyping.training.actions import request_training
from phenotyping.training.recipes import Recipe
from tests.stateful import checks, patients
from tests.stateful.interruptions import run_job, run_pending_jobs
from tests.stateful.reference import DISPUTE, ReferenceStudy
from tests.support.database import delete_all_rows
from tests.support.files import EVIDENCE_PHRASES, build_csv, get_true_labels
from tests.support.rating import open_round, submit_answers
from tests.support.storage import read_stored_bytes
from tests.support.studies import create_member

STEP_COUNT = int(os.environ.get("STATEFUL_STEP_COUNT", 100))
SEED = int(os.environ.get("STATEFUL_SEED", 0))
MAX_SEQUENCE_LENGTH = 50
# By rule, its largest fraction of a sequence's steps. Rules that erase the effects of the others are rarer.
# `import_notes` has no limit, because Hypothesis requires some rule to be enabled in every state.
MAX_FRACTIONS = defaultdict(
    lambda: 0.14, import_notes=1, change_meaning=0.03, back_up=0.04, restore=0.04, set_threshold=0.06, evaluate=0.06
)
INITIAL_PATIENT_COUNT = 36
MIN_PATIENTS_PER_CLASS = 3
RATERS = ("ann", "bob")

phenotype_names = st.sampled_from(list(EVIDENCE_PHRASES))
# An index is taken modulo the number of choices that the state offers.
indexes = st.integers(0, 200)
interruptions = st.tuples(st.sampled_from(["kill", "cancel"]), st.sampled_from([2, 0, 1, 3, 4, 6])) | st.none()
answer_sets = st.fixed_dictionaries({name: st.booleans() for name in EVIDENCE_PHRASES})


def select(choices, index):
    choices = list(choices)
    return choices[index % len(choices)] if choices else None


def format_answer(value):
    return "present" if value else "absent"


def empty_database():
    delete_all_rows()


def operation(condition=lambda machine: True, **strategies):
    """Define a rule that is counted, and that may take only a limited fraction of a sequence's steps.

    Without the limit, Hypothesis fills whole sequences with one or two rules.
    """

    def decorate(method):
        def is_enabled(machine):
            limit = (1 + machine.sequence_counts.total()) * MAX_FRACTIONS[method.__name__]
            return bool(condition(machine)) and machine.sequence_counts[method.__name__] < limit

        @wraps(method)
        def run_step(machine, **arguments):
            if machine.step_counts.total() == STEP_COUNT:
                raise StepCountReached
            machine.sequence_counts[method.__name__] += 1
            machine.step_counts[method.__name__] += 1
            method(machine, **arguments)

        return precondition(is_enabled)(rule(**strategies)(run_step))

    return decorate


class StepCountReached(BaseException):
    """Ends the run. Hypothesis would treat an `Exception` as a failure."""


class StudyMachine(RuleBasedStateMachine):
    """Starts from a study with labels, a model for each phenotype, and a small open round."""

    def __init__(self, backup_path, step_counts):
        super().__init__()
        self.backup_path = backup_path
        self.step_counts = step_counts
        self.sequence_counts = Counter()
        self.reference_at_backup = None
        self.reference = ReferenceStudy(dict.fromkeys(EVIDENCE_PHRASES, 1))
        empty_database()
        self.operator = get_or_create_study_operator("Trial")
        self.study = self.operator.study
        set_chart_unit(actor=self.operator, unit="patient")
        self.raters = {name: create_member(self.operator, name, "rater") for name in RATERS}
        self.senior = create_member(self.operator, "sam", "senior")
        for name in EVIDENCE_PHRASES:
            create_phenotype(actor=self.operator, name=name)
        self.run_note_import([(patient, 0) for patient in range(INITIAL_PATIENT_COUNT)])
        self.run_label_import(sorted(self.reference.patients), EVIDENCE_PHRASES)
        self.run_training("logistic")

    def run_note_import(self, visits, interruption=None, *, is_command=False):
        upload = [patients.create_notes_file(visits)]
        job = run_job(
            actions.request_note_import(actor=self.operator, upload=upload, send=not is_command), interruption
        )
        assert job.state in ("done", "cancelled"), job.error
        if job.state == "done":
            note_patients = {patients.get_note_id(patient, visit): patient for patient, visit in visits}
            self.reference.import_notes(self.study.imports.get(job=job).pk, note_patients)
        run_pending_jobs(self.study)

    def run_label_import(self, labelled_patients, names, wrong_interval=0):
        """Every `wrong_interval`-th patient gets the opposite of the truth."""
        values = {
            patient: {
                name: get_true_labels(patient)[name] != bool(wrong_interval and not patient % wrong_interval)
                for name in names
            }
            for patient in labelled_patients
        }
        rows = ([patients.get_patient_id(patient), *map(int, row.values())] for patient, row in values.items())
        source = import_labels(actor=self.operator, file=io.BytesIO(build_csv(["patient_id", *names], *rows)))
        self.reference.import_ids.append(source.pk)
        for patient, row in values.items():
            for name, value in row.items():
                self.reference.add_imported_label(source.pk, patient, name, value)

    def get_active_models(self):
        return {model.phenotype.name: model for model in get_active_models(self.study)}

    def can_train(self, name):
        labels = self.reference.get_labels().items()
        class_counts = Counter(
            label.value
            for (patient, phenotype), label in labels
            if (phenotype, patients.get_split(patient)) == (name, "train")
        )
        return min(class_counts[True], class_counts[False]) >= MIN_PATIENTS_PER_CLASS

    def run_training(self, kind, interruption=None, *, is_command=False):
        """With no `kind`, this is a retrain with the stored choices."""
        recipes = [Recipe(kind, overrides={"folds": "2"})] if kind else []
        previous_models = self.get_active_models()
        job = run_job(request_training(actor=self.operator, recipes=recipes, send=not is_command), interruption)
        run_pending_jobs(self.study)
        if job.state == "cancelled":
            assert self.get_active_models() == previous_models
            return
        trained_names = set(job.trained_models.values_list("phenotype__name", flat=True))
        validated_names = set(job.trained_models.filter(ranks_only=False).values_list("phenotype__name", flat=True))
        assert validated_names == set(filter(self.can_train, EVIDENCE_PHRASES)), job.error
        cnn_names = {
            name for name in EVIDENCE_PHRASES if (kind or self.reference.model_kinds.get(name, "cnn")) == "cnn"
        }
        assert trained_names == validated_names | cnn_names, job.error
        for name, model in self.get_active_models().items():
            if kind and model.job == job:
                self.reference.model_kinds[name] = kind

    def run_removal(self, request_removal, still_exists, interruption):
        """Run a removal, and request it again if it was cancelled."""
        job = run_job(request_removal(), interruption)
        assert job.state in ("done", "cancelled"), job.error
        if NOTHING_CHANGED_MESSAGE in job.report:
            checks.check_study(self.operator, self.reference)
        if still_exists():
            assert job.state == "cancelled"
            assert run_job(request_removal(), None).state == "done"

    def check_retraining(self):
        run_pending_jobs(self.study)
        assert set(filter(self.can_train, self.reference.model_kinds)) <= self.get_active_models().keys()

    def submit_answers(self, rater_name, worksheet, values):
        rater = self.raters[rater_name]
        patient = patients.parse_patient_id(worksheet.item.chart.external_id)
        asked_names = [phenotype.name for phenotype in queries.list_asked_phenotypes(rater, worksheet)]
        submit_answers(rater, worksheet, {name: format_answer(value) for name, value in values.items()})
        for name in asked_names:
            self.reference.add_rating(rater_name, patient, name, values[name])

    @operation(
        first=st.integers(0, patients.PATIENT_COUNT - 1),
        patient_count=st.integers(9, 30),
        visit=st.sampled_from([1, 2, 0]),
        interruption=interruptions,
        is_command=st.booleans(),
    )
    def import_notes(self, first, patient_count, visit, interruption, is_command):
        visits = [((first + offset) % patients.PATIENT_COUNT, visit) for offset in range(patient_count)]
        self.run_note_import(visits, interruption, is_command=is_command)

    @operation(
        lambda self: self.reference.notes,
        stride=st.integers(1, 3),
        names=st.sets(phenotype_names, min_size=1),
        wrong_interval=st.sampled_from([0, 7, 2]),
    )
    def import_labels(self, stride, names, wrong_interval):
        self.run_label_import(sorted(self.reference.patients)[::stride], sorted(names), wrong_interval)

    # The first two imports stay until there are others, or most sequences would run on an empty study.
    @operation(lambda self: len(self.reference.import_ids) > 2, index=indexes, interruption=interruptions)
    def undo_import(self, index, interruption):
        import_id = select(reversed(self.reference.import_ids), index)
        source = self.study.imports.filter(pk=import_id)
        self.run_removal(lambda: undo_import(actor=self.operator, source=source.get()), source.exists, interruption)
        self.reference.undo_import(import_id)
        self.check_retraining()

    @operation(lambda self: self.reference.notes, index=indexes, interruption=interruptions)
    def erase_patient(self, index, interruption):
        patient = select(sorted(self.reference.patients), index)
        row = self.study.patients.filter(external_id=patients.get_patient_id(patient))
        self.run_removal(lambda: erase_patient(actor=self.operator, patient=row.get()), row.exists, interruption)
        self.reference.erase_patient(patient)
        self.check_retraining()
        purge_deleted_rows()  # as the reconciler would, after a cancelled erasure
        stored_bytes = read_stored_bytes()
        identifiers = (patients.get_patient_id(patient), patients.get_surname(patient))
        assert [identifier for identifier in identifiers if identifier.encode() in stored_bytes] == []

    @operation(lambda self: self.reference.notes, ratings=st.lists(answer_sets, min_size=3, max_size=6))
    def rate(self, ratings):
        for rater_name, values in zip(cycle(RATERS), ratings, strict=False):
            rater = self.raters[rater_name]
            is_exhausted = not claims.list_rounds_with_work(rater)
            if is_exhausted and get_eligible_charts(self.study, "main", include_labelled=True).exists():
                open_round(self.operator, *self.raters.values(), size=1, include_labelled=True)
            if worksheet := claims.claim_next_worksheet(actor=rater):
                self.submit_answers(rater_name, worksheet, values)

    @operation(lambda self: self.reference.get_ratings(), index=indexes, values=answer_sets)
    def amend_rating(self, index, values):
        worksheets = [
            (name, worksheet)
            for name, rater in self.raters.items()
            for worksheet in claims.get_own_worksheets(rater).exclude(submitted_at=None).order_by("pk")
            if queries.list_asked_phenotypes(rater, worksheet)
        ]
        self.submit_answers(*select(worksheets, index), values)

    @operation(lambda self: DISPUTE in self.reference.get_outcomes().values(), value=st.booleans())
    def adjudicate(self, value):
        disputes = claim_disputes(actor=self.senior)
        chart = disputes[0].chart
        answers = {dispute.pk: format_answer(value) for dispute in disputes}
        decide_disputes(actor=self.senior, decisions=answers, last_note_id=chart.last_note_id)
        for dispute in disputes:
            patient = patients.parse_patient_id(chart.external_id)
            self.reference.add_answer("decision", "sam", patient, dispute.phenotype.name, value)

    @operation(
        lambda self: any(label.source == "adjudication" for label in self.reference.get_labels().values()),
        index=indexes,
        is_undo=st.booleans(),
    )
    def change_decision(self, index, is_undo):
        label = select(get_own_decisions(self.senior), index)
        patient = patients.parse_patient_id(label.chart.external_id)
        if is_undo:
            undo_decisions(actor=self.senior, label_ids=[label.pk])
            self.reference.undo_decision(patient, label.phenotype.name)
        else:
            answers = {label.pk: format_answer(not label.positive)}
            amend_decisions(actor=self.senior, decisions=answers, last_note_id=label.chart.last_note_id)
            self.reference.add_answer("decision", "sam", patient, label.phenotype.name, not label.positive)

    @operation(name=phenotype_names, rate_again=st.booleans())
    def change_meaning(self, name, rate_again):
        self.reference.meanings[name] += 1
        phenotype = self.study.phenotypes.get(name=name)
        definition = {"text": f"Meaning {self.reference.meanings[name]}", "scale": phenotype.current_definition.scale}
        update_phenotype(
            actor=self.operator, phenotype=phenotype, name=name, keywords=[], new_meaning=True, **definition
        )
        if rate_again:
            follow_ups.add_follow_up_questions(actor=self.operator, phenotype=phenotype)

    @operation(
        lambda self: self.reference.get_labels(),
        kind=st.sampled_from([None, None, "logistic", "naive-bayes", "cnn"]),
        interruption=interruptions,
        is_command=st.booleans(),
    )
    def train(self, kind, interruption, is_command):
        self.run_training(kind, interruption, is_command=is_command)

    @operation(name=phenotype_names, sensitivity=st.sampled_from([0.5, 0.8, 0.99]))
    def set_threshold(self, name, sensitivity):
        if model := self.get_active_models().get(name):
            with suppress(UserError):  # for too few labels, which must leave the earlier target in place
                set_threshold_target(actor=self.operator, model=model, metric="sensitivity", target=sensitivity)
                self.reference.threshold_targets[name] = sensitivity

    @operation(name=phenotype_names)
    def evaluate(self, name):
        model = self.get_active_models().get(name)
        if model and not model.ranks_only and evaluate_on_test_set(actor=self.operator, model=model):
            self.reference.evaluations.append((name, model.version, model.threshold))

    @operation()
    def back_up(self):
        create_backup(self.backup_path)
        self.reference_at_backup = deepcopy(self.reference)

    @operation(
        lambda self: self.reference_at_backup,
    )
    def restore(self):
        empty_database()
        restore_backup(self.backup_path)
        self.reference = self.reference_at_backup
        self.reference_at_backup = None
        run_pending_jobs(self.study)

    @invariant()
    def matches_reference(self):
        checks.check_study(self.operator, self.reference)

    @invariant()
    def active_models_follow_the_admins_choices(self):
        for name, model in self.get_active_models().items():
            assert model.kind == self.reference.model_kinds[name]
            assert model.target_value in (self.reference.threshold_targets.get(name), None)


def test_random_operations_keep_the_exports_and_the_report_equal_to_the_reference(
    transactional_db, tmp_path, monkeypatch
):
    # Small batches give each job several transactions to be interrupted between.
    monkeypatch.setattr(note_import, "NOTES_PER_BATCH", 8)
    monkeypatch.setattr("phenotyping.erasure.steps.ROWS_PER_STEP", 16)
    monkeypatch.setattr("phenotyping.erasure.checkpoints.STEP_PAUSE_SECONDS", 0)
    step_counts = Counter()
    settings = hypothesis.settings(
        max_examples=9,  # with more, Hypothesis begins with several sequences that are nearly minimal
        stateful_step_count=MAX_SEQUENCE_LENGTH,
        phases=[hypothesis.Phase.generate],
        deadline=None,
        database=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )

    def run_machines():
        for seed in count(SEED):
            create_machine = hypothesis.seed(seed)(lambda: StudyMachine(tmp_path / "study.backup", step_counts))
            run_state_machine_as_test(create_machine, settings=settings)

    with pytest.raises(StepCountReached):
        run_machines()
    print(f"{step_counts.total()} steps: {dict(step_counts)}")
