"""The modifiers of stored mentions, in the exports and after an upgrade."""

import pytest

from chartreview.notes.models import Note
from phenotyping.concepts.actions import request_concept_count
from phenotyping.concepts.mentions import get_or_extract_mentions
from phenotyping.concepts.models import NoteConcepts
from phenotyping.concepts.vocabularies import store_vocabulary
from tests.support.concepts import build_vocabulary
from tests.support.files import build_csv
from tests.support.studies import export_rows, import_notes_csv, run_queued_jobs

TEXT = "Has gout. Return if fever. Possible asthma. Quit tobacco."


@pytest.fixture
def study_vocabulary(operator):
    import_notes_csv(operator, build_csv(["note_id", "text"], ["a", TEXT]))
    vocabulary = build_vocabulary(gout="gout", fever="fever", asthma="asthma", tobacco="tobacco")
    return store_vocabulary(operator.study, vocabulary, "Terms")


def test_the_concepts_table_flags_hypothetical_uncertain_and_past_mentions(operator, study_vocabulary):
    rows = export_rows(operator, "concepts")
    flags = {row["concept"]: row["hypothetical"] + row["uncertain"] + row["past"] for row in rows}
    assert flags == {"gout": "000", "fever": "100", "asthma": "010", "tobacco": "001"}


def test_in_omop_a_hypothetical_or_uncertain_term_does_not_exist_and_a_past_one_does(operator, study_vocabulary):
    values = [(row["term_exists"], row["term_temporal"]) for row in export_rows(operator, "note_nlp")]
    assert values == [("Y", "present"), ("N", "present"), ("N", "present"), ("Y", "past")]


def test_only_affirmed_mentions_are_counted(operator, study_vocabulary):
    request_concept_count(actor=operator)
    run_queued_jobs(operator)
    study_vocabulary.refresh_from_db()
    assert study_vocabulary.counts == {"gout": 1, "tobacco": 1}


def test_mentions_of_an_earlier_extractor_are_kept_until_concepts_are_counted(operator, study_vocabulary):
    [packed] = get_or_extract_mentions(study_vocabulary.pk, {Note.objects.get().pk: TEXT}).values()
    NoteConcepts.objects.update(mentions=b"\1" + packed[1:])
    assert {row["nlp_system"] for row in export_rows(operator, "note_nlp")} == {"ChartReview extractor 1"}
    request_concept_count(actor=operator)
    run_queued_jobs(operator)
    assert {row["nlp_system"] for row in export_rows(operator, "note_nlp")} == {"ChartReview extractor 2"}
