"""Simulates the coverage of a prevalence round's intervals. Prints one row of JSON for each scenario.

    python -m benchmarks.prevalence [--repeats 1000]

Each study is sampled, rated and estimated repeatedly by the product's own code. The baselines are the fraction that
its model flags, the Wald interval (1.96 standard errors) on the same samples, and the width that the product's
interval has on a simple random sample of the same size.
"""

import argparse
import json
from dataclasses import asdict, dataclass
from statistics import NormalDist

import numpy as np

from phenotyping.statistics.allocation import ScoreBand, allocate_neyman, assign_score_bands, estimate_case_rates
from phenotyping.statistics.stratified import AnswerCounts, Stratum, estimate_case_count
from phenotyping.statistics.survey import SamplingStatus, SurveyAnswer, SurveyChart, SurveyEstimator

MEASURES = ("positive_charts", "missed_charts", "positive_patients", "missed_patients")


@dataclass(frozen=True)
class Scenario:
    prevalence: float = 0.02
    sensitivity: float = 0.8
    specificity: float = 0.98
    charts_per_patient: float = 1
    hidden: float = 0  # The fraction of cases that the model scores as it does any other chart.
    labelled: int = 0  # Charts that were labelled before, half of them for their high scores.
    unsure: float = 0  # The fraction of cases left undeterminable. A tenth as many other charts are.
    finished: float = 1
    size: int = 400
    charts: int = 20_000


SCENARIOS = [
    *(
        Scenario(prevalence, *quality)
        for prevalence in (0.005, 0.02, 0.1, 0.4)
        for quality in ((0.98, 0.995), (0.8, 0.98), (0.6, 0.8), (0.1, 0.9))
    ),
    Scenario(hidden=0.3),
    Scenario(size=100),
    Scenario(size=2000),
    Scenario(charts=600),
    Scenario(finished=0.5),
    Scenario(labelled=500),
    Scenario(unsure=0.2),
    Scenario(charts_per_patient=3),
    Scenario(0.1, charts_per_patient=3, labelled=500),
    Scenario(0.1, 0.6, 0.8, charts_per_patient=8),
]


