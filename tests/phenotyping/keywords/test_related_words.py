"""Suggestions of related words, none of which may identify a patient."""

import numpy as np
import pytest

from annotations.phenotype_management.actions import create_phenotype
from phenotyping.classifiers.tasks import load_vectors
from phenotyping.engine.api import WordVectors
from phenotyping.keywords.actions import request_related_words
from phenotyping.keywords.related_words import RelatedWordIndex, suggest_related_words
from tests.support.duplicates import generate_text
from tests.support.files import build_csv
from tests.support.studies import import_notes_csv, run_queued_jobs
from tests.support.vocabularies import create_vocabulary


def learn_suggestions(actor):
    phenotype = create_phenotype(actor=actor, name="Alcohol", keywords=["vodka"])
    request_related_words(actor=actor)
    run_queued_jobs(actor)
    return set(suggest_related_words(phenotype))


@pytest.fixture
def index():
    """Two-dimensional vectors, in which the angle from "alcohol" measures a word's distance."""
    degrees_by_word = {"rodilla": 90, "alcohol": 0, "alcohólico": 5, "enolismo": 10, "40": 1, ",": 2, "bebedor": 30}
    radians = np.radians(list(degrees_by_word.values()))
    vectors = WordVectors(list(degrees_by_word), np.stack([np.cos(radians), np.sin(radians)], 1, dtype=np.float32))
    return RelatedWordIndex(vectors, bytes(word != "alcohol" for word in degrees_by_word))


def test_suggestions_are_the_nearest_words_that_the_terms_do_not_match(index):
    assert index.find_related_words({"alcoho*": 1.0}) == ["enolismo", "bebedor", "rodilla"]


def test_an_out_of_vocabulary_term_has_no_suggestions(index):
    assert index.find_related_words({"unknown": 1.0}) == []


@pytest.mark.slow
def test_a_word_is_suggested_only_if_several_patients_have_it(operator, phenotype, page_client):
    rows = [[f"own{number}", "p0", "Mr Quillfeather drinks vodka."] for number in range(8)]
    rows += [["rum0", "p0", "Rum and vodka."]]
    rows += [[f"rum{number}", f"p{number}", "Likes rum and vodka."] for number in range(1, 5)]
    import_notes_csv(operator, build_csv(["note_id", "patient_id", "text"], *rows))
    page_client.post_page("await-related", phenotype.pk)
    run_queued_jobs(operator)
    assert {"quillfeather", "likes"} < set(load_vectors(operator.study.vectors.get().pk).words)
    suggestions = page_client.get_page("keywords", phenotype.pk).context["related_words"]
    assert set(suggestions) == {"rum", "and", "knee", "pain", "visit"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    ["Mr Quillfeather", "Seen with quillfeather", "Mr Wilson", "MR WILSON", "Write to wilson@example.org"],
)
def test_without_a_patient_column_a_vocabulary_word_is_suggested_but_not_a_surname(operator, text):
    create_vocabulary(operator, {"C1": "whisky", "C2": "Wilson disease"})
    import_notes_csv(operator, build_csv(["text"], *([f"{text}: {number} vodka and whisky."] for number in range(30))))
    assert learn_suggestions(operator) == {"whisky"}


@pytest.mark.slow
def test_without_a_patient_column_an_all_lower_case_note_gives_no_suggestions(operator):
    create_vocabulary(operator, {"C2": "Wilson disease"})
    import_notes_csv(operator, build_csv(["text"], *([f"mr wilson had {number} vodka."] for number in range(30))))
    assert learn_suggestions(operator) == set()


@pytest.mark.slow
def test_a_note_duplicated_under_several_patient_ids_counts_as_one_patient(operator):
    rows = [[f"copy{number}", f"Quillfeather had vodka. {generate_text(0, 10)} Visit {number}."] for number in range(6)]
    rows += [[f"p{number}", "Whisky, vodka."] for number in range(5)]
    import_notes_csv(operator, build_csv(["patient_id", "text"], *rows))
    assert learn_suggestions(operator) == {"whisky"}
