import json

import pytest

from phenotyping.engine.api import (
    EngineError,
    get_max_phrase_width,
    get_phrase_width_overrides,
    get_setting_specs,
    resolve_settings,
    sample_trial_settings,
)
from tests.support.engine import TRAINABLE_KINDS


@pytest.mark.parametrize("kind", ["cnn", "paper-cnn"])
def test_settings_are_the_defaults_with_the_overrides(kind):
    settings = resolve_settings(kind, {"widths": "5, 1,2,2", "epochs": "3"})
    assert json.loads(json.dumps(settings)) == resolve_settings(kind, {}) | {"widths": [1, 2, 5], "epochs": 3}


@pytest.mark.parametrize(
    ("kind", "overrides", "message"),
    [
        ("rnn", {}, "Choose from cnn, paper-cnn"),
        ("cnn", {"colour": "red"}, "no setting called colour"),
        ("cnn", {"widths": "1,99"}, "widths must be whole numbers from 1 to 7"),
        ("cnn", {"widths": ""}, "widths must be"),
        ("cnn", {"folds": "2.5"}, "folds must be a whole number from 2 to 10"),
        ("paper-cnn", {"dropout": "nan"}, "dropout must be a number from 0 to 0.9"),
        ("logistic", {"tfidf": "maybe"}, "tfidf must be yes or no"),
        ("forest", {"protocol": "50/50"}, "protocol must be one of cv, 70/10/20, 60/20/20"),
    ],
)
def test_an_invalid_setting_is_rejected_with_the_valid_values(kind, overrides, message):
    with pytest.raises(EngineError, match=message):
        resolve_settings(kind, overrides)


@pytest.mark.parametrize(
    ("kind", "input", "overrides", "message"),
    [
        ("logistic", "chars", {}, "ignores their order.*Use cnn or paper-cnn"),
        ("cnn", "pixels", {}, "no input called pixels"),
        ("cnn", "concepts", {"widths": "1,2"}, "widths must be 1 for this input"),
    ],
)
def test_an_unsupported_input_or_a_setting_that_it_rules_out_is_rejected(kind, input, overrides, message):
    with pytest.raises(EngineError, match=message):
        resolve_settings(kind, overrides, input)


def test_concept_inputs_have_their_own_defaults():
    paper_settings = resolve_settings("paper-cnn", {}, "concepts")
    assert paper_settings["filters"] == 1024
    assert paper_settings["widths"] == [1]
    assert resolve_settings("forest", {}, "dictionary")["tfidf"]


@pytest.mark.parametrize("kind", TRAINABLE_KINDS)
class TestRandomSearch:
    @pytest.fixture
    def overrides(self, kind):
        return {"epochs": "7"} if "epochs" in get_setting_specs(kind) else {"ngrams": "4"}

    def sample_trials(self, kind, overrides, seed):
        return [sample_trial_settings(kind, overrides, "words", seed=seed, trial=trial) for trial in range(8)]

    def test_the_first_trial_uses_the_defaults(self, kind, overrides):
        assert self.sample_trials(kind, overrides, seed=1)[0] == resolve_settings(kind, overrides)

    def test_the_seed_determines_the_trials(self, kind, overrides):
        first, repeated, other = (self.sample_trials(kind, overrides, seed) for seed in (1, 1, 2))
        assert first == repeated != other

    def test_every_trial_keeps_the_overrides(self, kind, overrides):
        for settings in self.sample_trials(kind, overrides, seed=1):
            assert {name: str(settings[name]) for name in overrides} == overrides


@pytest.mark.parametrize(("kind", "expected"), [("cnn", 4), ("logistic", 4), ("maxpool", None)])
def test_a_phrase_width_survives_a_round_trip(kind, expected):
    assert get_max_phrase_width(resolve_settings(kind, get_phrase_width_overrides(kind, 4) or {})) == expected
