"""Judging, admitting and retesting candidates."""

import pytest
from django.urls import reverse

from annotations.qualifying.actions import admit_candidate
from annotations.qualifying.retries import create_retry_round
from annotations.rating import claims
from annotations.rating.queries import get_counted_ratings
from annotations.round_management.progress import compute_round_progress
from annotations.rounds.actions import remove_rater, set_round_open
from chartreview.lib.exceptions import ConflictError, UserError
from tests.annotations.helpers import ALCOHOL_PRESENT, redefine_phenotype
from tests.support.files import build_csv
from tests.support.rating import open_round, rate_all_charts, rate_next_chart
from tests.support.studies import create_member, import_labels_csv, import_notes_csv

pytestmark = pytest.mark.slow

OBESITY_PRESENT = {"Obesity": "present"}


def open_qualifying_round(team, *candidates, size=4):
    return open_round(team.operator, *candidates, purpose="qualifying", senior=team.sam.user, size=size)


def get_verdict(round, candidate):
    return round.participants.values_list("passed", "kappa").get(user=candidate.user)


def test_a_qualifying_round_admits_only_those_who_agree_with_the_senior(team):
    main_round = open_round(team.operator, team.bob, team.cy)
    round = open_round(team.operator, team.ann, team.bob, purpose="qualifying", senior=team.sam.user)

    def get_answers(chart_id):
        return {"Alcohol": "present"} if chart_id < "n3" else None

    assert len(rate_all_charts(team.ann, get_answers)) == len(rate_all_charts(team.bob)) == 8
    rate_all_charts(team.sam, get_answers)
    verdicts = round.participants.exclude(passed=None).values_list("user__username", "passed", "kappa")
    assert sorted(verdicts) == [("ann", True, 1), ("bob", False, 0)]
    assert claims.claim_next_worksheet(actor=team.ann).item.round == main_round
    assert claims.claim_next_worksheet(actor=team.bob) is None
    assert not get_counted_ratings(team.operator.study).exists()


def test_a_second_qualifying_round_has_other_charts(team):
    chart_ids = []
    for _ in range(2):
        open_round(team.operator, team.ann, purpose="qualifying", senior=team.sam.user, size=4)
        chart_ids += rate_all_charts(team.ann)
    assert len(set(chart_ids)) == 8


def test_the_api_reports_verdicts_and_retries_and_admits(team, create_client, admin_browser):
    round = open_qualifying_round(team, team.ann)
    rate_all_charts(team.ann)
    rate_all_charts(team.sam)
    list_url = reverse("api-rounds-list", args=[team.operator.study.pk])

    assert admin_browser.post(f"{list_url}{round.pk}/retry/").json()["name"] == "Round, attempt 2"
    response = admin_browser.post(f"{list_url}{round.pk}/admit/", {"username": "ann"}, "application/json")

    expected_rater = {"username": "ann", "status": "active", "done": 4, "passed": True, "kappa": None}
    assert response.json()["progress"]["raters"][0] == expected_rater
    own_rounds = create_client(team.ann).get(f"{list_url}mine/").json()["results"]
    assert [own_round["passed"] for own_round in own_rounds] == [True, None]


def test_the_verdict_ignores_answers_given_under_an_earlier_meaning(team):
    round = open_qualifying_round(team, team.ann)
    for _ in range(2):
        rate_next_chart(team.ann, ALCOHOL_PRESENT)
        rate_next_chart(team.sam)
    redefine_phenotype(team, team.alcohol)
    for rater in (team.ann, team.sam):
        rate_all_charts(rater, lambda chart_id: ALCOHOL_PRESENT)
    assert get_verdict(round, team.ann) == (True, 1)


def test_a_failed_verdict_is_recomputed_after_a_change_of_meaning(team):
    round = open_qualifying_round(team, team.ann, size=2)
    for rater, answers in ((team.ann, ALCOHOL_PRESENT), (team.sam, {})):
        rate_next_chart(rater, answers | OBESITY_PRESENT)
        rate_next_chart(rater, answers)
    assert get_verdict(round, team.ann)[0] is False
    redefine_phenotype(team, team.alcohol)
    assert get_verdict(round, team.ann) == (True, 1)


def test_a_round_whose_every_question_changed_meaning_offers_more_charts(team):
    round = open_qualifying_round(team, team.ann)
    rate_all_charts(team.ann)
    redefine_phenotype(team, team.alcohol)
    redefine_phenotype(team, team.obesity)
    assert compute_round_progress(round).retry_candidates == [team.ann.user]


