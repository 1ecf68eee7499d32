import numpy as np

from phenotyping.engine.api import compute_acquisition_scores, select_candidates

KEYWORD_SCORES = np.array([0, 90.0, 0, 3.0])


def select_charts(scores, count, groups=None, patients=None, known_groups=()):
    """By default, every chart has its own patient and its own duplicate group."""
    indices = range(len(scores[0]))
    return select_candidates(
        list(map(np.array, scores)),
        count,
        patients=patients or indices,
        duplicate_groups=[[group] for group in groups or indices],
        known_groups=known_groups,
        seed=0,
    )


def test_keyword_scores_rank_the_charts_until_there_is_a_model():
    assert select_charts([compute_acquisition_scores(KEYWORD_SCORES, None)], 2) == [1, 3]


def test_a_model_ranks_uncertain_charts_first_and_confident_positives_second():
    scores = compute_acquisition_scores(KEYWORD_SCORES, np.array([0.01, 0.99, 0.5, 0.1]))
    assert scores.argsort().tolist() == [0, 3, 1, 2]


def test_a_chart_that_is_informative_for_several_phenotypes_comes_first():
    assert select_charts([[1, 0.9, 0], *[[0, 0.9, 0.001]] * 9], 1) == [1]


def test_a_patients_other_charts_are_deferred_and_duplicates_come_last():
    scores = [[1, 1e-2, 1e-4, 1e-6, 1e-8]]
    assert select_charts(scores, 5, groups=[1, 1, 2, 3, 4], patients="abacd", known_groups=[3]) == [0, 4, 2, 1, 3]
