"""Parsing of an estimator's settings (hyperparameters), and random search over them."""

from collections.abc import Mapping
from copy import deepcopy
from random import Random
from typing import Any

from phenotyping.engine.errors import EngineError
from phenotyping.engine.limits import MAX_FOLDS
from phenotyping.engine.model_selection.folds import SPLIT_PROTOCOLS
from phenotyping.engine.registry import get_capabilities, get_estimator_class, validate_kind_and_input
from phenotyping.engine.setting_specs import ChoiceSetting, NumberSetting, SettingSpecs

# Every trainable estimator has these in addition to its own.
SPLIT_SETTING_SPECS: SettingSpecs = {
    "protocol": ChoiceSetting("cv", tuple(SPLIT_PROTOCOLS)),
    "folds": NumberSetting(5, 2, MAX_FOLDS),
}


def get_setting_specs(kind: str, input: str = "words") -> SettingSpecs:
    specs = get_estimator_class(kind).get_setting_specs(input)
    return specs | SPLIT_SETTING_SPECS if get_capabilities(kind, input).is_trainable else specs


def resolve_settings(kind: str, overrides: Mapping[str, str], input: str = "words") -> dict[str, Any]:
    """Return every setting of `kind` on `input`: the parsed text of `overrides`, and defaults for the rest."""
    estimator_class = get_estimator_class(kind)
    capabilities = get_capabilities(kind, input)
    if not capabilities.is_trainable:  # A comparison passes its protocol to every estimator.
        overrides = {name: text for name, text in overrides.items() if name != "protocol"}
    if not capabilities.reads_notes and (overrides or input not in estimator_class.inputs):
        raise EngineError(f"A {estimator_class.title.lower()} reads structured data, so it has no input or settings.")
    validate_kind_and_input(kind, input)

    specs = get_setting_specs(kind, input)
    settings: dict[str, Any] = {name: deepcopy(spec.default) for name, spec in specs.items()}
    for name, text in overrides.items():
        if name not in specs:
            raise EngineError(f"{kind} has no setting called {name}. It has {', '.join(specs)}.")
        try:
            settings[name] = specs[name].parse(text)
        except ValueError:
            raise EngineError(f"{name} must be {specs[name].description}.") from None
    return settings


def sample_trial_settings(
    kind: str, overrides: Mapping[str, str], input: str, *, seed: int, trial: int
) -> dict[str, Any]:
    """Return the settings of one `trial` of a random search that keeps `overrides` fixed. Trial 0 uses the defaults."""
    settings = resolve_settings(kind, overrides, input)
    if trial == 0:
        return settings
    generator = Random(f"{seed} {trial}")
    for name, spec in get_setting_specs(kind, input).items():
        if spec.search_values and name not in overrides:
            settings[name] = deepcopy(generator.choice(spec.search_values))
    return settings


def get_phrase_width_overrides(kind: str, width: int) -> dict[str, str] | None:
    """Return the overrides that make `kind` use phrases of up to `width` words, or None if it has no such setting."""
    specs = get_setting_specs(kind)
    if "widths" in specs:
        return {"widths": ",".join(map(str, range(1, width + 1)))}
    return {"ngrams": str(width)} if "ngrams" in specs else None


def get_max_phrase_width(settings: Mapping[str, Any]) -> int | None:
    """Return the largest filter width or n-gram length in `settings`, or None if they have neither."""
    width: int | None = max(settings["widths"]) if "widths" in settings else settings.get("ngrams")
    return width
