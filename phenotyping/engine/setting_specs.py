"""The types of an estimator's settings (hyperparameters).

Each has a `default`, a `parse` method for text, a description of the valid values, and the `search_values` that a
random search draws from. A search leaves a setting without `search_values` at its default.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class NumberSetting:
    """A number in a closed range. It is an integer if `default` is."""

    default: float
    minimum: float
    maximum: float
    search_values: tuple[float, ...] = ()

    @property
    def description(self) -> str:
        if self.minimum == self.maximum:
            return f"{self.minimum:g} for this input"
        noun = "whole number" if isinstance(self.default, int) else "number"
        return f"a {noun} from {self.minimum:g} to {self.maximum:g}"

    def parse(self, text: str) -> float:
        number = type(self.default)(text)
        if not self.minimum <= number <= self.maximum:
            raise ValueError(text)
        return number


@dataclass(frozen=True)
class WidthsSetting:
    """A set of filter widths."""

    default: list[int]
    maximum: int
    search_values: tuple[list[int], ...] = ()

    @property
    def description(self) -> str:
        if self.maximum == 1:
            return "1 for this input"
        return f"whole numbers from 1 to {self.maximum} with commas between them, such as 1,2,3"

    def parse(self, text: str) -> list[int]:
        widths = sorted({int(part) for part in text.split(",")})
        if widths[0] < 1 or widths[-1] > self.maximum:
            raise ValueError(text)
        return widths


@dataclass(frozen=True)
class ChoiceSetting:
    default: str
    choices: tuple[str, ...]
    search_values = ()

    @property
    def description(self) -> str:
        return f"one of {', '.join(self.choices)}"

    def parse(self, text: str) -> str:
        choice = text.strip().lower()
        if choice not in self.choices:
            raise ValueError(text)
        return choice


@dataclass(frozen=True)
class BooleanSetting:
    default: bool
    search_values = (True, False)
    description = "yes or no"

    def parse(self, text: str) -> bool:
        return ChoiceSetting("no", ("yes", "no")).parse(text) == "yes"


SettingSpec = NumberSetting | WidthsSetting | ChoiceSetting | BooleanSetting
SettingSpecs = dict[str, SettingSpec]

DROPOUT = NumberSetting(0.5, 0, 0.9, (0.1, 0.25, 0.5, 0.75))
