"""The options of a training request, from which the forms, the serializers and the `train` command are built."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict

from chartreview.lib.exceptions import UserError
from chartreview.lib.web.forms import MAX_SEED
from phenotyping.engine.api import INPUT_TITLES, list_estimators

MAX_TRIAL_COUNT = 200
MAX_RECIPE_COUNT = 60


class TrainingOptions(TypedDict, total=False):
    """The options that a request specifies. A missing key takes its value from the stored configuration.

    The keys are API fields and are stored in job arguments, so they never change.
    """

    kind: str
    input: str
    search: int
    seed: int
    settings: Mapping[str, str]
    note_types: Sequence[str]
    hours: float | None
    reset: bool
    """If true, a missing key takes its default value instead."""


@dataclass(frozen=True, kw_only=True)
class Option[Value]:
    name: str
    """The key in `TrainingOptions`, and the name of the form field and the API field."""
    label: str
    flag: str
    help: str
    default: Value


@dataclass(frozen=True, kw_only=True)
class ChoiceOption(Option[str]):
    get_choices: Callable[[], Mapping[str, str]]
    """Returns the title of each valid value."""


@dataclass(frozen=True, kw_only=True)
class IntegerOption(Option[int]):
    minimum: int
    maximum: int

    def is_valid(self, value: int) -> bool:
        return self.minimum <= value <= self.maximum


def get_kind_titles() -> dict[str, str]:
    """Return the title of every registered estimator, by kind."""
    return {kind: estimator_class.title for kind, estimator_class in list_estimators().items()}


KIND_OPTION = ChoiceOption(
    name="kind", label="Model", flag="--model", help="the estimator", default="cnn", get_choices=get_kind_titles
)
INPUT_OPTION = ChoiceOption(
    name="input", label="Input", flag="--input", help="what it reads", default="words", get_choices=lambda: INPUT_TITLES
)
SEARCH_OPTION = IntegerOption(
    name="search",
    label="Trials of a random search",
    flag="--search",
    help="keep the best of N random settings",
    default=1,
    minimum=1,
    maximum=MAX_TRIAL_COUNT,
)
SEED_OPTION = IntegerOption(
    name="seed", label="Seed", flag="--seed", help="the random seed", default=0, minimum=0, maximum=MAX_SEED
)

# `settings` and the note scope have another syntax in each interface, so each parses them itself.
CHOICE_OPTIONS = (KIND_OPTION, INPUT_OPTION)
INTEGER_OPTIONS = (SEARCH_OPTION, SEED_OPTION)


def parse_settings(pairs: Sequence[str]) -> dict[str, str]:
    """Convert KEY=VALUE strings to a dictionary. Raise UserError for any other string."""
    for pair in pairs:
        if "=" not in pair:
            raise UserError(f"Write each setting as KEY=VALUE, not “{pair}”.")
    return dict(pair.split("=", 1) for pair in pairs)