@pytest.mark.parametrize("candidate_answers", [None, ALCOHOL_PRESENT])
def test_kappa_is_undefined_if_the_senior_finds_no_case(team, get_page_text, candidate_answers):
    round = open_qualifying_round(team, team.ann)
    rate_all_charts(team.ann, lambda chart_id: candidate_answers)
    rate_all_charts(team.sam)
    assert get_verdict(round, team.ann) == (False, None)
    assert "You have not failed" in get_page_text(team.ann, "home")
    assert "Give them more charts" in get_page_text(create_member(team.operator, "ada", "admin"), "rounds")


def test_a_retry_round_includes_labelled_cases_and_keyword_matches(team):
    round = open_qualifying_round(team, team.ann, size=None)
    rate_all_charts(team.ann)
    rate_all_charts(team.sam)
    texts = {f"m{index}": f"Routine visit {index}." for index in range(200)} | {"m7": "Alcohol use, daily."}
    import_notes_csv(
        team.operator,
        build_csv(["note_id", "split", "text"], *([note_id, "train", texts[note_id]] for note_id in texts)),
    )
    import_labels_csv(team.operator, build_csv(["note_id", "Alcohol"], ["m150", 1], ["m151", 0]))

    retry_round = create_retry_round(actor=team.operator, round=round)

    def get_answers(chart_id):
        return ALCOHOL_PRESENT if chart_id in ("m7", "m150") else None

    chart_ids = rate_all_charts(team.ann, get_answers)
    rate_all_charts(team.sam, get_answers)
    assert len(chart_ids) == 20
    assert {"m7", "m150"} <= set(chart_ids)
    assert get_verdict(retry_round, team.ann) == (True, 1)


def test_a_repeated_retry_request_opens_one_round(team):
    round = open_qualifying_round(team, team.ann)
    rate_all_charts(team.ann)
    rate_all_charts(team.sam)
    create_retry_round(actor=team.operator, round=round)
    with pytest.raises(ConflictError, match="No candidate"):
        create_retry_round(actor=team.operator, round=round)


def test_an_admin_can_admit_a_candidate_when_no_chart_is_left(team, get_page_text):
    main_round = open_round(team.operator, team.bob, team.cy)
    round = open_qualifying_round(team, team.ann, size=None)
    with pytest.raises(UserError, match="no result"):
        admit_candidate(actor=team.operator, round=round, user=team.ann.user)
    rate_all_charts(team.ann)
    rate_all_charts(team.sam)
    with pytest.raises(UserError, match="every training chart"):
        create_retry_round(actor=team.operator, round=round)

    admit_candidate(actor=team.operator, round=round, user=team.ann.user)

    assert "An admin has admitted you" in get_page_text(team.ann, "home")
    assert claims.claim_next_worksheet(actor=team.ann).item.round == main_round


def test_closing_a_qualifying_round_releases_only_candidates_without_a_verdict(team):
    main_round = open_round(team.operator, team.ann, team.bob)
    round = open_qualifying_round(team, team.ann, team.bob)
    rate_all_charts(team.sam, lambda chart_id: ALCOHOL_PRESENT)
    rate_all_charts(team.bob)

    set_round_open(actor=team.operator, round=round, is_open=False)

    assert (claims.list_open_rounds(team.ann), claims.list_open_rounds(team.bob)) == ([main_round], [])


def test_a_candidate_who_passes_is_notified_until_their_first_main_rating(team, get_page_text):
    open_round(team.operator, team.bob, team.cy)
    open_qualifying_round(team, team.ann, size=1)
    rate_next_chart(team.ann, ALCOHOL_PRESENT)
    rate_next_chart(team.sam, ALCOHOL_PRESENT)
    assert "You passed Round: your agreement with the senior was 1.00" in get_page_text(team.ann, "home")
    rate_next_chart(team.ann)
    assert "You passed" not in get_page_text(team.ann, "home")


def test_a_qualifying_round_finishes_without_a_removed_candidate(team):
    round = open_qualifying_round(team, team.ann, team.bob)
    rate_next_chart(team.bob)
    for _ in range(2):
        remove_rater(actor=team.operator, round=round, user=team.bob.user)
    assert len(rate_all_charts(team.ann)) == len(rate_all_charts(team.sam)) == 4
    assert compute_round_progress(round).is_finished
