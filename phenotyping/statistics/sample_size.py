"""The expected precision and cost of labelling a given number of charts."""

from dataclasses import dataclass

from chartreview.lib.intervals import IntervalEstimate, compute_wilson_interval


@dataclass(frozen=True)
class SampleSizePlan:
    """Expected values for a simple random sample of `chart_count` charts, one for each patient."""

    chart_count: int
    prevalence: float
    sensitivity: float
    test_fraction: float
    ratings_per_chart: float
    minutes_per_rating: float

    @property
    def test_positives(self) -> float:
        return self.chart_count * self.test_fraction * self.prevalence

    @property
    def training_positives(self) -> float:
        return self.chart_count * self.prevalence - self.test_positives

    @property
    def sensitivity_interval(self) -> IntervalEstimate:
        """Wilson's score interval for the sensitivity on the expected number of positive test charts."""
        return compute_wilson_interval(self.sensitivity * self.test_positives, self.test_positives)

    @property
    def interval_width(self) -> float:
        return (self.sensitivity_interval["high"] or 0) - (self.sensitivity_interval["low"] or 0)

    @property
    def rater_hours(self) -> float:
        return self.chart_count * self.ratings_per_chart * self.minutes_per_rating / 60
