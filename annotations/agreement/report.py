"""Inter-rater agreement on one phenotype, measured on the ratings as they were first given."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import combinations, pairwise
from typing import NamedTuple

from django.db.models import Q

from annotations.agreement import coefficients
from annotations.agreement.coefficients import AgreementCoefficient
from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.queries import filter_current_meaning
from annotations.phenotypes.scales import UNUSABLE_ANSWER, AnswerScale, AnswerSide
from annotations.rating.models import Rating, Submission
from annotations.rounds.models import Round
from chartreview.lib.intervals import IntervalEstimate, compute_wilson_interval

CATEGORY_BY_SIDE = {
    AnswerSide.POSITIVE.value: "present",
    AnswerSide.NEGATIVE.value: "absent",
    AnswerSide.SENIOR.value: "unsure",
}
MAX_TREND_POINT_COUNT = 8
MIN_CHARTS_PER_TREND_POINT = 20


class FirstRating(NamedTuple):
    rater: str
    answer: str
    side: str
    assisted: bool
    submission_id: int


class RatingPair(NamedTuple):
    """Two raters' ratings of one chart."""

    chart_id: int
    first: FirstRating
    second: FirstRating


class ChartAnswers(NamedTuple):
    last_submission_id: int
    """Orders charts by the time of their last rating."""
    categories: list[str]


@dataclass(frozen=True)
class AgreementOptions:
    """Which ratings to compare, and how to categorise them."""

    categories: str = "sides"
    """`sides` compares present with absent, `unsure` adds unsure, and `answers` uses each answer of the scale."""
    assisted: bool = False
    """Whether to compare assisted ratings in place of blind ones."""

    def list_categories(self, scale: AnswerScale) -> list[str]:
        if self.categories == "answers":
            return list(scale.side_by_answer)
        return ["present", "absent"] if self.categories == "sides" else ["present", "absent", "unsure"]

    def get_category(self, rating: FirstRating) -> str | None:
        """Return the category of `rating`, or None if these options exclude it."""
        if self.categories == "answers":
            return rating.answer
        if self.categories == "sides" and rating.side == AnswerSide.SENIOR:
            return None
        return CATEGORY_BY_SIDE[rating.side]


def get_first_ratings(phenotype: Phenotype, round: Round | None = None) -> dict[int, list[FirstRating]]:
    """Return each rater's first rating by chart id, ordered by username: those of `round`, or else all counted ones."""
    scope = Q(submission__round=round) if round else Q(submission__is_counted=True)
    ratings = filter_current_meaning(Rating.objects.filter(scope, phenotype=phenotype, first=True))
    rows = (
        ratings.exclude(answer=UNUSABLE_ANSWER)
        .order_by("pk")
        .values_list(
            "submission__chart", "submission__rater__username", "answer", "side", "submission__assisted", "submission"
        )
    )
    ratings_by_chart: dict[int, dict[str, FirstRating]] = defaultdict(dict)
    for chart_id, username, answer, side, assisted, submission_id in rows:
        ratings_by_chart[chart_id].setdefault(username, FirstRating(username, answer, side, assisted, submission_id))
    return {chart_id: sorted(chart_ratings.values()) for chart_id, chart_ratings in ratings_by_chart.items()}


@dataclass
class PairwiseAgreement:
    """The agreement between two raters."""

    scale: AnswerScale
    options: AgreementOptions
    raters: tuple[str, str]
    rating_pairs: list[RatingPair]

    @cached_property
    def chart_ids_by_cell(self) -> dict[tuple[str, str], list[int]]:
        """A cell is the first rater's category and the second rater's."""
        chart_ids = defaultdict(list)
        for pair in self.rating_pairs:
            row = self.options.get_category(pair.first)
            column = self.options.get_category(pair.second)
            if row and column:
                chart_ids[row, column].append(pair.chart_id)
        return dict(chart_ids)

    @cached_property
    def _cell_counts(self) -> Counter[tuple[str, str]]:
        return Counter({cell: len(chart_ids) for cell, chart_ids in self.chart_ids_by_cell.items()})

    @property
    def contingency_table(self) -> list[tuple[str, list[tuple[str, int]]]]:
        """Each row's category with its cells, which are the column's category and the chart count."""
        categories = self.options.list_categories(self.scale)
        table = []
        for row in categories:
            table.append((row, [(column, self._cell_counts[row, column]) for column in categories]))
        return table

    @property
    def observed_agreement(self) -> IntervalEstimate:
        agreed_count = sum(count for (row, column), count in self._cell_counts.items() if row == column)
        return compute_wilson_interval(agreed_count, self._cell_counts.total())

    @cached_property
    def kappa(self) -> AgreementCoefficient:
        return coefficients.compute_cohen_kappa(self._cell_counts)

    @cached_property
    def weighted_kappa(self) -> AgreementCoefficient | None:
        """None unless the scale has more than two ordinal answers."""
        order = self.scale.ordinal_answers
        if len(order) <= 2:
            return None
        answer_pairs = [(pair.first.answer, pair.second.answer) for pair in self.rating_pairs]
        pair_counts = Counter((first, second) for first, second in answer_pairs if first in order and second in order)
        return coefficients.compute_cohen_kappa(pair_counts, order)


