"""Which charts a search finds."""

import random
import re
import unicodedata
from typing import NamedTuple

import pytest
from django.db import connection, transaction

from chartreview.jobs.queue import cancel_job
from chartreview.lib.exceptions import UserError
from chartreview.notes.actions import set_chart_unit
from chartreview.notes.models import Chart, Note
from chartreview.notes.search.backends.registry import get_search_backend
from chartreview.notes.search.queries import get_unindexed_notes
from chartreview.notes.signals import notes_removing
from chartreview.studies.actions import get_or_create_study_operator
from tests.chartreview.notes.search.helpers import import_texts, search_patient_ids
from tests.support.studies import run_queued_jobs

WORDS = "pain painful no CHF COPD covid-19 s/p crohn's café CAFE Straße ﬁbrosis 7.5 naïve or near 肝硬化 a_b".split()
SEPARATORS = [" ", " ", " ", "\n", ", ", "/", " 🙂 ", " <b> ", "\xa0"]


class ReferenceTerm(NamedTuple):
    query_text: str
    expected_substring: str
    """What a matching note contains after `normalize_words`."""


def normalize_words(text):
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    unaccented = "".join(character for character in decomposed if not unicodedata.combining(character))
    return " " + " ".join(re.findall(r"[^\W_]+", unaccented)) + " "


def generate_text(rng):
    return "".join(rng.choice(WORDS) + rng.choice(SEPARATORS) for _ in range(rng.randint(1, 12)))


def generate_term(rng):
    if rng.random() < 0.15:
        prefix = rng.choice(["pai", "caf", "fibr", "stras"])
        return ReferenceTerm(f"{prefix}*", f" {prefix}")
    phrase = " ".join(rng.choices(WORDS, k=rng.choice([1, 1, 2])))
    return ReferenceTerm(f'"{phrase}"' if " " in phrase else phrase, normalize_words(phrase))


def generate_terms(rng, min_count, max_count):
    return [generate_term(rng) for _ in range(rng.randint(min_count, max_count))]


@pytest.mark.parametrize("seed", range(3))
def test_results_equal_those_of_a_substring_search_for_indexed_and_unindexed_notes(operator, seed):
    rng = random.Random(seed)
    set_chart_unit(actor=operator, unit="patient")
    patient_texts = [(f"p{rng.randrange(30)}", generate_text(rng)) for _ in range(80)]
    import_texts(operator, patient_texts[:60])
    import_texts(operator, patient_texts[60:], index=False, first_number=60)
    normalized_texts = [(patient_id, normalize_words(text)) for patient_id, text in patient_texts]

    def match_any(terms):
        substrings = [term.expected_substring for term in terms]
        return {patient_id for patient_id, text in normalized_texts if any(part in text for part in substrings)}

    for _ in range(60):
        required_groups = [generate_terms(rng, 1, 2) for _ in range(rng.randint(0, 2))]
        excluded_terms = generate_terms(rng, 0 if required_groups else 1, 1)
        clauses = [f"-{term.query_text}" for term in excluded_terms]
        expected = {patient_id for patient_id, _ in patient_texts} - match_any(excluded_terms)
        for group in required_groups:
            clauses.insert(0, " OR ".join(term.query_text for term in group))
            expected &= match_any(group)
        assert search_patient_ids(operator, " ".join(clauses)) == expected, clauses


def test_terms_with_punctuation_and_stop_words_are_found(operator):
    import_texts(operator, [("a", "COVID-19, s/p CABG"), ("b", "Crohn’s; CHF/COPD. No failure of heart")])
    expected = {"covid-19": {"a"}, "s/p": {"a"}, "crohn's": {"b"}, "copd": {"b"}, "no": {"b"}}
    assert {query_text: search_patient_ids(operator, query_text) for query_text in expected} == expected


def test_a_phrase_at_the_end_of_a_very_long_note_is_found(operator):
    long_text = " ".join(f"heart w{number}" for number in range(30_000)) + " heart failure"
    import_texts(operator, [("a", "No failure of heart"), ("b", long_text)])
    assert search_patient_ids(operator, "“heart failure”") == {"b"}


def test_notes_of_another_study_are_not_found(operator):
    import_texts(operator, [("a", "ascites")])
    import_texts(get_or_create_study_operator("Other"), [("b", "ascites")])
    assert search_patient_ids(operator, "ascites") == {"a"}


def test_an_unpublished_note_is_neither_found_nor_indexed(operator):
    import_texts(operator, [("a", "ascites"), ("b", "ascites")], index=False)
    Chart.objects.filter(patient__external_id="b").update(last_note_id=0)
    assert search_patient_ids(operator, "ascites") == {"a"}
    assert [job.report for job in run_queued_jobs(operator)] == [["Indexed 1 note."]]
    assert search_patient_ids(operator, "ascites") == {"a"}


def test_a_search_restarts_cancelled_indexing(operator):
    import_texts(operator, [("a", "ascites")], index=False)
    cancel_job(actor=operator, job=operator.study.jobs.get(kind="index"))
    assert search_patient_ids(operator, "ascites") == {"a"}
    run_queued_jobs(operator)
    assert not get_unindexed_notes(operator.study).exists()


def test_the_tokens_of_an_erased_note_are_purged_from_the_index(operator):
    import_texts(operator, [("a", "ascites zebulon"), ("b", "ascites")])
    erased_notes = Note.objects.filter(external_id="n0")
    with transaction.atomic():
        notes_removing.send(Note, actor=operator, notes=erased_notes)
        erased_notes.delete()
    assert search_patient_ids(operator, "ascites") == {"b"}

    list(get_search_backend().purge_deleted_tokens())
    sql = "SELECT block FROM search_words_data" if connection.vendor == "sqlite" else "SELECT words FROM search_words"
    with connection.cursor() as cursor:
        cursor.execute(sql)
        index_content = str(cursor.fetchall())
    assert "scites" in index_content  # FTS5 omits the prefix that a token shares with the previous one
    assert "ebulon" not in index_content


def test_a_search_is_rejected_while_too_many_notes_are_unindexed(operator, monkeypatch):
    monkeypatch.setattr("chartreview.notes.search.queries.MAX_UNINDEXED_NOTES", 2)
    monkeypatch.setattr("chartreview.notes.queries.LENGTHS_PER_QUERY", 2)
    import_texts(operator, [(patient_id, "ascites") for patient_id in "abcde"], index=False)
    with pytest.raises(UserError, match="still being indexed"):
        search_patient_ids(operator, "ascites")
    run_queued_jobs(operator)
    assert search_patient_ids(operator, "ascites") == set("abcde")
