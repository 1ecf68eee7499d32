"""What the labelling page and My ratings show for a read-only worksheet or after a change of meaning."""

import pytest

from annotations.rating import claims
from annotations.rating.actions import save_draft
from annotations.rounds.follow_ups import add_follow_up_questions
from annotations.rounds.models import Round
from tests.annotations.helpers import ALCOHOL_PRESENT, redefine_phenotype
from tests.support.rating import build_sheet, open_round, rate_next_chart, submit_answers

MEANING_NOTICE = "The meaning of Alcohol has changed"


@pytest.fixture
def worksheet(team):
    open_round(team.operator, team.ann, team.bob, size=3, seed=1)
    return claims.claim_next_worksheet(actor=team.ann)


@pytest.fixture
def get_page(team, create_client):
    def get_page(path, actor=team.ann):
        return create_client(actor).get(f"/studies/{actor.study.pk}/{path}/", follow=True)

    return get_page


def save_answers(actor, worksheet, answers=None, **fields):
    return save_draft(actor=actor, worksheet_id=worksheet.pk, sheet=build_sheet(actor, worksheet, answers, **fields))


def test_home_page_announces_a_new_meaning_until_the_rater_rates_under_it(team, get_page_text):
    open_round(team.operator, team.ann, team.bob, size=2)
    rate_next_chart(team.ann)
    redefine_phenotype(team, team.alcohol)
    assert MEANING_NOTICE in get_page_text(team.ann, "home")
    rate_next_chart(team.ann)
    assert MEANING_NOTICE not in get_page_text(team.ann, "home")


def test_a_closed_round_shows_the_submitted_answers_and_not_an_unsubmitted_amendment(team, worksheet, get_page):
    submit_answers(team.ann, worksheet, ALCOHOL_PRESENT)
    save_answers(team.ann, worksheet, {"Alcohol": "unsure"})
    assert "Changes not submitted" in get_page("my-ratings").text
    Round.objects.update(open=False)
    page = get_page(f"label/{worksheet.pk}")
    assert page.context["sheet"]["questions"][0]["answer"] == "present"
    assert "This round is closed" in page.text


@pytest.mark.parametrize("answer", ["present", "absent"])
@pytest.mark.parametrize("new_meaning", [True, False])
def test_my_ratings_marks_an_answer_only_if_its_meaning_has_changed(team, worksheet, get_page, answer, new_meaning):
    submit_answers(team.ann, worksheet, {"Alcohol": answer})
    redefine_phenotype(team, team.alcohol, new_meaning=new_meaning)
    assert (f"<s>Alcohol: {answer}</s> (earlier meaning)" in get_page("my-ratings").text) == new_meaning


def test_a_rater_is_notified_of_a_new_meaning_until_they_have_rated_under_it(team, worksheet, get_page):
    submit_answers(team.ann, worksheet, ALCOHOL_PRESENT)
    redefine_phenotype(team, team.alcohol)
    assert MEANING_NOTICE in get_page("label").text
    rate_next_chart(team.ann)
    assert MEANING_NOTICE not in get_page("label").text


def test_a_rater_who_never_answered_under_the_old_meaning_is_not_notified(team, worksheet, get_page):
    submit_answers(team.ann, worksheet, ALCOHOL_PRESENT)
    redefine_phenotype(team, team.alcohol)
    rate_next_chart(team.bob)  # the chart that Ann began, which now asks only about Obesity
    page = get_page("label", team.bob)
    assert team.alcohol in page.context["phenotypes"]
    assert MEANING_NOTICE not in page.text


def test_partly_rated_chart_explains_why_it_no_longer_asks_a_redefined_phenotype(team, worksheet, get_page):
    submit_answers(team.ann, worksheet, ALCOHOL_PRESENT)
    redefine_phenotype(team, team.alcohol)
    assert "the meaning changed after this chart was first rated: Alcohol." in get_page("label", team.bob).text


def test_a_chart_that_is_asked_again_says_that_the_meaning_changed(team, worksheet, get_page):
    submit_answers(team.ann, worksheet, ALCOHOL_PRESENT)
    redefine_phenotype(team, team.alcohol)
    add_follow_up_questions(actor=team.operator, phenotype=team.alcohol)
    rate_next_chart(team.ann)
    rate_next_chart(team.ann)
    page = get_page("label")
    assert page.context["chart"] == worksheet.item.chart
    assert MEANING_NOTICE in page.text


def test_a_draft_under_the_old_meaning_is_cleared_and_the_rater_is_notified(team, worksheet, get_page):
    save_answers(team.ann, worksheet, ALCOHOL_PRESENT | {"Obesity": "unsure"})
    redefine_phenotype(team, team.alcohol)
    page = get_page("label")
    assert [question["answer"] for question in page.context["sheet"]["questions"]] == ["", "unsure"]
    assert MEANING_NOTICE in page.text


def test_an_open_page_learns_of_a_new_meaning_with_its_next_draft(team, worksheet, create_client):
    sheet = build_sheet(team.ann, worksheet, ALCOHOL_PRESENT)
    redefine_phenotype(team, team.alcohol)
    url = f"/studies/{team.ann.study.pk}/label/{worksheet.pk}/draft/"
    response_body = create_client(team.ann).post(url, sheet, content_type="application/json").json()
    assert "questions have changed" in response_body["warning"]


def test_a_submitted_chart_names_the_answers_that_no_longer_count(team, worksheet, get_page):
    submit_answers(team.ann, worksheet, ALCOHOL_PRESENT)
    redefine_phenotype(team, team.alcohol)
    assert "no longer count: Alcohol (present)." in get_page(f"label/{worksheet.pk}").text