@dataclass
class AgreementReport:
    """The agreement among all raters of a phenotype, and between each pair of them."""

    phenotype: Phenotype
    ratings: dict[int, list[FirstRating]]
    options: AgreementOptions = AgreementOptions()

    @property
    def categories(self) -> list[str]:
        return self.options.list_categories(self.phenotype.current_definition.scale)

    @cached_property
    def pairs(self) -> list[PairwiseAgreement]:
        """A pair of ratings counts as assisted if either rating is."""
        rating_pairs_by_raters = defaultdict(list)
        for chart_id, ratings in self.ratings.items():
            for first, second in combinations(ratings, 2):
                if (first.assisted or second.assisted) == self.options.assisted:
                    rating_pairs_by_raters[first.rater, second.rater].append(RatingPair(chart_id, first, second))
        scale = self.phenotype.current_definition.scale
        return [
            PairwiseAgreement(scale, self.options, raters, rating_pairs)
            for raters, rating_pairs in sorted(rating_pairs_by_raters.items())
        ]

    @property
    def observed_agreement(self) -> IntervalEstimate:
        """The fraction of charts on which all raters agree."""
        unanimous_count = sum(len(set(chart.categories)) == 1 for chart in self._charts)
        return compute_wilson_interval(unanimous_count, len(self._charts))

    @cached_property
    def fleiss_kappa(self) -> AgreementCoefficient:
        return coefficients.compute_fleiss_kappa(_list_categories(self._charts), self.categories)

    @cached_property
    def krippendorff_alpha(self) -> AgreementCoefficient:
        return coefficients.compute_krippendorff_alpha(_list_categories(self._charts), self.categories)

    @cached_property
    def gwet_ac1(self) -> AgreementCoefficient:
        return coefficients.compute_gwet_ac1(_list_categories(self._charts), self.categories)

    def list_cell_chart_ids(self, raters: tuple[str, str], cell: tuple[str, str]) -> list[int]:
        """Return the charts in one `cell` of the contingency table of `raters`."""
        for pair in self.pairs:
            if pair.raters == raters:
                return pair.chart_ids_by_cell.get(cell, [])
        return []

    def compute_trend(self) -> Iterator[tuple[datetime, AgreementCoefficient]]:
        """Split the charts into consecutive batches of equal size, and yield each one's end time and Fleiss' kappa."""
        chart_count = len(self._charts)
        batch_count = min(MAX_TREND_POINT_COUNT, chart_count // MIN_CHARTS_PER_TREND_POINT)
        if batch_count < 2:
            return
        bounds = [index * chart_count // batch_count for index in range(batch_count + 1)]
        batches = [self._charts[start:end] for start, end in pairwise(bounds)]
        submissions = Submission.objects.in_bulk([batch[-1].last_submission_id for batch in batches])
        for batch in batches:
            ended_at = submissions[batch[-1].last_submission_id].created_at
            yield ended_at, coefficients.compute_fleiss_kappa(_list_categories(batch), self.categories)

    @cached_property
    def _charts(self) -> list[ChartAnswers]:
        """The charts with at least two comparable ratings, in the order in which they were completed."""
        valid_categories = self.categories
        charts = []
        for chart_ratings in self.ratings.values():
            ratings = self._select_ratings(chart_ratings)
            categories = [name for name in map(self.options.get_category, ratings) if name in valid_categories]
            if len(categories) > 1:
                charts.append(ChartAnswers(max(rating.submission_id for rating in ratings), categories))
        return sorted(charts)

    def _select_ratings(self, ratings: list[FirstRating]) -> list[FirstRating]:
        """Return a chart's blind ratings. With the `assisted` option, return all of them if any is assisted."""
        if not self.options.assisted:
            return [rating for rating in ratings if not rating.assisted]
        return ratings if any(rating.assisted for rating in ratings) else []


def _list_categories(charts: Sequence[ChartAnswers]) -> list[list[str]]:
    return [chart.categories for chart in charts]
