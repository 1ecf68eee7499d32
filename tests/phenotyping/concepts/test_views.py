"""Vocabulary imports and dictionaries, and the exports, models and marks that use them."""

import gzip
from xml.sax.saxutils import quoteattr

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from chartreview.notes.models import Chart
from phenotyping.classifiers.queries import get_active_models
from phenotyping.concepts.actions import update_dictionary
from tests.support.files import build_csv, build_note_text, build_notes_csv
from tests.support.hostile import build_zip
from tests.support.plans import assert_index_lookup
from tests.support.studies import VOCABULARY_CSV, export_rows, import_notes_csv, run_queued_jobs, train_models

XMI_TEMPLATE = """<?xml version="1.0" encoding="UTF-8"?>
<xmi:XMI xmlns:xmi="http://www.omg.org/XMI" xmlns:cas="http:///uima/cas.ecore"
  xmlns:textsem="http:///org/apache/ctakes/typesystem/type/textsem.ecore"
  xmlns:refsem="http:///org/apache/ctakes/typesystem/type/refsem.ecore">
<cas:Sofa xmi:id="1" sofaNum="1" sofaID="_InitialView" sofaString={text}/>
<textsem:DiseaseDisorderMention xmi:id="2" sofa="1" begin="6" end="11" ontologyConceptArr="3" polarity="-1"/>
<refsem:UmlsConcept xmi:id="3" cui="C0015967" tui="T184" preferredText="Fever"/>
</xmi:XMI>"""


def upload_vocabulary(page_client, operator, file_name, content):
    """Upload one file, and return its import job after running it."""
    page_client.post_page("upload-vocabulary", files=[SimpleUploadedFile(file_name, content)])
    return run_queued_jobs(operator)[-1]


def upload_ctakes_output(admin, operator, file_name):
    """Import a note, and then cTAKES output in which its word "pyrex" is a negated mention of fever."""
    text = "🙂 No pyrex today"
    import_notes_csv(operator, build_csv(["note_id", "text"], ["a", text]))
    with assert_index_lookup("notes_note", "digest"):
        return upload_vocabulary(admin, operator, file_name, XMI_TEMPLATE.format(text=quoteattr(text)).encode())


@pytest.fixture
def imported_vocabulary(operator, page_client):
    job = upload_vocabulary(page_client, operator, "terms.csv.gz", gzip.compress(VOCABULARY_CSV))
    assert job.state == "done", job.error


@pytest.mark.slow
def test_exports_use_the_default_vocabulary_if_none_was_imported(operator):
    text = "🙂 Denies hypertension. Family has a cold."
    import_notes_csv(operator, build_csv(["note_id", "text"], ["a", text]))
    [row] = [row for row in export_rows(operator, "concepts") if row["concept"] == "C0020538"]
    assert (text[int(row["start"]) : int(row["end"])], row["negated"]) == ("hypertension", "1")
    [omop_row] = [row for row in export_rows(operator, "note_nlp") if row["lexical_variant"] == "hypertension"]
    assert (omop_row["offset"], omop_row["term_exists"]) == (row["start"], "N")


def test_an_invalid_vocabulary_does_not_replace_the_current_one(operator, imported_vocabulary, page_client):
    assert upload_vocabulary(page_client, operator, "empty.obo", b"format-version: 1.2\n").state == "failed"
    assert operator.study.vocabularies.count() == 1


def test_ctakes_output_replaces_extraction(operator, page_client):
    upload_ctakes_output(page_client, operator, "output.xmi")
    rows = [list(row.values())[:5] for row in export_rows(operator, "concepts")]
    assert rows == [["a", "5", "10", "C0015967", "1"]]


def test_the_name_of_a_ctakes_file_is_not_stored(operator, page_client):
    job = upload_ctakes_output(page_client, operator, "patient-123.xmi")
    assert "patient-123" not in str(job.arguments)


def test_a_concept_is_found_by_a_synonym_with_its_chart_count(labelled_operator, imported_vocabulary, page_client):
    page_client.post_page("concepts")
    with assert_index_lookup("notes_note", "chart_id"):
        run_queued_jobs(labelled_operator)
    phenotype = labelled_operator.study.phenotypes.first()
    [entry] = page_client.post_page("dictionary", phenotype.pk, words="WHISKY").context["search_results"]
    assert (entry.concept.id, entry.chart_count) == ("C1", 27)


def test_the_dictionary_page_adds_and_removes_concepts(labelled_operator, imported_vocabulary, page_client):
    phenotype = labelled_operator.study.phenotypes.first()
    page_client.post_page("dictionary", phenotype.pk, add=["C1", "C2"])
    page_client.post_page("dictionary", phenotype.pk, remove="C2")
    phenotype.refresh_from_db()
    assert phenotype.dictionary == ["C1"]


@pytest.mark.slow
def test_a_dictionary_model_reads_only_its_concepts(labelled_operator, imported_vocabulary):
    update_dictionary(actor=labelled_operator, phenotype=labelled_operator.study.phenotypes.first(), add=["C1"])
    job = train_models(labelled_operator, "logistic", "dictionary")
    assert "Obesity was skipped. Its dictionary is empty" in job.report[-1]
    phrases = set()
    for row in export_rows(labelled_operator, "highlights"):
        text = build_note_text(int(row["note_id"].removeprefix("n")))
        phrases.add(text[int(row["start"]) : int(row["end"])])
    assert phrases == {"vodka"}


@pytest.mark.slow
def test_a_model_keeps_its_vocabulary_when_the_study_imports_another(
    labelled_operator, imported_vocabulary, page_client
):
    train_models(labelled_operator, "cnn", "concepts")
    upload_vocabulary(page_client, labelled_operator, "other.csv", b"id,term\nX1,fluids\n")
    import_notes_csv(labelled_operator, build_notes_csv([81]))
    run_queued_jobs(labelled_operator)
    model = get_active_models(labelled_operator.study).first()
    assert model.predictions.get(chart__external_id="n81").is_flagged


def test_the_viewer_marks_concepts_with_their_modifiers(operator, imported_vocabulary, page_client):
    import_notes_csv(operator, build_csv(["note_id", "text"], ["x", "Denies vodka. Is obese."]))
    marks = page_client.get_page("chart", Chart.objects.get(external_id="x").pk, concepts=1).context["marks"]
    assert [(mark.start, mark.style) for mark in marks] == [(7, "concept negated"), (17, "concept")]


def test_ctakes_output_matches_a_note_without_the_appended_line_feed(page_client, operator):
    import_notes_csv(operator, build_csv(["note_id", "text"], ["a", "Has no fever."]))
    content = XMI_TEMPLATE.format(text=quoteattr("Has no fever.\n")).encode()
    assert (
        upload_vocabulary(page_client, operator, "a.xmi", content).report[0].startswith("cTAKES output covered 1 note")
    )


def test_a_zipped_vocabulary_is_rejected_with_the_cause(page_client, operator):
    job = upload_vocabulary(page_client, operator, "umls.zip", build_zip("META/MRCONSO.RRF", "C1|ENG|"))
    assert "unzip it first" in job.error


def test_two_vocabulary_files_of_one_name_are_rejected(page_client, operator):
    page_client.post_page("upload-vocabulary", files=[SimpleUploadedFile("a.csv", VOCABULARY_CSV) for _ in range(2)])
    assert "the same name" in run_queued_jobs(operator)[-1].error


def test_the_page_credits_the_default_sources_before_they_are_used(page_client):
    assert "Mondo Disease Ontology, version 2026-05-05 (CC BY 4.0)" in page_client.get_page("concepts").text
