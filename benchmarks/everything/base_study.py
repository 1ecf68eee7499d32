"""A small study with every kind of object. It is built once, and each trial restores it and adds notes."""

import json
from pathlib import Path

from django.core.management import call_command

from benchmarks.data import PHENOTYPE_NAMES
from benchmarks.everything import files
from benchmarks.everything.files import BASE_NOTE_COUNT
from chartreview.studies.access import get_study_operator
from phenotyping.evaluation.actions import evaluate_on_test_set, request_global_explanations
from phenotyping.training.actions import activate_model
from tests.support.rating import decide_next_dispute, open_round, rate_next_chart
from tests.support.studies import create_member, run_queued_jobs
from tests.support.urls import get_url_arguments

ROLES_BY_USERNAME = {
    "bystander": ("rater", "senior"),
    "colleague": ("rater",),
    "ada": ("admin", "reviewer", "senior"),
    "blinded": ("admin", "reviewer", "rater"),
}


def main(name: str) -> None:
    directory = Path(name)

    def run_command(*arguments: object) -> None:
        call_command(*map(str, arguments), "--study=Trial")

    run_command("import_notes", files.write_notes(directory / "notes.csv", range(BASE_NOTE_COUNT)))
    run_command("import_labels", files.write_answers(directory / "labels.csv", range(BASE_NOTE_COUNT - 10)))
    run_command("import_phenotypes", files.write_phenotypes(directory / "phenotypes.csv"))
    run_command("import_vocabulary", files.write_vocabulary(directory / "vocabulary.csv"))
    operator = get_study_operator("Trial")
    models = operator.study.phenotypes.get(name=PHENOTYPE_NAMES[1]).trained_models

    run_command("train", f"--phenotype={PHENOTYPE_NAMES[1]}", "--model=logistic", "--input=concepts")
    concepts = models.get(active=True)
    run_command("export_model", directory / "model.bundle", f"--phenotype={PHENOTYPE_NAMES[1]}")
    run_command("import_model", directory / "model.bundle")
    shared = models.get(active=True)
    evaluate_on_test_set(actor=operator, model=shared)
    run_command("train", f"--phenotype={PHENOTYPE_NAMES[1]}", "--model=sparse-logistic")
    sparse = models.get(kind="sparse-logistic")
    request_global_explanations(actor=operator, models=[sparse])
    run_command("train", "--model=cnn")
    for phenotype in operator.study.phenotypes.all():
        activate_model(actor=operator, model=phenotype.trained_models.get(kind="cnn"))

    first, second, senior, _ = (create_member(operator, name, *roles) for name, roles in ROLES_BY_USERNAME.items())
    open_round(operator, first, second, size=1)
    rate_next_chart(first, {PHENOTYPE_NAMES[0]: "present"})
    chart = rate_next_chart(second).item.chart
    decide_next_dispute(senior, "present")
    url_arguments = get_url_arguments(operator.study, chart) | {
        "concept_model": concepts.pk,
        "shared_model": shared.pk,
        "sparse_model": sparse.pk,
    }
    run_command("import_vocabulary", directory / "vocabulary.csv")
    run_queued_jobs(operator)
    (directory / "url_arguments.json").write_text(json.dumps(url_arguments))
    call_command("backup", directory / "base.backup")
