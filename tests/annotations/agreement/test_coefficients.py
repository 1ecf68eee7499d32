"""Agreement coefficients, compared with published examples and other implementations."""

import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats import inter_rater

from annotations.agreement.coefficients import (
    compute_cohen_kappa,
    compute_fleiss_kappa,
    compute_gwet_ac1,
    compute_krippendorff_alpha,
)

ANSWERS = st.sampled_from("abc")


def test_cohens_kappa_matches_stuarts_grades_of_eyesight():
    table = [[1520, 266, 124, 66], [234, 1512, 432, 78], [117, 362, 1772, 205], [36, 82, 179, 492]]  # Stuart (1953)
    pairs = {(str(a), str(b)): count for a, row in enumerate(table) for b, count in enumerate(row)}
    assert list(compute_cohen_kappa(pairs).estimate.values()) == pytest.approx([0.5954, 0.5811, 0.6097], abs=1e-4)


def test_alpha_matches_krippendorffs_example_with_missing_answers():
    units = ["111", "2232", "3333", "3333", "2222", "1234", "4444", "1121", "2222", "555", "11", "3"]
    alpha = compute_krippendorff_alpha(units, "12345")
    assert (alpha.estimate["value"], alpha.n) == (pytest.approx(0.743421, abs=1e-6), 11)


def test_ac1_stays_high_when_a_rare_condition_lowers_kappa():
    charts = ["yy"] * 118 + ["yn"] * 5 + ["ny"] * 2
    observed = 118 / 125
    prevalence = (123 + 120) / 250
    chance_agreement = 2 * prevalence * (1 - prevalence)
    assert compute_gwet_ac1(charts, "yn").estimate["value"] == pytest.approx(
        (observed - chance_agreement) / (1 - chance_agreement)
    )
    assert compute_fleiss_kappa(charts, "yn").estimate["value"] < 0


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(st.tuples(ANSWERS, ANSWERS, ANSWERS), min_size=2).filter(
        lambda charts: len({chart[0] for chart in charts}) > 1
    )
)
def test_the_coefficients_match_other_implementations(charts):
    first, second, _ = zip(*charts, strict=True)
    pairs = Counter(zip(first, second, strict=True))
    assert compute_cohen_kappa(pairs).estimate["value"] == pytest.approx(cohen_kappa_score(first, second))
    weighted = cohen_kappa_score(first, second, labels=list("abc"), weights="linear")
    assert compute_cohen_kappa(pairs, "abc").estimate["value"] == pytest.approx(weighted)
    counts = [[chart.count(answer) for answer in "abc"] for chart in charts]
    assert compute_fleiss_kappa(charts, "abc").estimate["value"] == pytest.approx(inter_rater.fleiss_kappa(counts))


def test_the_bootstrap_interval_covers_the_true_kappa():
    rng = random.Random(0)
    covered_count = 0
    for _ in range(200):
        # Each rater is correct with probability 0.9 and the prevalence is 0.5, so kappa is 0.8 squared.
        charts = [["yn"[truth ^ (rng.random() < 0.1)] for _ in range(2)] for truth in rng.choices([0, 1], k=150)]
        estimate = compute_fleiss_kappa(charts, "yn").estimate
        covered_count += estimate["low"] <= 0.64 <= estimate["high"]
    assert 180 <= covered_count <= 198


def test_an_undefined_coefficient_gives_its_reason():
    assert "same" in compute_cohen_kappa({("no", "no"): 30}).undefined_reason
    assert "same" in compute_krippendorff_alpha(["nn"] * 30, "yn").undefined_reason
    assert "Fewer than two" in compute_fleiss_kappa(["yn", "y"], "yn").undefined_reason


def test_perfect_agreement_on_few_charts_still_has_a_wide_interval():
    for kappa in (
        compute_cohen_kappa({("y", "y"): 5, ("n", "n"): 15}),
        compute_fleiss_kappa(["yy"] * 5 + ["nn"] * 15, "yn"),
    ):
        assert list(kappa.estimate.values()) == pytest.approx([1, 0.678, 1], abs=1e-3)


def test_a_rater_who_never_says_yes_leaves_kappa_uncertain():
    estimate = compute_cohen_kappa({("n", "n"): 28, ("y", "n"): 2}).estimate
    assert estimate["low"] < estimate["value"] == 0 < 0.5 < estimate["high"]


@pytest.mark.parametrize("weighting", [None, "linear"])
@pytest.mark.parametrize("answers", ["ab", "abc", "abcde"])
def test_cohens_kappa_and_its_interval_match_statsmodels(answers, weighting):
    rng = random.Random(0)
    for _ in range(20):
        pairs = {(a, b): rng.randint(1, 90 if a == b else 20) for a in answers for b in answers}
        expected = inter_rater.cohens_kappa([[pairs[a, b] for b in answers] for a in answers], wt=weighting)
        estimate = compute_cohen_kappa(pairs, answers if weighting else None).estimate
        assert list(estimate.values()) == pytest.approx([expected.kappa, expected.kappa_low, expected.kappa_upp])
