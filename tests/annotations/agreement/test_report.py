"""Agreement on stored ratings, on the pages, in the API and in exports."""

import csv
import io

import pytest

from annotations.agreement.report import AgreementOptions, AgreementReport, get_first_ratings
from annotations.blinding import get_reveals
from annotations.rounds.actions import add_rater, remove_rater
from chartreview.studies.actions import get_or_create_study_operator
from phenotyping.exports.actions import export_table
from tests.annotations.helpers import ALCOHOL_PRESENT
from tests.support.files import build_csv, build_notes_csv
from tests.support.rating import list_labels, open_round, rate_all_charts
from tests.support.studies import create_member, import_labels_csv, import_notes_csv


def export_csv(actor, name):
    return b"".join(export_table(actor, name, "csv"))


def import_ratings(team, rater, answers):
    """Import Alcohol ratings from a string with one character for each chart: y, n, ? or a space."""
    cell_by_character = {"y": 1, "n": 0, "?": "unsure", " ": ""}
    rows = ([f"n{number}", cell_by_character[character]] for number, character in enumerate(answers))
    return import_labels_csv(team.operator, build_csv(["note_id", "Alcohol"], *rows), rater=rater)


@pytest.fixture
def rated_team(team):
    import_ratings(team, "ann", "yyynnnn?y")
    import_ratings(team, "bob", "yynnnnyn ")
    return team


def test_unsure_and_unrated_never_count_as_absent(rated_team):
    [row] = csv.DictReader(io.StringIO(export_csv(rated_team.operator, "agreement").decode()))
    assert (row["rater_a"], row["rater_b"], row["n"], row["n_with_unsure"]) == ("ann", "bob", "7", "8")
    assert float(row["kappa"]) == pytest.approx(5 / 12)
    assert len(list_labels(rated_team.operator)) == 5


def test_agreement_uses_the_first_ratings(rated_team):
    assert import_ratings(rated_team, "bob", "yyynnnnn")[1:] == [
        "Changed 2 ratings. The earlier answers are kept.",
        "Already in the study: 6 ratings.",
    ]
    [pair] = AgreementReport(rated_team.alcohol, get_first_ratings(rated_team.alcohol), AgreementOptions()).pairs
    assert pair.kappa.estimate["value"] == pytest.approx(5 / 12)
    assert len(list_labels(rated_team.operator)) == 7


def test_every_cell_links_to_its_charts(rated_team, create_client):
    admin = create_client(create_member(rated_team.operator, "ada", "admin"))
    query = {"a": "ann", "b": "bob", "row": "present", "column": "absent"}
    page = admin.get(f"/studies/{rated_team.operator.study.pk}/agreement/{rated_team.alcohol.pk}/charts/", query)
    assert [chart_id for _, chart_id in page.context["page"]] == ["n2"]


@pytest.mark.parametrize("name", ["ratings", "labels"])
def test_an_export_imports_again_unchanged(rated_team, name):
    other_operator = get_or_create_study_operator("Copy")
    import_notes_csv(other_operator, build_notes_csv(range(10)))
    import_labels_csv(other_operator, export_csv(rated_team.operator, name))
    assert export_csv(other_operator, name).replace(b"import", b"agreement") == export_csv(rated_team.operator, name)


def test_overview_names_the_raters_of_each_kappa(team, get_page_text):
    import_ratings(team, "ann", "yn")
    import_ratings(team, "bob", "yn")
    assert 'ann and bob: <span class="tight">1.00' in get_page_text(team.sam, "agreement")


@pytest.fixture
def rated_round(team):
    """A round in which Ann rates n0 to n3 present, and Bob n0 to n2."""
    round = open_round(team.operator, team.ann, team.bob)
    rate_all_charts(team.ann, lambda chart_id: ALCOHOL_PRESENT if chart_id < "n4" else None)
    rate_all_charts(team.bob, lambda chart_id: ALCOHOL_PRESENT if chart_id < "n3" else None)
    return round


def test_api_returns_each_pairs_kappa_and_contingency_table(rated_round, admin_api):
    [pair] = admin_api.get_results("agreements/", round=rated_round.pk)[0]["pairs"]
    assert pair["raters"] == ["ann", "bob"]
    assert pair["kappa"]["n"] == 10
    assert pair["kappa"]["figure"]["value"] == pytest.approx(18 / 23)
    assert [cell["charts"] for cell in pair["cells"]] == [3, 1, 0, 6]


def test_assisted_agreement_is_undefined_if_all_ratings_are_blind(rated_team, admin_api):
    assert admin_api.get(f"agreements/{rated_team.alcohol.pk}/", assisted=True).json()["fleiss"]["why_undefined"]


def test_api_lists_a_cells_charts_only_when_the_user_is_not_blinded(team, rated_round, create_api_client):
    api = create_api_client("ada", "admin", "rater")

    def list_cell_chart_ids():
        cell = {"a": "ann", "b": "bob", "row": "present", "column": "absent"}
        return [chart["chart_id"] for chart in api.get_results(f"agreements/{team.alcohol.pk}/charts/", **cell)]

    rated_round.items.update(needed=3, remaining=1)
    add_rater(actor=team.operator, round=rated_round, user=api.actor.user)
    assert list_cell_chart_ids() == []
    remove_rater(actor=api.actor, round=rated_round, user=api.actor.user)
    assert list_cell_chart_ids() == ["n3"]
    assert get_reveals(api.actor.user).count() == 1