class SimulatedStudy:
    """Its charts are in the order of a frame: the labelled first, and then by score."""

    def __init__(self, scenario: Scenario, rng: np.random.Generator) -> None:
        self.scenario = scenario
        self.rng = rng
        count = scenario.charts
        patients = np.cumsum(rng.random(count) < 1 / scenario.charts_per_patient)
        documented_fraction = (
            1 if scenario.charts_per_patient == 1 else 0.6
        )  # Not every chart of a patient shows their condition.
        cases = (rng.random(count + 1) < scenario.prevalence / documented_fraction)[patients] & (
            rng.random(count) < documented_fraction
        )
        cutoff = NormalDist().inv_cdf(scenario.specificity)
        gap = cutoff + NormalDist().inv_cdf(scenario.sensitivity)
        signals = rng.normal(size=count) + gap * (cases & (rng.random(count) >= scenario.hidden))
        # A useless model still has scores that differ, and then they are wrong.
        logits = max(gap, 0.5) * (np.append(signals, cutoff) - gap / 2) + np.log(
            scenario.prevalence / (1 - scenario.prevalence)
        )
        *scores, threshold = 1 / (1 + np.exp(-logits))
        known = np.zeros(count, bool)
        known[np.argsort(-signals)[: scenario.labelled // 2]] = known[: scenario.labelled // 2] = True
        order = np.lexsort((-signals, ~known))
        self.patients, self.cases, self.known, scores = (
            np.array(item)[order] for item in (patients, cases, known, scores)
        )
        self.bands = assign_score_bands(scores, threshold)
        self.pools = [np.flatnonzero((self.bands == band) & ~self.known) for band in ScoreBand]
        rates = estimate_case_rates(scores[~self.known], self.bands[~self.known])
        self.allocation = allocate_neyman(np.array(list(map(len, self.pools))), rates, scenario.size)
        unsure = rng.random(count) < scenario.unsure * np.where(self.cases, 1, 0.1)
        self.answers = np.where(
            unsure, SurveyAnswer.UNDETERMINABLE, np.where(self.cases, SurveyAnswer.PRESENT, SurveyAnswer.ABSENT)
        )

    @property
    def true_counts(self) -> dict[str, int]:
        flagged, case_patients = self.bands <= ScoreBand.FLAGGED_LOW, np.unique(self.patients[self.cases])
        counts = (
            self.cases.sum(),
            (self.cases & ~flagged).sum(),
            len(case_patients),
            len(np.setdiff1d(case_patients, self.patients[flagged])),
        )
        return dict(zip(MEASURES, map(int, counts), strict=True))

    def simulate_survey(self) -> tuple[SurveyEstimator, int]:
        """Return the estimator, and the number of supplementary charts that the patient-level estimate needed."""
        drawn = [
            self.rng.choice(pool, size, replace=False) for pool, size in zip(self.pools, self.allocation, strict=True)
        ]
        rated_charts = self.rng.permutation(np.concatenate(drawn))[: round(self.scenario.finished * self.scenario.size)]
        statuses = dict.fromkeys(rated_charts.tolist(), SamplingStatus.SAMPLED) | dict.fromkeys(
            np.flatnonzero(self.known).tolist(), SamplingStatus.KNOWN
        )
        related_charts = np.flatnonzero(np.isin(self.patients, self.patients[list(statuses)]))
        rows = list(
            zip(
                related_charts.tolist(),
                self.patients[related_charts].tolist(),
                map(ScoreBand, self.bands[related_charts].tolist()),
                self.answers[related_charts],
                strict=True,
            )
        )
        rated, pools = set(statuses), {band: len(self.pools[band]) for band in ScoreBand}
        while True:
            entries = [
                SurveyChart(
                    chart,
                    patient,
                    band,
                    statuses.get(chart, SamplingStatus.OTHER),
                    answer if chart in rated else SurveyAnswer.PENDING,
                )
                for chart, patient, band, answer in rows
            ]
            estimator = SurveyEstimator(pools, entries)
            if not estimator.supplementary_chart_ids:
                return estimator, len(rated) - len(statuses)
            rated |= estimator.supplementary_chart_ids

    def compute_random_sample_width(self) -> float:
        size, pool = round(self.scenario.finished * self.scenario.size), self.cases[~self.known]
        case_count = int(self.rng.choice(pool, size, replace=False).sum())
        estimate = estimate_case_count([Stratum(len(pool), AnswerCounts(case_count, size - case_count))])
        return estimate["high"] - estimate["low"]


def compute_wald_margin(estimator: SurveyEstimator) -> float:
    counts = [
        (item.pool_size, item.sampled.settled, item.sampled.present)
        for item in estimator.chart_strata.values()
        if item.pool_size
    ]
    return 1.96 * sum(pool * (pool - n) * x / n * (1 - x / n) / max(1, n - 1) for pool, n, x in counts) ** 0.5


def simulate_scenario(scenario: Scenario, repeats: int) -> dict[str, float]:
    study = SimulatedStudy(scenario, np.random.default_rng(0))
    surveys, supplementary_counts = zip(*(study.simulate_survey() for _ in range(repeats)), strict=True)
    result = {
        "flagged": np.mean(study.bands <= ScoreBand.FLAGGED_LOW),
        "supplementary_charts": np.mean(supplementary_counts),
    }
    for name, true_count in study.true_counts.items():
        values, lows, highs = np.array([list(getattr(item, name).values()) for item in surveys], float).T
        result |= {
            f"{name}_true": true_count,
            f"{name}_mean": np.nanmean(values),
            f"{name}_mean_error": np.nanstd(values) / repeats**0.5,
            f"{name}_coverage": np.mean(
                (lows <= true_count) & (true_count <= highs)
            ),  # An undefined interval is a miss.
        }
        if name == "positive_charts":
            result |= {
                "width": np.nanmean(highs - lows) / scenario.charts,
                "width_at_random": np.mean([study.compute_random_sample_width() for _ in range(100)]) / scenario.charts,
                "wald_coverage": np.mean(abs(values - true_count) <= list(map(compute_wald_margin, surveys))),
            }
    return {name: round(float(value), 4) for name, value in result.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--repeats", type=int, default=1000)
    repeats = parser.parse_args().repeats
    for scenario in SCENARIOS:
        print(json.dumps(asdict(scenario) | simulate_scenario(scenario, repeats)), flush=True)


if __name__ == "__main__":
    main()
