"""The mean rating of each model in a phrase study, and t-tests between the models."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from statistics import fmean, stdev
from typing import NamedTuple

from annotations.phenotypes.models import Phenotype
from chartreview.lib.web.downloads import TableRows
from phenotyping.phrase_studies.models import PhraseRating, PhraseStudy
from phenotyping.statistics.paired_tests import adjust_holm


class ScoreSummary(NamedTuple):
    model_title: str
    rating_count: int
    mean: float
    standard_deviation: float


class TTestResult(NamedTuple):
    first_title: str
    second_title: str
    statistic: float
    degrees_of_freedom: int
    p_value: float
    adjusted_p_value: float


@dataclass
class PhraseStudyResults:
    phrase_study: PhraseStudy

    @property
    def rater_count(self) -> int:
        return len({rating.user_id for rating in self._latest_ratings})

    @property
    def summaries(self) -> list[ScoreSummary]:
        return [
            ScoreSummary(title, len(scores), fmean(scores), stdev(scores)) for title, scores in self._scores.items()
        ]

    @property
    def tests(self) -> list[TTestResult]:
        """Student's t-test, with Holm's adjustment, for each pair of models whose scores are not both constant."""
        from scipy.stats import ttest_ind  # SciPy is slow to import.

        scores = self._scores
        pairs = [pair for pair in combinations(scores, 2) if any(stdev(scores[title]) for title in pair)]
        tests = [ttest_ind(scores[first], scores[second]) for first, second in pairs]
        adjusted_p_values = adjust_holm([test.pvalue for test in tests])
        return [
            TTestResult(*pair, float(test.statistic), int(test.df), float(test.pvalue), adjusted_p_value)
            for pair, test, adjusted_p_value in zip(pairs, tests, adjusted_p_values, strict=True)
        ]

    @property
    def comments(self) -> list[tuple[Phenotype, str]]:
        """Each user's latest comment on each phenotype, unless it is empty."""
        comments = self.phrase_study.comments.select_related("phenotype").order_by("pk")
        latest_texts = {(comment.phenotype, comment.user_id): comment.text for comment in comments}
        return [(phenotype, text) for (phenotype, _), text in latest_texts.items() if text]

    @property
    def summary_table(self) -> TableRows:
        return [["model", "ratings", "mean", "sd"], *map(list, self.summaries)]

    @property
    def test_table(self) -> TableRows:
        return [["first", "second", "t", "df", "p", "p_holm"], *map(list, self.tests)]

    @cached_property
    def _latest_ratings(self) -> list[PhraseRating]:
        ratings = PhraseRating.objects.filter(item__phrase_study=self.phrase_study).select_related("item")
        return list({(rating.item_id, rating.user_id): rating for rating in ratings.order_by("pk")}.values())

    @cached_property
    def _scores(self) -> dict[str, list[int]]:
        """By model title. A standard deviation needs two scores, so a model with fewer is omitted."""
        scores_by_title = defaultdict(list)
        for rating in self._latest_ratings:
            for title in rating.item.origins:
                scores_by_title[title].append(rating.score)
        return {title: scores for title, scores in sorted(scores_by_title.items()) if len(scores) > 1}
