"""Blinding covers the exact and near duplicates of a chart."""

from types import SimpleNamespace

import pytest
from django.urls import reverse

from annotations.blinding import get_unblinded_charts, must_hide_model_output, record_reveal
from annotations.labels.models import Label
from annotations.phenotype_management.actions import create_phenotype
from annotations.rating import claims
from annotations.rating.models import Submission
from chartreview.notes.models import Chart, Patient
from tests.support.duplicates import build_notes_file, generate_text
from tests.support.files import build_csv
from tests.support.rating import decide_next_dispute, open_round, rate_next_chart
from tests.support.studies import create_member, import_labels_csv, import_notes_csv

pytestmark = pytest.mark.slow

TEXT = generate_text(0)
TEXT_PAIRS = {"exact": (TEXT, TEXT), "near": (TEXT, f"{TEXT} Visit 2."), "short": ("No fever.", "No fever.")}


@pytest.fixture(params=TEXT_PAIRS)
def scenario(request, operator):
    """A chart awaits an admin who rates. A later import adds a labelled copy of it and an unrelated chart."""
    original_text, copy_text = TEXT_PAIRS[request.param]
    import_notes_csv(operator, build_notes_file(["original", "p1", "train", original_text]))
    create_phenotype(actor=operator, name="Alcohol")
    ada = create_member(operator, "ada", "rater", "reviewer", "admin")
    round = open_round(operator, ada, size=1, ratings_per_chart=1)
    import_notes_csv(
        operator, build_notes_file(["copy", "p2", "train", copy_text], ["other", "p3", "train", generate_text(1)])
    )
    import_labels_csv(operator, build_csv(["note_id", "Alcohol"], ["copy", 1], ["other", 1]))
    return SimpleNamespace(ada=ada, round=round, copy=Chart.objects.get(external_id="copy"))


def test_a_copy_is_hidden_until_the_original_is_rated(scenario, create_client):
    client = create_client(scenario.ada)
    url = reverse("chart", args=[scenario.ada.study.pk, scenario.copy.pk])
    assert [chart.external_id for chart in get_unblinded_charts(scenario.ada)] == ["other"]
    assert client.get(url).status_code == 404
    rate_next_chart(scenario.ada)
    assert client.get(url).status_code == 200
    assert not Submission.objects.get(rater=scenario.ada.user).assisted


def test_a_rating_after_seeing_a_copy_counts_as_assisted(scenario):
    record_reveal(scenario.ada, "predictions", [scenario.copy.pk])
    rate_next_chart(scenario.ada)
    assert Submission.objects.get(rater=scenario.ada.user).assisted


def test_an_imported_rating_after_seeing_a_copy_counts_as_assisted(scenario, operator):
    record_reveal(scenario.ada, "predictions", [scenario.copy.pk])
    import_labels_csv(operator, build_csv(["note_id", "Alcohol"], ["original", 1]), rater="ada")
    assert Submission.objects.get(rater=scenario.ada.user).assisted


def test_a_test_chart_is_not_given_to_a_rater_who_saw_a_copy(scenario):
    Patient.objects.filter(external_id="p1").update(split="test")
    record_reveal(scenario.ada, "predictions", [scenario.copy.pk])
    assert claims.claim_next_worksheet(actor=scenario.ada) is None
    assert claims.list_rounds_with_work(scenario.ada) == []


def test_an_assisted_round_hides_output_on_the_copy_of_a_test_chart_that_awaits_the_rater(scenario):
    scenario.round.assisted = True
    scenario.round.save()
    assert not must_hide_model_output(scenario.ada.user, scenario.copy)
    Patient.objects.filter(external_id="p1").update(split="test")
    assert must_hide_model_output(scenario.ada.user, scenario.copy)


def test_an_adjudication_after_seeing_a_copy_counts_as_assisted(scenario, operator):
    senior = create_member(operator, "sam", "senior")
    rate_next_chart(scenario.ada, {"Alcohol": "unsure"})
    record_reveal(senior, "predictions", [scenario.copy.pk])
    decide_next_dispute(senior, "present")
    assert Label.objects.get(author=senior.user).assisted
