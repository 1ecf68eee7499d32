"""A bundle moves to an installation whose notes have other words, and whose concept vocabulary differs."""

import pytest

from phenotyping.classifiers.queries import get_active_models
from phenotyping.evaluation.actions import request_global_explanations
from phenotyping.sharing.exporting import export_bundle, request_vetted_refit
from tests.support import files
from tests.support.duplicates import generate_text
from tests.support.files import build_csv, get_true_labels
from tests.support.studies import export_rows, run_queued_jobs, train_models
from tests.support.vocabularies import create_vocabulary

UNLABELLED_NUMBERS = range(60, 80)


def build_receiving_notes():
    """The sender's unlabelled notes, notes in other words, and a local synonym of the sender's evidence."""
    rows = [[f"local{number}", generate_text(number)] for number in range(40)]
    rows += [[f"n{number}", files.build_note_text(number)] for number in UNLABELLED_NUMBERS]
    rows.append(["synonym", files.build_note_text(60).replace("vodka", "whisky")])
    return build_csv(["note_id", "text"], *rows)


def get_probabilities(rows, phenotype):
    return {row["chart_id"]: float(row["probability"]) for row in rows if row["phenotype"] == phenotype}


def test_word_and_concept_bundles_score_alike_under_other_vocabularies(labelled_operator, embedded_installation):
    create_vocabulary(labelled_operator, {"C1": "vodka", "C2": "obese", "C3": "afebrile", "C9": "wheeze"})
    alcohol, obesity = labelled_operator.study.phenotypes.order_by("name")
    train_models(labelled_operator, "cnn", "concepts", phenotypes=[alcohol])
    train_models(labelled_operator, "sparse-logistic", "words+concepts", phenotypes=[obesity])
    sparse_model = get_active_models(labelled_operator.study).get(phenotype=obesity)
    request_global_explanations(actor=labelled_operator, models=[sparse_model])
    run_queued_jobs(labelled_operator)
    request_vetted_refit(actor=labelled_operator, model=sparse_model, removed_features=[])
    run_queued_jobs(labelled_operator)

    # A0 shifts the index of every shared concept, B0 matches a word that the sender reads as no concept, C9 is absent.
    terms = [["A0", generate_text(0).split()[0]], ["B0", "fluids"], ["C1", "vodka"], ["C1", "whisky"]]
    embedded_installation.import_file("import_notes", build_receiving_notes())
    embedded_installation.import_file(
        "import_vocabulary", build_csv(["id", "term"], *terms, ["C2", "obese"], ["C3", "afebrile"])
    )
    for model in get_active_models(labelled_operator.study):
        (embedded_installation.directory / "shared.chartreview").write_bytes(
            export_bundle(actor=labelled_operator, model=model)
        )
        embedded_installation.run_study_command("import_model", "shared.chartreview")

    sent_rows = export_rows(labelled_operator, "predictions")
    received_rows = embedded_installation.export_table("predictions")
    for name in ("Alcohol", "Obesity"):
        expected = get_probabilities(sent_rows, name)
        actual = get_probabilities(received_rows, name)
        chart_ids = [f"n{number}" for number in UNLABELLED_NUMBERS]
        assert [actual[key] for key in chart_ids] == pytest.approx([expected[key] for key in chart_ids], abs=1e-6)
        assert [actual[key] > 0.5 for key in chart_ids] == [
            get_true_labels(number)[name] for number in UNLABELLED_NUMBERS
        ]
        assert max(actual[f"local{number}"] for number in range(40)) < 0.5
    alcohol_probabilities = get_probabilities(received_rows, "Alcohol")
    assert alcohol_probabilities["synonym"] == pytest.approx(alcohol_probabilities["n60"], abs=1e-6)
