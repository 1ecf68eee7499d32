"""Assigning charts to raters."""

from collections import Counter
from datetime import timedelta

import pytest
from django.utils import timezone

from annotations.rating import claims
from annotations.rating.models import Submission
from annotations.rounds.models import Worksheet
from chartreview.lib.exceptions import ConflictError
from tests.support.files import build_labels_csv
from tests.support.rating import list_labels, open_round, rate_all_charts, rate_next_chart, submit_answers
from tests.support.studies import import_labels_csv


def list_rating_counts():
    """Return the number of submissions of each rated chart, in ascending order."""
    return sorted(Counter(Submission.objects.values_list("chart", flat=True)).values())


def test_each_chart_gets_exactly_its_ratings_from_different_raters(team):
    open_round(team.operator, team.ann, team.bob, team.cy)
    chart_ids_by_rater = [rate_all_charts(rater) for rater in (team.ann, team.bob, team.cy)]
    assert [len(set(chart_ids)) for chart_ids in chart_ids_by_rater] == [10, 10, 0]
    assert list_rating_counts() == [2] * 10


def test_single_rating_round_rates_a_fraction_of_charts_twice(team):
    open_round(team.operator, team.ann, team.bob, ratings_per_chart=1, share_rated_twice=0.3)
    rate_all_charts(team.ann)
    rate_all_charts(team.bob)
    assert list_rating_counts() == [1] * 7 + [2] * 3
    assert Counter(source for *_, source in list_labels(team.operator)) == {"single rating": 14, "agreement": 6}


def test_claim_reserves_the_chart_for_its_rater(team):
    open_round(team.operator, team.ann, team.bob, size=1, ratings_per_chart=1)
    worksheet = claims.claim_next_worksheet(actor=team.ann)
    assert claims.claim_next_worksheet(actor=team.ann) == worksheet
    assert claims.claim_next_worksheet(actor=team.bob) is None


def test_chart_goes_to_another_rater_when_the_claim_expires(team):
    open_round(team.operator, team.ann, team.bob, size=1, ratings_per_chart=1)
    expired_worksheet = claims.claim_next_worksheet(actor=team.ann)

    Worksheet.objects.update(claimed_until=timezone.now() - timedelta(seconds=1))
    new_worksheet = claims.claim_next_worksheet(actor=team.bob)
    with pytest.raises(ConflictError, match="another rater"):
        submit_answers(team.ann, expired_worksheet)
    submit_answers(team.bob, new_worksheet)
    assert list_rating_counts() == [1]


def test_deferred_chart_comes_back_last(team):
    open_round(team.operator, team.ann, team.bob, size=3)
    worksheet = claims.claim_next_worksheet(actor=team.ann)
    claims.defer_worksheet(actor=team.ann, worksheet=worksheet)
    assert rate_all_charts(team.ann).index(worksheet.item.chart.external_id) == 2


def test_charts_with_imported_ratings_are_not_assigned_to_that_rater(team):
    import_labels_csv(team.operator, build_labels_csv(range(10)), rater="ann")
    open_round(team.operator, team.ann, team.bob)
    rate_next_chart(team.bob)
    assert claims.claim_next_worksheet(actor=team.ann) is None
