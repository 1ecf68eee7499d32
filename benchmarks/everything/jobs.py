"""Times every kind of job and of model, as a worker runs it."""

from functools import partial
from importlib import import_module
from typing import Any

from django.db import transaction
from django.db.models import Count

from benchmarks.data import PHENOTYPE_NAMES
from benchmarks.everything.pages import RequestCatalog
from benchmarks.everything.recorder import Recorder, measure_usage, run_in_fork
from benchmarks.usage import NotTimedError
from chartreview.jobs import queue
from chartreview.jobs.models import Job, JobState
from chartreview.jobs.runner import attempt_job
from chartreview.studies.access import get_study_operator
from chartreview.studies.models import Study
from phenotyping.engine.api import INPUT_TITLES, list_estimators
from phenotyping.erasure.actions import erase_patient, erase_study, get_patient
from phenotyping.imports.actions import undo_import
from phenotyping.keywords.actions import request_related_words
from phenotyping.training.actions import request_training
from phenotyping.training.recipes import Recipe
from tests.support.studies import run_job

STREAMING_KINDS = ("index", "count_concepts", "undo_import")
RUN_BY_COMMANDS = (
    "import_notes",
    "import_labels",
    "import_records",
    "import_model",
    "import_vocabulary",
    "score",
    "train",
)


def time_queued_jobs(recorder: Recorder, kind: str = "") -> None:
    """Run the queued jobs whose kind starts with `kind`."""
    for job in Job.objects.filter(state=JobState.QUEUED, kind__startswith=kind).order_by("pk"):
        if job.kind in RUN_BY_COMMANDS:
            run_job(job)
        else:
            _time_job(recorder, "jobs", f"job {job.kind}", job)


def time_jobs(recorder: Recorder, url_arguments: dict[str, Any]) -> None:
    """Find job kinds by sending every request in a transaction, and commit the first request that queues each kind."""
    catalog = RequestCatalog(url_arguments, recorder.directory)
    seen = {*RUN_BY_COMMANDS, "learn_words"}
    for url_request in catalog.list_requests():
        if (
            url_request.request.is_destructive
            or url_request.request.method == "get"
            or url_request.request.needs_worker
        ):
            continue
        with transaction.atomic():
            newest = Job.objects.latest("pk").pk
            url_request.prepare()()
            kinds = set(Job.objects.filter(pk__gt=newest, state=JobState.QUEUED).values_list("kind", flat=True)) - seen
            seen |= kinds
            transaction.set_rollback(not any(recorder.is_selected("jobs", f"job {kind}") for kind in kinds))
        if Job.objects.filter(state=JobState.QUEUED).exists():
            run_in_fork(partial(time_queued_jobs, recorder))


def time_word_vectors(recorder: Recorder) -> None:
    """Run before any training, so that no model's time depends on whether it was the first to need them."""
    _time_job(recorder, "jobs", "job learn_words", request_related_words(actor=get_study_operator("Trial")))


def time_removals(recorder: Recorder) -> None:
    operator = get_study_operator("Trial")
    if recorder.is_selected("jobs", name := "job erase_patient"):
        _cancel_queued_jobs()
        _time_job(recorder, "jobs", name, erase_patient(actor=operator, patient=get_patient(operator.study, "p7")))
    if recorder.is_selected("jobs", name := "job undo_import"):
        _cancel_queued_jobs()
        largest_import = operator.study.imports.filter(content="notes").annotate(size=Count("notes")).latest("size")
        _time_job(recorder, "jobs", name, undo_import(actor=operator, source=largest_import))
    if recorder.is_selected("jobs", name := "job erase_study"):
        _cancel_queued_jobs()
        job = erase_study(actor=operator, name="Trial")
        with recorder.record("jobs", name) as result, measure_usage(result):
            attempt_job(job.pk)
            if Study.objects.filter(pk=operator.study.pk).exists():
                raise NotTimedError("The study is still there.")


def time_models(recorder: Recorder) -> None:
    """Every kind on words, and the default kind on every input. Each is trained for one phenotype, and scores all."""
    operator = get_study_operator("Trial")
    phenotype = operator.study.phenotypes.get(name=PHENOTYPE_NAMES[2])
    phenotype.rule = operator.study.rules.first()
    phenotype.dictionary = [f"C{number}" for number in range(0, 1000, 5)]
    phenotype.save()
    for kind, input in dict.fromkeys(
        [*(("cnn", name) for name in INPUT_TITLES), *((name, "words") for name in list_estimators())]
    ):
        if recorder.is_selected("models", name := f"{kind} on {input}"):
            job = request_training(actor=operator, phenotypes=[phenotype], recipes=[Recipe(kind, input)], send=False)
            import_module(job.kind_spec.handler.rpartition(".")[0])  # once for all
            run_in_fork(partial(_time_job, recorder, "models", name, job))


def _cancel_queued_jobs() -> None:
    """Cancel the queued jobs, since a removal waits for them."""
    queue.end_job(Job.objects.filter(state=JobState.QUEUED), JobState.CANCELLED)


def _time_job(recorder: Recorder, part: str, name: str, job: Job) -> None:
    import_module(job.kind_spec.handler.rpartition(".")[0])  # a worker has it loaded already
    with recorder.record(part, name, streams=job.kind in STREAMING_KINDS) as result:
        with measure_usage(result):
            run_job(job)
        if job.state != JobState.DONE:
            raise NotTimedError(job.error or f"It is {job.state}.")
