"""Matching of terms, and the ranking of charts by their mentions."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotations.phenotype_management.actions import create_phenotype
from chartreview.notes.models import Chart
from phenotyping.keywords.mentions import find_term_mentions
from phenotyping.keywords.ranking import compute_keyword_scores
from phenotyping.keywords.terms import normalize_keyword
from tests.support.files import build_csv
from tests.support.studies import import_notes_csv, run_queued_jobs


def rank_charts(actor, phenotype):
    external_ids = dict(Chart.objects.values_list("pk", "external_id"))
    return [external_ids[chart_pk] for chart_pk in compute_keyword_scores(actor, phenotype)]


@pytest.mark.parametrize("has_search_index", [False, True])
def test_charts_are_ranked_by_their_affirmed_mentions_only(operator, phenotype, has_search_index):
    if has_search_index:
        run_queued_jobs(operator)
    assert rank_charts(operator, phenotype) == ["often", "once"]


@pytest.mark.parametrize(
    ("name", "matching_text", "other_text"),
    [
        ("Diabetes", "Varón diabético.", "Sin diabetes. Madre diabética."),
        ("Ожирение", "Страдает ожирением.", "Жалоб много."),
        ("糖尿病", "患者有糖尿病史。", "患者有高血压。"),
        ("CHF", "Known chf/copd.", "Took chfx."),
        ("Migraine without aura", "Has migraine without aura.", "No migraine without aura."),
    ],
)
def test_a_name_without_keywords_matches_in_any_script(operator, name, matching_text, other_text):
    import_notes_csv(operator, build_csv(["note_id", "text"], ["match", matching_text], ["other", other_text]))
    run_queued_jobs(operator)
    assert rank_charts(operator, create_phenotype(actor=operator, name=name)) == ["match"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("🙂ßİﬁé\u0301<. \n"), st.sampled_from(["cafe", "CAFÉ", "cafe\u0301s"]))
def test_mention_offsets_are_exact_after_any_prefix(prefix, surface_form):
    text = f"{prefix} {surface_form} 🙂"
    _, mentions = find_term_mentions([prefix, text], [normalize_keyword("Café")])
    assert [text[mention.start : mention.end] for mention in mentions] == [surface_form]


def test_scopes_do_not_cross_between_the_notes_of_a_batch():
    texts = ["FAMILY HISTORY:\n\nGout.", "Nothing.", "Has gout. Denies", "Gout, with no gout since."]
    reasons = [[mention.exclusion_reason for mention in mentions] for mentions in find_term_mentions(texts, ["gout"])]
    assert reasons == [["About a relative"], [], [""], ["", "Negated"]]
