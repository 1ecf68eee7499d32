"""Asking again after a phenotype is added or redefined."""

from annotations.phenotype_management.actions import create_phenotype
from annotations.phenotypes.scales import FIVE_POINT_SCALE
from annotations.rating import claims
from annotations.rating.models import Rating
from annotations.rating.queries import get_counted_ratings, list_asked_phenotypes
from annotations.rounds.follow_ups import add_follow_up_questions
from tests.annotations.helpers import redefine_phenotype
from tests.support.rating import list_labels, open_round, rate_all_charts, rate_next_chart, submit_answers


def test_phenotype_added_later_is_the_only_question_of_a_follow_up(team):
    open_round(team.operator, team.ann, team.bob, size=2)
    rate_next_chart(team.ann)
    rate_next_chart(team.bob)
    create_phenotype(actor=team.operator, name="Pain")
    asked_names = []
    while worksheet := claims.claim_next_worksheet(actor=team.ann):
        asked_names.append([phenotype.name for phenotype in list_asked_phenotypes(team.ann, worksheet)])
        submit_answers(team.ann, worksheet)
    rate_all_charts(team.bob)
    assert asked_names == [["Alcohol", "Obesity", "Pain"], ["Pain"]]
    assert (Rating.objects.count(), len(list_labels(team.operator))) == (12, 6)


def test_chart_is_rated_again_after_a_change_of_meaning_only_on_request(team):
    open_round(team.operator, team.ann, team.bob, size=1)
    rate_next_chart(team.ann)
    rate_next_chart(team.bob)
    redefine_phenotype(team, team.alcohol, scale=FIVE_POINT_SCALE)
    assert claims.claim_next_worksheet(actor=team.ann) is None

    assert add_follow_up_questions(actor=team.operator, phenotype=team.alcohol) == 1
    rate_next_chart(team.ann, {"Alcohol": "definite"})
    rate_next_chart(team.bob, {"Alcohol": "probable"})
    assert ("Alcohol", True, "agreement") in list_labels(team.operator)
    assert get_counted_ratings(team.operator.study).filter(phenotype=team.alcohol).count() == 2


def test_api_requests_new_ratings_after_a_change_of_meaning(team, admin_api):
    open_round(team.operator, team.ann, size=2, ratings_per_chart=1)
    rate_all_charts(team.ann)
    admin_api.put(f"phenotypes/{team.alcohol.pk}/", name="Alcohol", definition="Now or in the past.", new_meaning=True)
    assert admin_api.post(f"phenotypes/{team.alcohol.pk}/rate-again/").json() == {"charts": 2}
    assert len(rate_all_charts(team.ann)) == 2
