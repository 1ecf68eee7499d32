import threading

import pytest

from phenotyping.engine.api import RULE_KIND, Classifier, EngineError, Resources, resolve_settings
from phenotyping.engine.worker_api import Scorer


def build_rule(*matching_ids):
    """Return a rule whose conditions are simply the ids of the charts that meet them."""
    return Classifier.from_settings(RULE_KIND, "words", {"conditions": matching_ids})


def test_a_rule_gives_probabilities_of_exactly_zero_and_one_and_no_highlights():
    scorer = Scorer([build_rule(7, 9), build_rule()], Resources(find_matching_charts=set))
    first, second = scorer.score([()] * 3, [[None] * 3] * 2, chart_ids=[7, 8, 9])
    assert first == [(1.0, b""), (0.0, b""), (1.0, b"")]
    assert second == [(0.0, b"")] * 3


def test_structured_data_is_queried_on_the_calling_thread():
    threads = []

    def find_matching_charts(conditions):
        threads.append(threading.current_thread())
        return set()

    Scorer([build_rule(), build_rule()], Resources(find_matching_charts=find_matching_charts))
    assert threads == [threading.current_thread()] * 2


def test_a_rule_needs_structured_data():
    with pytest.raises(EngineError, match="structured data"):
        Scorer([build_rule()], Resources())


def test_a_rule_needs_chart_ids():
    with pytest.raises(EngineError, match="not a chart"):
        Scorer([build_rule()], Resources(find_matching_charts=set)).score([()], [[None]])


def test_a_rule_is_not_trainable(train_model, examples):
    with pytest.raises(EngineError, match="cannot be trained"):
        train_model(examples, RULE_KIND)


def test_a_rule_ignores_the_protocol():
    assert resolve_settings(RULE_KIND, {"protocol": "70/10/20"}) == {}


@pytest.mark.parametrize(("overrides", "input"), [({"folds": "3"}, "words"), ({}, "concepts")])
def test_a_rule_rejects_other_settings_and_inputs(overrides, input):
    with pytest.raises(EngineError, match="A rule reads structured data"):
        resolve_settings(RULE_KIND, overrides, input)
