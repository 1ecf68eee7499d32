from collections import Counter

import pytest

from phenotyping.engine.api import TooFewLabelsError
from phenotyping.engine.model_selection.folds import assign_folds


def list_folds(positive_count, negative_count, contents=None):
    """Return the folds of the positive patients followed by those of the negative ones."""
    labels = [True] * positive_count + [False] * negative_count
    patients = [str(index) for index in range(len(labels))]
    return list(assign_folds(patients, contents or patients, labels, count=5, seed=0).values())


def test_folds_are_stratified_by_label():
    folds = list_folds(10, 40)
    assert Counter(folds[:10]) == dict.fromkeys(range(5), 2)
    assert Counter(folds[10:]) == dict.fromkeys(range(5), 8)


def test_there_are_no_more_folds_than_positive_patients():
    folds = list_folds(3, 40)
    assert set(folds[:3]) == set(folds) == {0, 1, 2}


def test_patients_linked_by_identical_charts_share_a_fold():
    patients = ["a", "b", "b", "c", *map(str, range(40))]
    contents = ["x", "x", "y", "y", *range(40)]
    for seed in range(10):
        folds = assign_folds(patients, contents, [True, False] * 22, count=5, seed=seed)
        assert folds["a"] == folds["b"] == folds["c"]


@pytest.mark.parametrize(("counts", "message"), [((2, 9), "3 positive.*have 2"), ((9, 0), "3 negative.*have 0")])
def test_too_few_patients_are_rejected_with_their_count(counts, message):
    with pytest.raises(TooFewLabelsError, match=message):
        list_folds(*counts)


def test_copies_of_one_chart_cannot_be_cross_validated():
    with pytest.raises(TooFewLabelsError, match="copies"):
        list_folds(3, 3, contents="aaabcd")
