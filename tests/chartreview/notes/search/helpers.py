"""Importing and searching notes in the search tests."""

from chartreview.notes.queries import get_published_charts
from chartreview.notes.search.parser import parse_query
from chartreview.notes.search.queries import get_unindexed_notes, search_charts
from tests.support.files import build_csv
from tests.support.studies import import_notes_csv, run_queued_jobs


def import_texts(actor, patient_texts, *, index=True, first_number=0):
    """Import one note for each (patient id, text) pair, and run the indexing job if `index` is true."""
    rows = [[f"n{number}", patient_id, text] for number, (patient_id, text) in enumerate(patient_texts, first_number)]
    import_notes_csv(actor, build_csv(["note_id", "patient_id", "text"], *rows))
    if index:
        run_queued_jobs(actor)
        assert not get_unindexed_notes(actor.study).exists()


def search_patient_ids(actor, query_text):
    charts = get_published_charts(actor.study).filter(search_charts(actor, parse_query(query_text)))
    return set(charts.values_list("patient__external_id", flat=True))
